// Knows every SST of a store that anyone still holds, and which ones nobody does.
//
// The current state holds the readers of its files, and so do older states, spills and running
// jobs. A file is garbage from when its reader is destroyed, and never because of its age.
// Thread-safe.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "base/mutex.h"
#include "compaction/file_cutter.h"

namespace tidemark::internal {

class FileRegistry final : public FileKeeper, public std::enable_shared_from_this<FileRegistry> {
 public:
  struct Garbage {
    FileId id;
    CacheFileId cache_id;
  };

  // `on_garbage` may be called on any thread, with any lock held, also after the store has gone.
  FileRegistry(std::shared_ptr<IoContext> io, uint64_t session, std::function<void()> on_garbage)
      : io_(std::move(io)), session_(session), on_garbage_(std::move(on_garbage)) {}

  FileId NewFileId() override;
  std::shared_ptr<SstReader> Keep(std::shared_ptr<const FileInfo> info,
                                  CacheFileId cache_id) override;
  // Without the memory to note it, the file is left to the next opening.
  void Abandon(FileId id, CacheFileId cache_id) noexcept override;
  // The reader that exists, or a new one.
  std::shared_ptr<SstReader> ReaderOf(const std::shared_ptr<const FileInfo>& info);

  uint64_t session() const { return session_; }
  // Oldest first. It stays until it is forgotten.
  std::vector<Garbage> ListGarbage() const;
  void ForgetGarbage(size_t count);
  // Whether the file is not of this opening of the store, and nobody holds it.
  bool IsOrphan(FileId id) const;
  std::vector<Garbage> Held() const;
  uint64_t HeldBytes() const;

 private:
  struct Entry {
    std::weak_ptr<SstReader> reader;
    CacheFileId cache_id;
    uint64_t bytes;
  };

  const std::shared_ptr<IoContext> io_;
  const uint64_t session_;
  const std::function<void()> on_garbage_;
  mutable Mutex mutex_;
  uint64_t next_number_ TM_GUARDED_BY(mutex_) = 1;
  std::map<FileId, Entry> held_ TM_GUARDED_BY(mutex_);
  uint64_t held_bytes_ TM_GUARDED_BY(mutex_) = 0;
  std::vector<Garbage> garbage_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal
