#include "read/queue_fronts.h"

#include <algorithm>

#include "iterator/visibility.h"
#include "read/get.h"
#include "read/vnode_rows.h"

namespace tidemark::internal {
namespace {

constexpr size_t kScansBeforeFirst = 4;
constexpr size_t kStepsPerScan = 4;
constexpr size_t kMaxSteps = 96;  // Over versions, be they present or not.
constexpr size_t kMaxRowBytes = 8 * kKiB;
constexpr size_t kMaxEntries = 8192;

std::shared_ptr<const QueueFront> ReadFront(const QueueFronts::Queue& queue, const TableView& view,
                                            const VnodeWatermarks& watermarks, size_t steps) {
  const VnodeSet::Interval only{queue.vnode, queue.vnode + 1U};
  const std::optional<std::string> upper = PrefixEnd(queue.prefix);
  const ReadPlan plan{.vnodes = {&only, 1},
                      .selection = {.keys = {queue.head, upper}},
                      .watermarks = &watermarks,
                      .beneath = view.files.get(),
                      .limit = steps};
  VnodeRows merge(view, plan);
  merge.Start(queue.vnode);
  const auto front = std::make_shared<QueueFront>(view.io->budget, kMaxRowBytes, steps);
  front->begin = queue.head;
  front->end = upper;
  LoserTree& tree = merge.tree();
  for (size_t step = 0, bytes = 0; tree.Valid(); tree.Next(), ++step) {
    if (tree.repeats_key()) continue;
    const RowView& row = tree.row();
    bytes += row.raw_bytes();
    if (step >= steps || bytes > kMaxRowBytes) {
      front->end = row.key;
      break;
    }
    if (!IsPresent(row, merge.min_time())) continue;
    if (view.HasMarkers()) {
      const absl::StatusOr<Marker> marker = FindMarker(view, queue.vnode, view.prefix.Of(row.key),
                                                       kMaxEpoch, tree.rank(), Blocking::kAllowed);
      if (!marker.ok()) return nullptr;
      if (marker->Hides(tree.rank(), row.epoch)) continue;
    }
    front->refs.push_back(
        {KeyHead(row.key), front->arena.Append({queue.vnode, row.key, row.value, row.time})});
  }
  return tree.status().ok() ? front : nullptr;
}

}  // namespace

std::shared_ptr<const QueueFront> QueueFronts::FrontOf(const Queue& queue,
                                                       const std::shared_ptr<const TableView>& view,
                                                       const VnodeWatermarks& watermarks) {
  if (view_.owner_before(view) || view.owner_before(view_) || entries_.size() == kMaxEntries) {
    Clear();
    view_ = view;
  }
  auto& [scans, front] = entries_[{queue.vnode, HashKey(queue.vnode, queue.name)}];
  ++scans;
  if (front && front->end && !KeyLess(queue.head, *front->end)) {
    // Where rows are too large for a front to hold several, it is seldom tried.
    if (front->refs.size() < 2) scans = 0;
    front.reset();
  }
  const MemoryBudget& budget = view->io->budget;
  if (!front && scans >= kScansBeforeFirst &&
      budget.used(MemoryUse::kPrefetch) < budget.shares().queue_fronts) {
    front = ReadFront(queue, *view, watermarks, std::min(scans * kStepsPerScan, kMaxSteps));
    if (!front) scans = 0;
  }
  // A put may have lowered the head. The front will serve again once that is popped.
  return front && !KeyLess(queue.head, front->begin) ? front : nullptr;
}

}  // namespace tidemark::internal
