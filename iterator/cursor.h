// Sorted rows of one vnode, from one source, a batch at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "base/byte_buffer.h"
#include "base/keys.h"
#include "tidemark/types.h"

namespace tidemark::internal {

// One version of a key, with borrowed bytes.
struct RowView {
  std::string_view key;
  std::string_view value;
  Epoch epoch;
  EventTime time;
  bool is_delete;
  bool is_hot;  // Readers have asked for it in the block cache.

  size_t raw_bytes() const { return key.size() + value.size() + 1; }
};

// Which rows a cursor yields. Keys rise, or fall if `reverse`.
struct Selection {
  KeyRange keys = {};
  Epoch after_epoch = 0;         // Only versions above this,
  Epoch max_epoch = UINT64_MAX;  // and at or below this.
  bool reverse = false;
  bool all_versions = false;  // Newest first, and never in reverse. Otherwise just the newest.
};

struct Batch {
  std::span<const RowView> rows = {};
  // Of two sources that hold one key, that with the higher rank has the newer versions.
  uint64_t rank = 0;
};

// For one thread at a time.
class Cursor {
 public:
  virtual ~Cursor() = default;

  // Starts, in the background, whatever the first Next would have to wait for.
  virtual void Warm() {}
  // The next rows; none at the end. They last until the next call.
  virtual absl::Status Next(Batch& batch) = 0;
};

// Room for a cursor's rows. Batches start small, since most scans end early, and then grow.
class BatchBuffer {
 public:
  static constexpr size_t kMaxRows = 16;

  // User-provided, so that the rows are left uninitialised.
  BatchBuffer() {}  // NOLINT(modernize-use-equals-default)

  void Restart(size_t first_rows) { next_capacity_ = std::clamp<size_t>(first_rows, 1, kMaxRows); }
  void Clear() {
    size_ = 0;
    capacity_ = next_capacity_;
    next_capacity_ = std::min(2 * capacity_, kMaxRows);
  }
  void Add(const RowView& row) { std::construct_at(&storage_.rows[size_++], row); }
  // The rows from `first` on. With no store that might change `rows`, its fields stay in registers.
  template <typename Rows>
  void AddAll(const Rows& rows, size_t first, size_t count) {
    Copy(rows, first, count, &storage_.rows[size_]);
    size_ += count;
  }
  // Puts `shared` before each row's key. The keys then lie in `room`.
  void Prepend(std::string_view shared, ByteBuffer& room) {
    size_t bytes = 0;
    for (const RowView& row : rows()) bytes += shared.size() + row.key.size();
    char* at = room.Reserve(bytes);
    for (RowView& row : std::span(storage_.rows, size_)) {
      CopyBytes(at, shared);
      CopyBytes(at + shared.size(), row.key);
      row.key = {at, shared.size() + row.key.size()};
      at += row.key.size();
    }
  }

  bool empty() const { return size_ == 0; }
  size_t room() const { return capacity_ - size_; }
  std::span<const RowView> rows() const { return {storage_.rows, size_}; }

 private:
  template <typename Rows>
  static void Copy(const Rows& __restrict rows, size_t first, size_t count,
                   RowView* __restrict out) {
    for (size_t i = 0; i < count; ++i) std::construct_at(out + i, rows.row(first + i));
  }

  union Storage {
    Storage() {}  // NOLINT(modernize-use-equals-default)
    RowView rows[kMaxRows];
  };

  size_t size_ = 0;
  size_t capacity_ = 0;
  size_t next_capacity_ = kMaxRows;
  Storage storage_;
};

// How many of the rows at `place(0)`, `place(1)` and on, up to `count`, have the key of the first.
// The steps double, so a key with a long history costs little.
template <typename Rows, typename Place>
size_t CountVersions(const Rows& rows, size_t count, Place place) {
  if (!rows.has_versions()) return 1;
  const auto is_same = [&](size_t i) { return KeyEqual(rows.key(place(i)), rows.key(place(0))); };
  size_t beyond = 1;
  while (beyond < count && is_same(beyond)) beyond *= 2;
  return beyond == 1 ? 1 : PartitionPoint(beyond / 2 + 1, std::min(beyond, count), is_same);
}

// Fills `out` from sorted `rows` in [begin, end), whose versions of a key lie together, newest
// first; and moves the edge that it takes from. `Rows` has key(i), epoch(i), row(i), and
// has_versions(), which is false if all have one epoch, so that no key occurs twice.
template <typename Rows>
void SelectRows(const Rows& rows, const Selection& selection, size_t& begin, size_t& end,
                BatchBuffer& out) {
  if (!rows.has_versions() && !selection.reverse && begin < end) {
    const Epoch epoch = rows.epoch(begin);
    const bool is_selected = selection.after_epoch < epoch && epoch <= selection.max_epoch;
    const size_t count = is_selected ? std::min(end - begin, out.room()) : end - begin;
    if (is_selected) out.AddAll(rows, begin, count);
    begin += count;
    return;
  }

  while (begin < end && out.room() > 0) {
    size_t first = begin;  // The versions to choose from are [first, last).
    size_t last = end;
    if (selection.all_versions) {
      last = ++begin;
    } else if (selection.reverse) {
      first = end -= CountVersions(rows, end - begin, [&](size_t i) { return last - 1 - i; });
    } else {
      last = begin += CountVersions(rows, end - begin, [&](size_t i) { return first + i; });
    }
    while (first < last && rows.epoch(first) > selection.max_epoch) ++first;
    if (first < last && rows.epoch(first) > selection.after_epoch) out.Add(rows.row(first));
  }
}

}  // namespace tidemark::internal
