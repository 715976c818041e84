// Plans one reader's prefetch ranges in one file.
//
// It walks the index ahead of the reader, on through the vnodes to come, leaves out blocks that are
// cached, and joins the rest across small holes. Ranges double in size while the reader keeps
// coming, and stop where a limit will have been reached. In a long scan, another thread also
// decodes them. For one thread at a time.
#pragma once

#include <optional>

#include "cache/prefetch_ranges.h"
#include "read/read_plan.h"

namespace tidemark::internal {

class FilePrefetcher {
 public:
  // Borrows the plan, the entry and the reader.
  FilePrefetcher(const ReadPlan& plan, const FileEntry& entry, SstReader& reader, bool is_spill);

  // The reader has come to the block at `walker`, and has it already if `is_loaded`.
  void Follow(const BlockWalker& walker, bool is_loaded);
  // Whether there are ranges that reach into `vnode`.
  bool IsUnderWay(Vnode vnode) const {
    return !ranges_.empty() && frontier_ &&
           (plan_.selection.reverse ? frontier_->vnode <= vnode : frontier_->vnode >= vnode);
  }
  PrefetchRanges& ranges() { return ranges_; }

 private:
  // The last block that the plan has dealt with.
  struct Frontier {
    Vnode vnode;
    BlockWalker::Place place;
    Extent extent;
  };

  bool DecodesAhead() const;
  bool IsPlanned(const BlockWalker& walker) const;
  void Restart(const BlockWalker& walker);
  // `range` is empty, or holds the block at the frontier.
  void PlanRange(const BlockWalker& reader_walker, Extent range);
  bool NextBlock(BlockWalker& walker, bool& is_walking, Vnode& vnode);
  uint64_t GapBetween(Extent before, Extent after) const;

  const ReadPlan& plan_;
  const FileEntry& entry_;
  SstReader& reader_;
  const bool is_spill_;
  const PrefetchSizes& sizes_;
  PrefetchRanges ranges_;
  std::optional<Frontier> frontier_;
  size_t range_bytes_;
  uint64_t planned_bytes_ = 0;
  uint64_t row_allowance_;
  uint64_t rows_left_ = 0;
  // There is nothing more to plan, or no gain in planning it before the reader gets there.
  bool resting_ = false;
};

}  // namespace tidemark::internal
