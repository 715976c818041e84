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
                       CacheFileId cache_id)
    : io_(std::move(io)),
      name_(std::move(name)),
      size_(size),
      cache_id_(cache_id),
      block_bytes_(io_->storage->habits().reads_file_blocks ? io_->tuning.file_block_bytes : 0),
      file_(io_->storage->NewReader(name_)) {}

absl::Status CachedFile::Read(Extent extent, Blocking blocking, PrefetchRanges* ranges,
                              Consumer consume) {
  if (ranges != nullptr) {
    const absl::StatusOr<std::optional<std::string_view>> bytes = ranges->Take(extent, blocking);
    if (!bytes.ok()) return bytes.status();
    if (const std::optional<std::string_view>& found = *bytes) {
      Count(io_->stats().cache.range_hits);
      return consume(*found);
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
  std::array<char, 16 * kKiB> small;
  RawBytes large;
  if (extent.size > small.size()) large = NewRawBytes(extent.size);
  const std::span<char> bytes(large ? large.get() : small.data(), extent.size);
  TM_RETURN_IF_ERROR(Fetch(extent.offset, bytes, blocking));
  Count(io_->stats().cache.misses);
  return consume({bytes.data(), bytes.size()});
}

void CachedFile::WarmFileBlock(Extent extent) {
  BlockRef block;
  if (FromFileBlock(extent, Blocking::kAllowed, block) || io_->storage->habits().needs_threads)
    return;
  ReadAlone(extent, Blocking::kLater, [](std::string_view) {
    return absl::OkStatus();
  }).IgnoreError();
}

std::optional<std::string_view> CachedFile::FromFileBlock(Extent extent, Blocking blocking,
                                                          BlockRef& block) {
  if (block_bytes_ == 0) return std::nullopt;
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
      absl::Status status = Fetch(begin, fetched.mutable_bytes(), blocking);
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
