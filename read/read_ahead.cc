#include "read/read_ahead.h"

#include "read/warmup.h"

namespace tidemark::internal {
namespace {

// Until a reader has loaded so many blocks it may be a short one, and gets them one by one.
constexpr uint64_t kBlocksBeforePlanning = 16;

}  // namespace

FilePrefetcher* ReadAhead::Find(const CursorFile& file) {
  if (prefetchers_.empty()) return nullptr;
  const auto it = prefetchers_.find(&file.entry);
  return it == prefetchers_.end() ? nullptr : it->second.get();
}

FilePrefetcher& ReadAhead::Plan(const CursorFile& file) {
  auto& prefetcher = prefetchers_[&file.entry];
  if (!prefetcher)
    prefetcher = std::make_unique<FilePrefetcher>(plan_, file.entry, *file.reader, file.is_spill);
  return *prefetcher;
}

absl::StatusOr<BlockRef> ReadAhead::Load(const CursorFile& file, const BlockWalker& walker,
                                         bool is_first, Blocking blocking) {
  const Extent extent = walker.handle().extent;
  const size_t fill = io_.budget.shares().scan_fill;
  const bool is_cache_full = io_.budget.used() > io_.budget.usable() - fill;
  const bool is_long = loaded_blocks_ * io_.tuning.block_bytes > (is_cache_full ? 1 : 2) * fill;
  const CacheUse use = is_long ? CacheUse::kBypass : plan_.cache_use;
  SstReader& reader = *file.reader;

  if (!warming_.empty() && warming_.contains(&file.entry)) [[unlikely]] {
    if (blocking == Blocking::kNever) return WouldBlock();
    // The warmup is bringing this block. What follows it sets out now, beside the other leaves'.
    warming_.erase(&file.entry);
    Plan(file).Follow(walker, /*is_loaded=*/true);
    return reader.LoadBlock(extent, CacheUse::kFill, blocking, nullptr);
  }
  const WantedBytes wanted{.head = DataBlock::kUsualKeyBytes / (is_first ? 1 : 3)};
  BlockRef cached = reader.FindBlock(extent, use, wanted);
  was_cached_ = static_cast<bool>(cached);
  if (cached) return cached;

  FilePrefetcher* prefetcher = Find(file);
  const bool is_covered = prefetcher != nullptr && prefetcher->ranges().RangesAfter(extent);
  if (!is_covered && (is_first || loaded_blocks_ < kBlocksBeforePlanning)) {
    absl::StatusOr<BlockRef> block = reader.LoadBlock(extent, use, Blocking::kNever, nullptr);
    if (block.ok()) ++loaded_blocks_;
    if (!IsWouldBlock(block.status())) return block;
    has_waited_ = true;
    if (blocking == Blocking::kNever) return block;
  }
  if (prefetcher == nullptr) prefetcher = &Plan(file);
  prefetcher->Follow(walker, /*is_loaded=*/false);
  ++loaded_blocks_;
  return reader.LoadBlock(extent, use, blocking, &prefetcher->ranges());
}

void ReadAhead::Warm(const CursorFile& file, const BlockQuery& query) {
  has_waited_ = true;
  if (FilePrefetcher* prefetcher = Find(file);
      prefetcher != nullptr && prefetcher->IsUnderWay(query.vnode))
    return;
  if (warming_.try_emplace(&file.entry).second) StartWarmup(file.reader, query, plan_.warmup);
}

void ReadAhead::WarmAhead(const CursorFile& file, const BlockQuery& query) {
  // A file that the reader has been in has a plan, which sees to its later vnodes.
  if (Find(file) != nullptr || !looked_at_.try_emplace(&file.entry).second) return;
  if (!IsWarm(*file.reader, query)) Warm(file, query);
}

void ReadAhead::Enter(const CursorFile& file, BlockWalker& walker) {
  if (partitions_.empty()) return;
  const auto held = partitions_.find(&file.entry);
  if (held == partitions_.end()) return;
  walker.Adopt(std::move(held->second));
  partitions_.erase(&file.entry);
}

void ReadAhead::Leave(const CursorFile& file, BlockWalker& walker) {
  if (!warming_.empty()) warming_.erase(&file.entry);
  if (loaded_blocks_ < kBlocksBeforePlanning && Find(file) == nullptr) return;
  if (!plan_.VnodeAfter(walker.query().vnode, file.entry)) {
    prefetchers_.erase(&file.entry);
  } else if (auto held = walker.TakePartition()) {
    partitions_[&file.entry] = *std::move(held);
  }
}

void ReadAhead::Forget() {
  prefetchers_.clear();
  warming_.clear();
  looked_at_.clear();
  partitions_.clear();
}

}  // namespace tidemark::internal
