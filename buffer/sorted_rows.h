// One vnode's buffered rows in order, and the cursor over them.
#pragma once

#include <span>

#include "buffer/row_arena.h"
#include "iterator/cursor.h"

namespace tidemark::internal {

// By key and then by falling epoch. Borrows everything.
struct SortedRows {
  std::span<const RowRef> refs = {};
  const Epoch* epochs = nullptr;  // One for each row, or else
  Epoch only_epoch = 0;           // they all have this one.

  bool has_versions() const { return epochs != nullptr; }
  std::string_view key(size_t i) const { return refs[i].row->key(); }
  Epoch epoch(size_t i) const { return epochs != nullptr ? epochs[i] : only_epoch; }
  RowView row(size_t i) const { return refs[i].row->View(epoch(i)); }

  // The first row from `begin` on whose key is not below `wanted`.
  size_t LowerBound(std::string_view wanted, size_t begin = 0) const {
    if (wanted.empty()) return begin;
    const uint64_t head = KeyHead(wanted);
    // Rows of one prefix, all of which a scan wants, have nothing but ties to search through.
    if (begin < refs.size() && refs[begin].head == refs.back().head) {
      if (!KeyLess(key(begin), wanted)) return begin;
      if (KeyLess(key(refs.size() - 1), wanted)) return refs.size();
    }
    return PartitionPoint(begin, refs.size(), [&](size_t i) {
      return refs[i].head == head ? KeyLess(key(i), wanted) : refs[i].head < head;
    });
  }

  // Calls `visit(row, begin, end)` with the places of each of these rows that is under a marker,
  // and of that marker's versions.
  template <typename Visit>
  void ForEachUnder(const SortedRows& markers, Visit visit) const {
    for (size_t begin = 0, end = 0, row = 0; begin < markers.refs.size(); begin = end) {
      const std::string_view prefix = markers.key(begin);
      for (end = begin + 1; end < markers.refs.size() && KeyEqual(markers.key(end), prefix);) ++end;
      for (row = LowerBound(prefix, row); row < refs.size() && key(row).starts_with(prefix); ++row)
        visit(row, begin, end);
    }
  }
};

class BufferCursor final : public Cursor {
 public:
  BufferCursor(const SortedRows& rows, const Selection& selection, uint64_t rank,
               size_t first_batch_rows)
      : rows_(rows),
        selection_(selection),
        rank_(rank),
        begin_(rows.LowerBound(selection.keys.lower)),
        end_(selection.keys.upper ? rows.LowerBound(*selection.keys.upper, begin_)
                                  : rows.refs.size()) {
    batch_.Restart(first_batch_rows);
  }

  bool empty() const { return begin_ == end_; }

  absl::Status Next(Batch& batch) override {
    batch_.Clear();
    // Rows lie in the order they were written, so each is a cache miss. These overlap.
    const size_t ahead = std::min(end_ - begin_, 2 * batch_.room());
    for (size_t i = std::min(ahead, prefetched_); i < ahead; ++i)
      rows_.refs[selection_.reverse ? end_ - 1 - i : begin_ + i].row->Prefetch();
    prefetched_ = batch_.room();
    SelectRows(rows_, selection_, begin_, end_, batch_);
    batch = {batch_.rows(), rank_};
    return absl::OkStatus();
  }

 private:
  SortedRows rows_;
  Selection selection_;
  uint64_t rank_;
  size_t begin_;
  size_t end_;
  size_t prefetched_ = 0;
  BatchBuffer batch_;
};

}  // namespace tidemark::internal
