#include "buffer/scan_order.h"

#include <algorithm>
#include <array>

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

// `rows` are sorted, and replace those of their keys. Each row of `array` moves at most once.
void InsertInOrder(std::span<RowRef> rows, std::vector<RowRef>& array) {
  std::array<size_t, kInsertTailRows> places{};
  for (size_t i = 0; i < rows.size(); ++i) {
    places[i] = CountWhile(array.size(), [&](size_t at) { return array[at].head < rows[i].head; });
    if (places[i] < array.size()) PrefetchLine(array[places[i]].row);
  }
  size_t added = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto order = [&](size_t at) {
      return at == array.size() ? 1 : CompareRows(array[at], rows[i]);
    };
    size_t place = places[i];
    if (order(place) < 0)
      place = PartitionPoint(place + 1, array.size(), [&](size_t at) { return order(at) < 0; });
    if (order(place) == 0) {
      array[place] = rows[i];
    } else {
      rows[added] = rows[i];
      places[added++] = place;
    }
  }
  size_t end = array.size();
  array.resize(end + added);
  RowRef* const refs = array.data();
  for (; added > 0; end = places[--added]) {
    const size_t place = places[added - 1];
    std::copy_backward(refs + place, refs + end, refs + end + added);
    refs[place + added - 1] = rows[added - 1];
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

  for (const uint32_t section : {0U, kMaxVnodeCount}) {
    for (const auto [begin, end] : vnodes) {
      const uint32_t last = std::min<uint32_t>(section + end - 1, arena.max_vnode());
      for (uint32_t vnode = std::max<uint32_t>(section + begin, arena.min_vnode()); vnode <= last;
           ++vnode) {
        const auto it = orders_.find(static_cast<Vnode>(vnode));
        if (it == orders_.end()) continue;
        if (!it->second.tail.empty()) SortTail(it->second);
        for (const auto& array : it->second.arrays) out.arrays.push_back({it->first, array});
      }
    }
  }
}

void ScanOrder::SortTail(Order& order) {
  auto& arrays = order.arrays;
  order.tail.resize(SortRows(order.tail, scratch_));
  if (order.tail.size() <= kInsertTailRows && !arrays.empty() &&
      arrays.back()->size() < kInsertArrayRows && IsUnshared(arrays.back())) {
    InsertInOrder(order.tail, *arrays.back());
  } else {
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
