#include "buffer/scan_order.h"

#include <algorithm>

#include "buffer/row_sort.h"

namespace tidemark::internal {
namespace {

// A few rows go straight into an array of up to this size: moving it is cheaper than another leaf.
constexpr size_t kInsertArrayRows = 1024;
constexpr size_t kInsertTailRows = 8;

bool IsUnshared(const std::shared_ptr<std::vector<RowRef>>& array) {
  // Taking a reference orders our writes after the reads of a scan that ended on another thread.
  return array.use_count() == 1 && std::shared_ptr(array).use_count() == 2;
}

void InsertInOrder(const RowRef& ref, std::vector<RowRef>& array) {
  const auto at = std::partition_point(
      array.begin(), array.end(), [&](const RowRef& other) { return CompareRows(other, ref) < 0; });
  if (at != array.end() && CompareRows(*at, ref) == 0) {
    *at = ref;
  } else {
    array.insert(at, ref);
  }
}

std::shared_ptr<std::vector<RowRef>> MergeArrays(const std::vector<RowRef>& older,
                                                 const std::vector<RowRef>& newer) {
  auto merged = std::make_shared<std::vector<RowRef>>();
  merged->reserve(older.size() + newer.size());
  // Of two equal rows, the union takes the first range's.
  std::set_union(newer.begin(), newer.end(), older.begin(), older.end(),
                 std::back_inserter(*merged),
                 [](const RowRef& a, const RowRef& b) { return CompareRows(a, b) < 0; });
  return merged;
}

}  // namespace

void ScanOrder::Pin(const RowArena& arena, std::span<const VnodeSet::Interval> vnodes,
                    PinnedRows& out) {
  arena.ForEach(position_, [&](const BufferedRow* row) {
    orders_[row->vnode].tail.push_back({KeyHead(row->key()), row});
  });
  const size_t bytes =
      size_t{arena.rows()} * 2 * sizeof(RowRef) + orders_.size() * 4 * sizeof(Order);
  if (bytes > charge_.bytes()) charge_.Set(bytes + bytes / 8);

  for (const auto [begin, end] : vnodes) {
    const uint32_t last = std::min<uint32_t>(end - 1, arena.max_vnode());
    for (uint32_t vnode = std::max<uint32_t>(begin, arena.min_vnode()); vnode <= last; ++vnode) {
      const auto it = orders_.find(static_cast<Vnode>(vnode));
      if (it == orders_.end()) continue;
      if (!it->second.tail.empty()) SortTail(it->second);
      for (const auto& array : it->second.arrays) out.arrays.push_back({it->first, array});
    }
  }
}

void ScanOrder::SortTail(Order& order) {
  auto& arrays = order.arrays;
  if (order.tail.size() <= kInsertTailRows && !arrays.empty() &&
      arrays.back()->size() < kInsertArrayRows && IsUnshared(arrays.back())) {
    for (const RowRef& ref : order.tail) InsertInOrder(ref, *arrays.back());
  } else {
    order.tail.resize(SortRows(order.tail, scratch_));
    arrays.push_back(std::make_shared<std::vector<RowRef>>(std::move(order.tail)));
  }
  order.tail.clear();
  while (arrays.size() > 1 && 2 * arrays.back()->size() >= arrays[arrays.size() - 2]->size()) {
    const auto newer = std::move(arrays.back());
    arrays.pop_back();
    arrays.back() = MergeArrays(*arrays.back(), *newer);
  }
}

}  // namespace tidemark::internal
