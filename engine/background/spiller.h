// Moves frozen rows that are not yet committed into files, to free their memory. Thread-safe.
#pragma once

#include <memory>
#include <vector>

#include "engine/state/store_parts.h"

namespace tidemark::internal {

class Spiller {
 public:
  explicit Spiller(StoreParts store) : store_(store) {}

  // In the background, unless that is in hand.
  void Start(const std::shared_ptr<PendingRows>& rows, const PendingRows::Spillable& parcel);
  bool is_paused() const;  // After a failure. Only urgent spills start then.
  void ListDrainable(std::vector<Drainable>& out);

 private:
  void Spill(TableId table, PendingRows::SpillRight& right);

  const StoreParts store_;
  mutable Mutex mutex_;
  FailedIn failed_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal
