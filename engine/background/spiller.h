// Moves frozen rows that are not yet committed into files, to free their memory, and merges those
// as they pile up. So an epoch costs the same however long it is. Thread-safe.
#pragma once

#include <memory>
#include <vector>

#include "engine/state/parcel_rights.h"
#include "engine/state/store_parts.h"

namespace tidemark::internal {

class Spiller {
 public:
  explicit Spiller(StoreParts store) : store_(store) {}

  // In the background, unless that is in hand.
  void Start(const std::shared_ptr<PendingRows>& rows, const PendingRows::Spillable& parcel);
  // Has the backlog of the seats over a vnode looked at, in the background.
  void Tidy(const std::shared_ptr<PendingRows>& rows, Vnode vnode) noexcept;
  bool is_paused() const;  // After a failure. Only urgent spills start then.
  void ListDrainable(std::vector<Drainable>& out);

 private:
  void Spill(const std::shared_ptr<PendingRows>& rows, PendingRows::SpillRight& right);
  void StartMerge(const std::shared_ptr<PendingRows>& rows,
                  std::span<const PendingRows::Spilled> stack);
  void NoteOutcome(std::string_view work, const absl::Status& status);

  const StoreParts store_;
  mutable Mutex mutex_;
  FailedIn failed_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal
