#include "storage/descriptor_cache.h"

#include <algorithm>
#include <vector>

namespace tidemark::internal {

DescriptorCache::Slot::~Slot() {
  const MutexLock cache_lock(cache_->mutex_);
  const MutexLock lock(mutex_);
  if (file_ != nullptr) cache_->open_.erase(place_);
}

SystemResult<std::shared_ptr<File>> DescriptorCache::Slot::Get() {
  {
    const MutexLock lock(mutex_);
    used_ = true;
    if (file_ != nullptr) return {.value = file_};
  }
  auto opened = cache_->Open(path_, OpenMode::kRead);
  if (!opened.ok()) return {.error = opened.error};

  std::shared_ptr<File> evicted;
  const MutexLock cache_lock(cache_->mutex_);
  if (cache_->open_.size() >= cache_->limit_) evicted = cache_->EvictOne();
  const MutexLock lock(mutex_);
  if (file_ != nullptr) return {.value = file_};
  place_ = cache_->open_.insert(cache_->open_.end(), this);
  file_ = std::move(opened.value);
  used_ = false;
  return {.value = file_};
}

DescriptorCache::DescriptorCache(std::shared_ptr<FileSystem> file_system, size_t limit)
    : file_system_(std::move(file_system)), limit_(std::max<size_t>(limit, 1)) {}

SystemResult<std::unique_ptr<File>> DescriptorCache::Open(const FilePath& path, OpenMode mode) {
  while (true) {
    auto result = file_system_->Open(path, mode);
    if (!MakeRoomAfter(result.error)) return result;
  }
}

SystemResult<std::vector<StoredFile>> DescriptorCache::List(const FilePath& folder) {
  while (true) {
    auto result = file_system_->List(folder);
    if (!MakeRoomAfter(result.error)) return result;
  }
}

bool DescriptorCache::MakeRoomAfter(Errno error) {
  if (error != Errno::too_many_files_open && error != Errno::too_many_files_open_in_system) {
    return false;
  }
  // Half of them, so that the host has some to work with too.
  std::vector<std::shared_ptr<File>> evicted;
  const MutexLock lock(mutex_);
  while (evicted.size() < open_.size()) evicted.push_back(EvictOne());
  return !evicted.empty();
}

std::shared_ptr<File> DescriptorCache::EvictOne() {
  // A file that was used gets a second chance, but busy readers cannot keep us here for ever.
  for (size_t chances = open_.size();; --chances) {
    Slot& slot = *open_.front();
    const MutexLock lock(slot.mutex_);
    if (!std::exchange(slot.used_, false) || chances == 0) {
      open_.pop_front();
      return std::move(slot.file_);
    }
    open_.splice(open_.end(), open_, open_.begin());
  }
}

}  // namespace tidemark::internal
