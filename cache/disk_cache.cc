#include "cache/disk_cache.h"

#include <algorithm>
#include <utility>

#include "base/catching.h"
#include "base/status.h"
#include "storage/local_storage.h"

namespace tidemark::internal {
namespace {

constexpr std::string_view kCopyEnding = ".copy";
constexpr std::string_view kDraftEnding = ".draft";
constexpr Duration kBetweenTries = std::chrono::seconds(1);
constexpr size_t kFetchesAtOnce = 2;

}  // namespace

std::string DiskCache::NameOf(std::string_view stem, uint64_t checksum) {
  return Cat(stem, ".", absl::Hex(checksum, absl::kZeroPad16), kCopyEnding);
}

DiskCache::DiskCache(LocalFolder folder, uint64_t capacity, Clock& clock)
    : folder_(std::move(folder)),
      storage_(NewLocalStorage(folder_)),
      capacity_(capacity),
      clock_(clock) {}

absl::Status DiskCache::Attach() {
  const Duration now = clock_.Steady();
  const MutexLock lock(mutex_);
  if (lock_ || (last_try_ && now - *last_try_ < kBetweenTries)) return failure_;
  last_try_ = now;
  absl::Status status;
  {
    const MutexUnlock unlock(mutex_);
    status = Catching([&] { return TakeFolder(); });
  }
  return failure_ = lock_ ? absl::OkStatus() : status;
}

absl::Status DiskCache::TakeFolder() {
  TM_RETURN_IF_ERROR(folder_.MakeWithParents());
  TM_ASSIGN_OR_RETURN(std::unique_ptr<File> folder, folder_.Open("", OpenMode::kFolder));
  const Errno error = folder->TryLock();
  if (error == Errno::operation_would_block)
    return FailedPrecondition("another runtime is using ", folder_.Describe());
  TM_RETURN_IF_ERROR(FileError(error, "lock", folder_.Path()));
  TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> files, folder_.List(""));
  Copies found;
  uint64_t bytes = 0;
  for (const auto& [name, size, tag] : files) {
    if (name.ends_with(kDraftEnding)) folder_.Remove(name).IgnoreError();
    if (!name.ends_with(kCopyEnding)) continue;
    found.emplace(name, Copy{storage_->NewReader(name), size});
    bytes += size;
  }
  {
    const MutexLock lock(mutex_);
    copies_.swap(found);
    copy_bytes_ = bytes;
    lock_.swap(folder);
  }
  Reserve(0);  // The limit may be lower than it was.
  return absl::OkStatus();
}

std::shared_ptr<ReadableFile> DiskCache::Find(std::string_view name) {
  const MutexLock lock(mutex_);
  const auto found = copies_.find(name);
  if (found == copies_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return found->second.file;
}

void DiskCache::NoteExpiresSoon(std::string_view name) {
  const MutexLock lock(mutex_);
  if (const auto found = copies_.find(name); found != copies_.end())
    found->second.expires_soon = true;
}

uint64_t DiskCache::bytes() const {
  const MutexLock lock(mutex_);
  return copy_bytes_ + draft_bytes_;
}

std::shared_ptr<void> DiskCache::TakeFetchRight() {
  const bool is_free = ++fetches_ <= kFetchesAtOnce;
  const std::shared_ptr<void> right(this, [](DiskCache* cache) { --cache->fetches_; });
  return is_free ? right : nullptr;
}

void DiskCache::Remove(Copies::node_type copy) { folder_.Remove(copy.key()).IgnoreError(); }

bool DiskCache::Reserve(uint64_t bytes, uint64_t spare) {
  const MutexLock lock(mutex_);
  const uint64_t most =
      spare == 0 ? capacity_ : std::max(copy_bytes_ + draft_bytes_, spare) - spare;
  while (copy_bytes_ + draft_bytes_ + bytes > most) {
    if (draft_bytes_ + bytes > capacity_ || copies_.empty()) return false;
    Copies::node_type victim =
        copies_.extract(std::ranges::min_element(copies_, {}, [](const auto& copy) {
          return std::pair(!copy.second.expires_soon, copy.second.last_use);
        }));
    copy_bytes_ -= victim.mapped().bytes;
    const MutexUnlock unlock(mutex_);
    Remove(std::move(victim));
  }
  draft_bytes_ += bytes;
  return true;
}

void DiskCache::Drop(std::string_view stem) noexcept {
  Attempt([&] {
    const std::string start = Cat(stem, ".");
    const MutexLock lock(mutex_);
    for (auto copy = copies_.lower_bound(start);
         copy != copies_.end() && copy->first.starts_with(start);
         copy = copies_.lower_bound(start)) {
      copy_bytes_ -= copy->second.bytes;
      Copies::node_type dropped = copies_.extract(copy);
      const MutexUnlock unlock(mutex_);
      Remove(std::move(dropped));
    }
  });
}

std::unique_ptr<DiskCache::Draft> DiskCache::NewDraft(std::string_view stem) noexcept {
  std::unique_ptr<Draft> draft;
  Attempt([&] {
    Attach().IgnoreError();
    if (const MutexLock lock(mutex_); !lock_) return;
    auto made = std::make_unique<Draft>(*this, Cat(stem, ".", ++drafts_made_, kDraftEnding));
    absl::StatusOr<std::unique_ptr<WritableFile>> file = storage_->Create(made->name_);
    if (file.ok()) {
      made->file_ = *std::move(file);
      draft = std::move(made);
    } else if (absl::IsAborted(file.status())) {  // The folder has been removed.
      std::unique_ptr<File> lost;
      Copies gone;
      const MutexLock lock(mutex_);
      lock_.swap(lost);
      copies_.swap(gone);
      copy_bytes_ = 0;
    }
  });
  return draft;
}

DiskCache::Draft::~Draft() {
  Attempt([&] { cache_.folder_.Remove(name_).IgnoreError(); });
  const MutexLock lock(cache_.mutex_);
  cache_.draft_bytes_ -= bytes_;
}

bool DiskCache::Draft::Append(std::string_view bytes) noexcept {
  bool is_written = false;
  Attempt([&] {
    if (!file_ || !cache_.Reserve(bytes.size())) return;
    bytes_ += bytes.size();
    const absl::Status status = file_->Append(bytes);
    // On a disk that is smaller than the limit, the old copies would otherwise stay for good.
    if (absl::IsResourceExhausted(status)) cache_.Reserve(0, /*spare=*/bytes_);
    is_written = status.ok();
  });
  if (!is_written) file_.reset();
  return is_written;
}

void DiskCache::Draft::Publish(const std::string& name) noexcept {
  Attempt([&] {
    if (!std::exchange(file_, nullptr)) return;
    Copies added = {{name, Copy{cache_.storage_->NewReader(name), bytes_}}};
    if (!cache_.folder_.Rename(name_, name).ok()) return;
    const MutexLock lock(cache_.mutex_);
    added.begin()->second.last_use = ++cache_.uses_;
    cache_.copies_.merge(added);
    if (added.empty()) cache_.copy_bytes_ += bytes_;
    cache_.draft_bytes_ -= std::exchange(bytes_, 0);
  });
}

}  // namespace tidemark::internal
