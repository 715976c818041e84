#include "cache/cached_file.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/raw_bytes.h"
#include "base/status.h"
#include "cache/prefetch_ranges.h"

namespace tidemark::internal {
namespace {

// Sets a file block's key apart from that of the decoded block at the same offset.
constexpr uint64_t kFileBlockBit = uint64_t{1} << 63;

}  // namespace

CachedFile::CachedFile(std::shared_ptr<IoContext> io, std::string name, uint64_t size,
                       CacheFileId cache_id, std::string copy_name)
    : io_(std::move(io)),
      name_(std::move(name)),
      size_(size),
      cache_id_(cache_id),
      block_bytes_(io_->storage->habits().reads_file_blocks ? io_->tuning.file_block_bytes : 0),
      file_(io_->storage->NewReader(name_)),
      copy_name_(std::move(copy_name)) {}

absl::Status CachedFile::Read(Extent extent, Blocking blocking, PrefetchRanges* ranges,
                              Consumer consume) {
  if (ranges != nullptr) {
    const absl::StatusOr<std::optional<std::string_view>> bytes = ranges->Take(extent, blocking);
    if (!bytes.ok()) return bytes.status();
    if (const std::optional<std::string_view>& found = *bytes) {
      Count(io_->stats().cache.range_hits);
      return Mend(consume(*found), extent, blocking, consume);
    }
  }
  BlockRef block;
  if (const std::optional<std::string_view> bytes = FromFileBlock(extent, blocking, block)) {
    Count(io_->stats().cache.file_block_hits);
    return consume(*bytes);
  }
  return ReadAlone(extent, blocking, consume);
}

absl::Status CachedFile::ReadAlone(Extent extent, Blocking blocking, Consumer consume) {
  return Mend(ReadBy(&CachedFile::Fetch, extent, blocking, consume), extent, blocking, consume);
}

absl::Status CachedFile::Mend(absl::Status status, Extent extent, Blocking blocking,
                              Consumer consume) {
  if (status.ok() || !absl::IsDataLoss(status) || !has_used_copy_) return status;
  Count(io_->stats().cache.disk_failures);
  io_->copies->Drop(stem());
  return ReadBy(&CachedFile::FetchFromStorage, extent, blocking, consume);
}

absl::Status CachedFile::ReadBy(Fetcher fetch, Extent extent, Blocking blocking, Consumer consume) {
  std::array<char, 16 * kKiB> small;
  RawBytes large;
  if (extent.size > small.size()) large = NewRawBytes(extent.size);
  const std::span<char> bytes(large ? large.get() : small.data(), extent.size);
  TM_RETURN_IF_ERROR((this->*fetch)(extent.offset, bytes, blocking));
  Count(io_->stats().cache.misses);
  return consume({bytes.data(), bytes.size()});
}

void CachedFile::WarmFileBlock(Extent extent) {
  BlockRef block;
  if (FromFileBlock(extent, Blocking::kAllowed, block)) return;
  ReadAlone(extent, Blocking::kLater, [](std::string_view) {
    return absl::OkStatus();
  }).IgnoreError();
}

std::optional<std::string_view> CachedFile::FromFileBlock(Extent extent, Blocking blocking,
                                                          BlockRef& block) {
  if (block_bytes_ == 0 || (io_->copies != nullptr && io_->copies->Find(copy_name_)))
    return std::nullopt;
  const uint64_t end = size_ - (size_ - extent.end()) / block_bytes_ * block_bytes_;
  const uint64_t begin = end - std::min(end, block_bytes_);
  if (extent.offset < begin) return std::nullopt;

  const BlockKey key{cache_id_, begin | kFileBlockBit};
  // Peeked, since a reader that goes through its blocks one by one does not make it hot.
  block = io_->cache.Peek(key);
  if (!block) {
    if (blocking != Blocking::kAllowed || !io_->cache.CanMakeRoom(end - begin)) return std::nullopt;
    const auto fetch = [&]() -> absl::StatusOr<BlockRef> {
      BlockRef fetched(io_->budget, end - begin);
      Count(io_->stats().cache.file_block_fetches);
      NoteMiss(end - begin);
      absl::Status status = FetchFromStorage(begin, fetched.mutable_bytes(), blocking);
      if (status.ok()) return fetched;
      Count(io_->stats().cache.failed_fetches);
      return status;
    };
    block = io_->cache.FindOrLoad(key, Admission::kProbation, blocking, *io_->executor, fetch)
                .value_or(BlockRef());
    if (!block) return std::nullopt;
  }
  return block.bytes().substr(extent.offset - begin, extent.size);
}

absl::Status CachedFile::Fetch(uint64_t offset, std::span<char> out, Blocking blocking) {
  if (io_->copies == nullptr) return FetchFromStorage(offset, out, blocking);
  if (const std::shared_ptr<ReadableFile> copy = io_->copies->Find(copy_name_)) {
    if (!has_used_copy_) has_used_copy_ = true;
    absl::Status status = Catching([&] { return copy->Read(offset, out, blocking); });
    if (status.ok()) Count(io_->stats().cache.disk_hits);
    if (status.ok() || IsWouldBlock(status)) return status;
    Count(io_->stats().cache.disk_failures);
    io_->copies->Drop(stem());
  }
  if (blocking == Blocking::kAllowed) NoteMiss(out.size());
  return FetchFromStorage(offset, out, blocking);
}

// One pass over the file, as by a merge, fetches no copy. Where that would evict others, the misses
// must have cost as much as it does, so a cache that is too small at most doubles the traffic.
void CachedFile::NoteMiss(size_t bytes) {
  constexpr uint64_t kMissesWorthACopy = 8;
  DiskCache* const copies = io_->copies;
  if (copies == nullptr || size_ > copies->capacity()) return;
  if (bytes <= block_bytes_) ++small_misses_;
  const bool has_been_read_twice = (missed_bytes_ += bytes) > size_ + size_ / 2;
  const bool has_room = copies->bytes() + size_ <= copies->capacity();
  if (!(has_been_read_twice || (has_room && small_misses_ >= kMissesWorthACopy)) ||
      is_being_copied_.exchange(true))
    return;
  bool is_posted = false;
  Attempt([&] {
    std::shared_ptr<void> right = copies->TakeFetchRight();
    is_posted = right && io_->executor->TryPost(Lane::kRead, [weak = weak_from_this(), right] {
      Attempt([&] { FetchCopy(weak); });
      if (const auto file = weak.lock()) {
        file->small_misses_ = file->missed_bytes_ = 0;
        file->is_being_copied_ = false;
      }
    });
  });
  if (!is_posted) is_being_copied_ = false;
}

// It ends early if the file's reader goes.
void CachedFile::FetchCopy(const std::weak_ptr<CachedFile>& wanted) {
  std::unique_ptr<DiskCache::Draft> draft;
  uint64_t offset = 0;
  while (const std::shared_ptr<CachedFile> file = wanted.lock()) {
    IoContext& io = *file->io_;
    if (offset == 0) draft = io.copies->NewDraft(file->stem());
    if (!draft) return;
    const size_t size = std::min({file->size_ - offset, uint64_t{io.storage->habits().copy_bytes},
                                  uint64_t{io.budget.shares().copy_piece}});
    const MemoryCharge charge(io.budget, MemoryUse::kPrefetch, size);
    const RawBytes piece = NewRawBytes(size);
    if (!file->FetchFromStorage(offset, {piece.get(), size}, Blocking::kAllowed).ok() ||
        !draft->Append({piece.get(), size}))
      return;
    if (offset += size; offset < file->size_) continue;
    draft->Publish(file->copy_name_);
    Count(io.stats().cache.disk_fetches);
    return;
  }
}

absl::Status CachedFile::FetchFromStorage(uint64_t offset, std::span<char> out, Blocking blocking) {
  const bool timed = blocking == Blocking::kAllowed;
  const Duration start = timed ? io_->clock.Steady() : Duration();
  TM_RETURN_IF_ERROR(Catching([&] { return file_->Read(offset, out, blocking); }));
  StorageStats& stats = io_->stats().storage;
  Count(stats.reads);
  Count(stats.bytes_read, out.size());
  if (timed) Observe(stats.read_latency, io_->clock.Steady() - start);
  return absl::OkStatus();
}

}  // namespace tidemark::internal
