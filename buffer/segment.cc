#include "buffer/segment.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "buffer/row_sort.h"

namespace tidemark::internal {

SortedRows EpochSegment::RowsOf(Vnode vnode) const {
  const auto& parts = segment->parts_;
  if (parts.empty() || vnode < parts[0].vnode) return {};
  // Most segments have every vnode of their writer, and then the first guess is right.
  size_t i = std::min<size_t>(vnode - parts[0].vnode, parts.size() - 1);
  if (parts[i].vnode > vnode)
    i = PartitionPoint(0, i, [&](size_t p) { return parts[p].vnode < vnode; });
  if (parts[i].vnode != vnode) return {};
  return RowsOfPart(i);
}

SortedRows EpochSegment::RowsOfPart(size_t i) const {
  SortedRows rows = segment->RowsOfPart(i);
  rows.only_epoch = min_epoch;
  return rows;
}

SortedRows Segment::RowsOfPart(size_t i) const {
  const size_t begin = i == 0 ? 0 : parts_[i - 1].end;
  return {std::span(refs_).subspan(begin, parts_[i].end - begin),
          epochs_.empty() ? nullptr : &epochs_[begin]};
}

std::optional<RowView> EpochSegment::Find(Vnode vnode, std::string_view key, Epoch epoch) const {
  const SortedRows rows = RowsOf(vnode);
  const uint64_t head = KeyHead(key);
  epoch = std::min(epoch, max_epoch);
  const size_t i = PartitionPoint(0, rows.refs.size(), [&](size_t r) {
    if (rows.refs[r].head != head) return rows.refs[r].head < head;
    const int order = CompareKeys(rows.key(r), key);
    return order == 0 ? rows.epoch(r) > epoch : order < 0;
  });
  if (i == rows.refs.size() || rows.refs[i].head != head || !KeyEqual(rows.key(i), key))
    return std::nullopt;
  return rows.row(i);
}

Segment::Segment(std::shared_ptr<const RowArena> arena, MemoryBudget& budget)
    : refs_(HeapAllocator<RowRef>{&budget.heap()}),
      arena_bytes_(arena->bytes()),
      charge_(budget, MemoryUse::kWriteBuffer, arena->rows() * sizeof(RowRef)) {
  GroupByVnode(*arena, budget);
  std::vector<RowRef> scratch;
  size_t begin = 0;
  size_t kept = 0;
  for (Part& part : parts_) {
    const size_t count = part.end - begin == 1
                             ? 1
                             : SortRows(std::span(refs_).subspan(begin, part.end - begin), scratch);
    for (size_t i = begin + 1; i < begin + count; ++i)
      TM_DCHECK(KeyLess(refs_[i - 1].row->key(), refs_[i].row->key()));
    if (kept != begin) std::memmove(&refs_[kept], &refs_[begin], count * sizeof(RowRef));
    kept += count;
    begin = std::exchange(part.end, kept);
  }
  refs_.resize(kept);
  if (has_markers()) DropRowsUnderMarkers();
  if (refs_.size() != arena->rows()) {
    raw_bytes_ = 0;
    for (const RowRef& ref : refs_) raw_bytes_ += ref.row->key_size + ref.row->value_size + 1;
  }
  arenas_.push_back(std::move(arena));
  Charge();
}

std::pair<std::string_view, std::string_view> Segment::KeyBounds() const {
  const RowRef* lowest = &refs_.front();
  const RowRef* highest = lowest;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const std::span<const RowRef> refs = RowsOfPart(i).refs;
    if (CompareRows(refs.front(), *lowest) < 0) lowest = &refs.front();
    if (CompareRows(refs.back(), *highest) > 0) highest = &refs.back();
  }
  return {lowest->row->key(), highest->row->key()};
}

