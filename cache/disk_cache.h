// Copies of whole remote files in a local folder, within a limit of bytes. Thread-safe.
//
// Nothing is synced and nothing is trusted: readers check what they get, and drop a copy that
// fails. A copy's name ends with its file's checksum, so it stands for the same bytes in every
// store and after every restart. No call fails its caller. One runtime at a time holds the folder's
// lock; for any other, and while the folder cannot be used, the cache is empty and tries again now
// and then.
//
//   <stem>.<checksum>.copy   a copy
//   <stem>.<number>.draft    one that is being written
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/mutex.h"
#include "storage/local_folder.h"

namespace tidemark::internal {

class DiskCache {
 public:
  // A copy that is being written, by one thread. Its bytes count against the limit.
  class Draft {
   public:
    Draft(DiskCache& cache, std::string name) : cache_(cache), name_(std::move(name)) {}
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    bool Append(std::string_view bytes) noexcept;  // False once it has failed.
    void Publish(const std::string& name) noexcept;

   private:
    friend class DiskCache;

    DiskCache& cache_;
    const std::string name_;
    std::unique_ptr<WritableFile> file_;  // Null after a failure.
    uint64_t bytes_ = 0;
  };

  static std::string NameOf(std::string_view stem, uint64_t checksum);

  // Does no I/O. `clock` outlives it.
  DiskCache(LocalFolder folder, uint64_t capacity, Clock& clock);

  // Takes the folder, unless it has it or has tried lately. Says why it cannot be used.
  absl::Status Attach();

  std::shared_ptr<ReadableFile> Find(std::string_view name);        // Or null. It counts as a use.
  std::unique_ptr<Draft> NewDraft(std::string_view stem) noexcept;  // Or null.
  void Drop(std::string_view stem) noexcept;
  // Such copies are evicted before all others, and then those that were not used for longest.
  void NoteExpiresSoon(std::string_view name);

  uint64_t bytes() const;
  uint64_t capacity() const { return capacity_; }
  // Of a few rights to fetch a file for the cache. It ends with the last holder. Null if none is
  // free.
  std::shared_ptr<void> TakeFetchRight();

 private:
  struct Copy {
    std::shared_ptr<ReadableFile> file;
    uint64_t bytes;
    uint64_t last_use = 0;
    bool expires_soon = false;
  };
  using Copies = std::map<std::string, Copy, std::less<>>;

  absl::Status TakeFolder();
  // Evicts until `bytes` more fit, with `spare` beyond them. False if they cannot.
  bool Reserve(uint64_t bytes, uint64_t spare = 0);
  void Remove(Copies::node_type copy);

  const LocalFolder folder_;
  const std::shared_ptr<Storage> storage_;
  const uint64_t capacity_;
  Clock& clock_;
  std::atomic<uint64_t> drafts_made_ = 0;
  std::atomic<size_t> fetches_ = 0;

  mutable Mutex mutex_;
  std::unique_ptr<File> lock_ TM_GUARDED_BY(mutex_);
  absl::Status failure_ TM_GUARDED_BY(mutex_);
  std::optional<Duration> last_try_ TM_GUARDED_BY(mutex_);
  Copies copies_ TM_GUARDED_BY(mutex_);
  uint64_t copy_bytes_ TM_GUARDED_BY(mutex_) = 0;
  uint64_t draft_bytes_ TM_GUARDED_BY(mutex_) = 0;
  uint64_t uses_ TM_GUARDED_BY(mutex_) = 0;
};

}  // namespace tidemark::internal
