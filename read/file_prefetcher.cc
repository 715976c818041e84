#include "read/file_prefetcher.h"

#include <algorithm>

namespace tidemark::internal {

FilePrefetcher::FilePrefetcher(const ReadPlan& plan, const FileEntry& entry, SstReader& reader,
                               bool is_spill)
    : plan_(plan),
      entry_(entry),
      reader_(reader),
      is_spill_(is_spill),
      sizes_(reader.io().prefetch_sizes()),
      ranges_(reader.file()),
      range_bytes_(sizes_.first_range_bytes),
      row_allowance_(std::clamp<uint64_t>(plan.limit.value_or(UINT64_MAX), 1, uint64_t{1} << 48)) {}

void FilePrefetcher::Follow(const BlockWalker& walker, bool is_loaded) {
  const Extent block = walker.handle().extent;
  if (!IsPlanned(walker)) {
    if (ranges_.Room() < block.size) return;
    Restart(walker);
    PlanRange(walker, is_loaded ? Extent() : block);
    // No range holds a loaded block, so the loop below would leave these for a round trip later.
    for (size_t i = 1; is_loaded && !resting_ && i < sizes_.ranges_ahead; ++i)
      PlanRange(walker, {});
  }
  while (!resting_ && ranges_.RangesAfter(block).value_or(SIZE_MAX) < sizes_.ranges_ahead)
    PlanRange(walker, {});
}

// Only for a scan that has proved long. Merges keep the other cores busy by themselves.
bool FilePrefetcher::DecodesAhead() const {
  return plan_.warmup == Warmup::kDecoded && plan_.cache_use == CacheUse::kFill &&
         planned_bytes_ >= sizes_.range_bytes &&
         ranges_.Room() >= range_bytes_ * (1 + PrefetchRanges::Decoding::kGrowth);
}

bool FilePrefetcher::IsPlanned(const BlockWalker& walker) const {
  if (!frontier_) return false;
  const uint64_t offset = walker.handle().extent.offset;
  return plan_.selection.reverse ? offset >= frontier_->extent.offset
                                 : offset <= frontier_->extent.offset;
}

void FilePrefetcher::Restart(const BlockWalker& walker) {
  const Extent block = walker.handle().extent;
  if (frontier_ && GapBetween(frontier_->extent, block) > sizes_.hole_bytes)
    range_bytes_ = sizes_.first_range_bytes;
  ranges_.Clear();
  frontier_ = {walker.query().vnode, walker.place(), block};
  // The reader may want just the last row of this block. If it outlasts the allowance, as it can
  // over deletes, the next is larger.
  rows_left_ = row_allowance_ - 1;
  row_allowance_ = std::min(2 * row_allowance_, uint64_t{1} << 48);
  resting_ = false;
}

uint64_t FilePrefetcher::GapBetween(Extent before, Extent after) const {
  return plan_.selection.reverse ? before.offset - after.end() : after.offset - before.end();
}

bool FilePrefetcher::NextBlock(BlockWalker& walker, bool& is_walking, Vnode& vnode) {
  while (true) {
    if (is_walking) {
      // A partition that is not at hand ends the plan. The reader will load it, and plan on.
      const absl::StatusOr<bool> more = walker.Next(Blocking::kNever);
      if (!more.ok() || *more) return more.ok();
    }
    const std::optional<Vnode> next = plan_.VnodeAfter(vnode, entry_);
    if (!next) return false;
    vnode = *next;
    const std::optional<BlockQuery> query =
        plan_.QueryFor(plan_.QueryFor(vnode), entry_, is_spill_);
    is_walking = query.has_value();
    if (query) walker.Start(reader_, *query);
  }
}

void FilePrefetcher::PlanRange(const BlockWalker& reader_walker, Extent range) {
  const uint64_t most = std::min(range_bytes_, ranges_.Room());
  const bool decodes = DecodesAhead();
  std::vector<Extent> blocks;
  if (decodes && range.size > 0) blocks.push_back(range);
  range_bytes_ = std::min(2 * range_bytes_, sizes_.range_bytes);
  Vnode vnode = frontier_->vnode;
  const std::optional<BlockQuery> query =
      vnode == reader_walker.query().vnode
          ? reader_walker.query()
          : plan_.QueryFor(plan_.QueryFor(vnode), entry_, is_spill_);
  BlockWalker walker;
  bool is_walking = query.has_value();
  if (query) walker.StartAfter(reader_, *query, frontier_->place);

  resting_ = true;
  for (uint64_t cached = 0;
       rows_left_ > 0 && cached <= most && NextBlock(walker, is_walking, vnode);) {
    const Extent block = walker.handle().extent;
    const bool is_cached =
        static_cast<bool>(reader_.io().cache.Peek({reader_.file()->cache_id(), block.offset}));
    if (is_cached) {
      cached += block.size;
    } else if (range.size == 0) {
      if (block.size > most) break;
      range = block;
    } else {
      const uint64_t gap = GapBetween(range, block);
      if (gap > sizes_.hole_bytes || range.size + gap + block.size > most) {
        resting_ = false;
        break;
      }
      range = {std::min(range.offset, block.offset), range.size + gap + block.size};
    }
    if (decodes && !is_cached) blocks.push_back(block);
    frontier_ = {vnode, walker.place(), block};
    rows_left_ -= std::min(rows_left_, walker.handle().rows);
  }
  planned_bytes_ += range.size;
  // Bytes that the kernel has are read when they are wanted, and no sooner.
  if (range.size > 0 && ranges_.Add(range, reader_.DecodingOf(std::move(blocks)))) resting_ = true;
}

}  // namespace tidemark::internal
