// Keeps files open for reading, but only so many. One serves all stores of a runtime.
//
// Thread-safe. A file that is being read stays open until that read ends, so the limit can be
// exceeded by the number of reads in flight.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <string>
#include <utility>

#include "base/mutex.h"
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
    Mutex mutex_;  // Taken after the cache's.
    std::shared_ptr<File> file_ TM_GUARDED_BY(mutex_);
    bool used_ TM_GUARDED_BY(mutex_) = false;                 // Since eviction last came by.
    std::list<Slot*>::iterator place_ TM_GUARDED_BY(mutex_);  // Valid while there is a file.
  };

  DescriptorCache(std::shared_ptr<FileSystem> file_system, size_t limit);

  FileSystem& file_system() const { return *file_system_; }

  // As the file system's, but when the process is out of descriptors, these give up cached ones.
  SystemResult<std::unique_ptr<File>> Open(const FilePath& path, OpenMode mode);
  SystemResult<std::vector<StoredFile>> List(const FilePath& folder);

 private:
  // Whether a call that failed with `error` should be repeated.
  bool MakeRoomAfter(Errno error);
  // The caller lets the result go after releasing the mutex.
  std::shared_ptr<File> EvictOne() TM_REQUIRES(mutex_);

  const std::shared_ptr<FileSystem> file_system_;
  const size_t limit_;
  Mutex mutex_;
  std::list<Slot*> open_
      TM_GUARDED_BY(mutex_);  // The next to be considered for eviction comes first.
};

}  // namespace tidemark::internal
