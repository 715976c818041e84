// Keeps files open for reading, but only so many. One serves all stores of a runtime.
//
// Thread-safe. A file that is being read stays open until that read ends, so the limit can be
// exceeded by the number of reads in flight.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "storage/file_system.h"

namespace tidemark::internal {

class DescriptorCache {
 public:
  // One file's place in the cache. It opens the file again whenever that has been closed.
  class Slot {
   public:
    Slot(std::shared_ptr<DescriptorCache> cache, FilePath path)
        : cache_(std::move(cache)), path_(std::move(path)) {}
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot();

    // If the file is open, this touches nothing that other files share.
    SystemResult<std::shared_ptr<File>> Get();

   private:
    friend class DescriptorCache;

    const std::shared_ptr<DescriptorCache> cache_;
    const FilePath path_;
    std::mutex mutex_;                  // Taken after the cache's.
    std::shared_ptr<File> file_;        // Changed under both mutexes, so read under either.
    bool used_ = false;                 // Since eviction last came by.
    std::list<Slot*>::iterator place_;  // Valid while there is a file.
  };

  DescriptorCache(std::shared_ptr<FileSystem> file_system, size_t limit);

  FileSystem& file_system() const { return *file_system_; }

  // As the file system's, but when the process is out of descriptors, these give up cached ones.
  SystemResult<std::unique_ptr<File>> Open(const FilePath& path, OpenMode mode);
  SystemResult<std::vector<StoredFile>> List(const FilePath& folder);

 private:
  // Whether a call that failed with `error` should be repeated.
  bool MakeRoomAfter(Errno error);
  // The caller holds the mutex, and lets the result go after releasing it.
  std::shared_ptr<File> EvictOne();

  const std::shared_ptr<FileSystem> file_system_;
  const size_t limit_;
  std::mutex mutex_;
  std::list<Slot*> open_;  // The next to be considered for eviction comes first.
};

}  // namespace tidemark::internal