void Segment::DropRowsUnderMarkers() {
  std::vector<bool> is_hidden(refs_.size());
  for (size_t i = 0; i < parts_.size(); ++i) {
    if (!IsMarkerVnode(parts_[i].vnode)) continue;
    const Vnode vnode = RealVnode(parts_[i].vnode);
    const size_t part = PartitionPoint(0, i, [&](size_t p) { return parts_[p].vnode < vnode; });
    if (parts_[part].vnode != vnode) continue;
    const SortedRows rows = RowsOfPart(part);
    const SortedRows markers = RowsOfPart(i);
    rows.ForEachUnder(markers, [&](size_t row, size_t marker, size_t /*end*/) {
      if (rows.refs[row].row->ordinal < markers.refs[marker].row->ordinal)
        is_hidden[static_cast<size_t>(&rows.refs[row] - refs_.data())] = true;
    });
  }
  size_t kept = 0;
  size_t kept_parts = 0;
  for (size_t i = 0, part = 0; i < refs_.size(); ++part) {
    const size_t before = kept;
    for (; i < parts_[part].end; ++i) {
      if (!is_hidden[i]) refs_[kept++] = refs_[i];
    }
    if (kept > before) parts_[kept_parts++] = {parts_[part].vnode, kept};
  }
  refs_.resize(kept);
  parts_.resize(kept_parts);
}

void Segment::GroupByVnode(const RowArena& arena, MemoryBudget& budget) {
  if (arena.rows() == 0) return;
  const size_t lowest = arena.min_vnode();
  const size_t width = arena.max_vnode() - lowest + 1;
  const auto ref_to = [&](const BufferedRow* row) {
    raw_bytes_ += row->key_size + row->value_size + 1;
    return RowRef{KeyHead(row->key()), row};
  };
  if (width > size_t{32} * arena.rows()) {
    arena.ForEach([&](const BufferedRow* row) { refs_.push_back(ref_to(row)); });
    std::ranges::sort(
        refs_, {}, [](const RowRef& ref) { return std::pair(ref.row->vnode, ref.row->ordinal); });
    for (size_t i = 0; i < refs_.size(); ++i) {
      if (parts_.empty() || parts_.back().vnode != refs_[i].row->vnode)
        parts_.push_back({refs_[i].row->vnode, 0});
      parts_.back().end = i + 1;
    }
    return;
  }
  std::vector<uint32_t> next(width);
  // The rows are far larger than these, and so are read only once.
  const MemoryCharge charge(budget, MemoryUse::kWriteBuffer,
                            arena.rows() * (sizeof(RowRef) + sizeof(Vnode)));
  HeapVector<RowRef> unsorted(refs_.get_allocator());
  HeapVector<Vnode> vnodes(HeapAllocator<Vnode>{&budget.heap()});
  unsorted.reserve(arena.rows());
  vnodes.reserve(arena.rows());
  arena.ForEach([&](const BufferedRow* row) {
    unsorted.push_back(ref_to(row));
    vnodes.push_back(row->vnode);
    ++next[row->vnode - lowest];
  });
  parts_.reserve(std::min<size_t>(width, arena.rows()));
  for (uint32_t i = 0, end = 0; i < width; ++i) {
    if (next[i] == 0) continue;
    end += std::exchange(next[i], end);
    parts_.push_back({static_cast<Vnode>(lowest + i), end});
  }
  refs_.resize(arena.rows());
  for (size_t i = 0; i < unsorted.size(); ++i) refs_[next[vnodes[i] - lowest]++] = unsorted[i];
}

Segment::Segment(MemoryBudget& budget)
    : refs_(HeapAllocator<RowRef>{&budget.heap()}), charge_(budget, MemoryUse::kWriteBuffer) {}

void Segment::Charge() {
  charge_.Set(sizeof(Segment) + refs_.capacity() * sizeof(RowRef) +
              epochs_.capacity() * sizeof(Epoch) + parts_.capacity() * sizeof(Part) +
              arenas_.capacity() * sizeof(arenas_[0]));
}

}  // namespace tidemark::internal
