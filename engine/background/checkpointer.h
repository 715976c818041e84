// Writes manifests, and knows when the next is worth it. Thread-safe.
#pragma once

#include <atomic>
#include <set>

#include "engine/state/store_parts.h"

namespace tidemark::internal {

class Checkpointer {
 public:
  explicit Checkpointer(StoreParts store) : store_(store) {}

  void NoteManifest(RecordNumber number, size_t bytes);  // One that the journal has.
  void Notice(const Delta& delta, const StoreState& after) noexcept;
  // They have no file any more, so manifests leave them out.
  void ForgetSessions(std::set<uint64_t> sessions);

  // Whether the records since the manifest have added twice the files that a new one would hold, so
  // that opening would spend longer on the store's past than on its present.
  bool is_due() const { return files_added_ >= files_worth_one_; }
  uint64_t manifest_bytes() const { return bytes_; }
  // Unless the last one is of the current version. One call at a time.
  absl::Status Write();

 private:
  const StoreParts store_;
  std::atomic<RecordNumber> number_ = 0;
  std::atomic<uint64_t> bytes_ = 0;
  std::atomic<size_t> files_added_ = 0;
  std::atomic<size_t> files_worth_one_ = SIZE_MAX;

  Mutex mutex_;
  std::set<uint64_t> spent_sessions_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal
