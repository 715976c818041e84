#include "engine/state/file_registry.h"

#include <utility>

namespace tidemark::internal {

FileId FileRegistry::NewFileId() {
  const MutexLock lock(mutex_);
  return {session_, next_number_++};
}

std::shared_ptr<SstReader> FileRegistry::Keep(std::shared_ptr<const FileInfo> info,
                                              CacheFileId cache_id) {
  const FileId id = info->id;
  const uint64_t bytes = info->bytes;
  auto release = [self = shared_from_this(), id, cache_id](const SstReader* reader) mutable {
    delete reader;
    // The registry's own weak reference keeps this function alive, so it lets go of the registry.
    std::exchange(self, nullptr)->Abandon(id, cache_id);
  };
  std::shared_ptr<SstReader> reader(new SstReader(io_, std::move(info), cache_id), release);
  const MutexLock lock(mutex_);
  if (held_.insert_or_assign(id, Entry{reader, cache_id, bytes}).second) held_bytes_ += bytes;
  return reader;
}

void FileRegistry::Abandon(FileId id, CacheFileId cache_id) noexcept {
  {
    const MutexLock lock(mutex_);
    if (const auto it = held_.find(id); it != held_.end() && it->second.cache_id == cache_id) {
      held_bytes_ -= it->second.bytes;
      held_.erase(it);
    }
    Attempt([&] {
      mutex_.AssumeHeld();
      garbage_.push_back({id, cache_id});
    });
  }
  on_garbage_();
}

std::shared_ptr<SstReader> FileRegistry::ReaderOf(const std::shared_ptr<const FileInfo>& info) {
  std::shared_ptr<SstReader> reader;
  {
    const MutexLock lock(mutex_);
    if (const auto it = held_.find(info->id); it != held_.end()) reader = it->second.reader.lock();
  }
  return reader ? reader : Keep(info, io_->cache.NewFileId());
}

std::vector<FileRegistry::Garbage> FileRegistry::ListGarbage() const {
  const MutexLock lock(mutex_);
  return garbage_;
}

void FileRegistry::ForgetGarbage(size_t count) {
  const MutexLock lock(mutex_);
  garbage_.erase(garbage_.begin(), garbage_.begin() + static_cast<ptrdiff_t>(count));
}

bool FileRegistry::IsOrphan(FileId id) const {
  const MutexLock lock(mutex_);
  return id.session != session_ && !held_.contains(id);
}

std::vector<FileRegistry::Garbage> FileRegistry::Held() const {
  const MutexLock lock(mutex_);
  std::vector<Garbage> files;
  files.reserve(held_.size());
  for (const auto& [id, entry] : held_) files.push_back({id, entry.cache_id});
  return files;
}

uint64_t FileRegistry::HeldBytes() const {
  const MutexLock lock(mutex_);
  return held_bytes_;
}

}  // namespace tidemark::internal
