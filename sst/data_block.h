// A few KiB of one vnode's rows, by key and then by falling epoch.
//
// Keys are stored whole, so a cursor lends them out with no copy; compression removes what they
// share. A key's versions stay in one block unless they are very many: see BlockHandle.
#pragma once

#include <utility>

#include "base/keys.h"
#include "base/prefetch.h"
#include "cache/block.h"
#include "iterator/cursor.h"
#include "sst/columns.h"

namespace tidemark::internal {

inline constexpr size_t kMaxBlockRows = 65536;

class DataBlock {
 public:
  enum NumberColumn : uint8_t { kEpoch, kTime, kIsDelete, kNumberColumns };
  enum StringColumn : uint8_t { kKey, kValue, kStringColumns };
  using Table = ColumnTable<kNumberColumns, kStringColumns>;
  using Builder = ColumnTableBuilder<kNumberColumns, kStringColumns>;

  static constexpr size_t kUsualKeyBytes = 768;  // How far into a block its keys usually reach.

  // The keys of a block of about `bytes`, and the values around the row that has `share` of the
  // rows before it. Loading them together saves a cache miss, if the guess is within a few rows.
  static WantedBytes WantedFor(double share, size_t key_bytes, size_t bytes) {
    constexpr size_t kBefore = 128;  // The header, which is not counted, adds about as much.
    constexpr size_t kSize = 512;
    const size_t values = std::min(key_bytes, bytes);
    const size_t value = values + static_cast<size_t>(share * static_cast<double>(bytes - values));
    return {kUsualKeyBytes, value - std::min(value, kBefore), kSize};
  }

  DataBlock() = default;
  // `bytes` are a well-formed table. Rows count as of their stored epoch plus `epoch_offset`.
  explicit DataBlock(BlockRef bytes, Epoch epoch_offset = 0)
      : bytes_(std::move(bytes)),
        table_(bytes_.bytes()),
        epoch_offset_(epoch_offset),
        hot_rows_(bytes_.hot_rows()) {}

  size_t size() const { return table_.size(); }
  bool has_versions() const { return !table_.IsConstant(kEpoch); }
  std::string_view key(size_t i) const { return table_.String(kKey, i); }
  Epoch epoch(size_t i) const { return table_.Number(kEpoch, i) + epoch_offset_; }
  [[gnu::always_inline]] RowView row(size_t i) const {
    const bool is_delete = table_.Number(kIsDelete, i) != 0;
    const EventTime time = is_delete ? 0 : UnbiasTime(table_.Number(kTime, i));
    return {key(i),    table_.String(kValue, i),      epoch(i), time,
            is_delete, (hot_rows_ >> i % 64 & 1) != 0};
  }

  // The first row whose key is not below `wanted`.
  size_t LowerBound(std::string_view wanted) const {
    return PartitionPoint(0, size(), [&](size_t i) { return KeyLess(key(i), wanted); });
  }
  void PrefetchValue(size_t i) const { PrefetchBytes(table_.String(kValue, i).data(), 256); }
  void MarkHot(size_t i) const { bytes_.MarkHot(i); }
  void Release() { bytes_ = {}; }

 private:
  BlockRef bytes_;
  Table table_;
  Epoch epoch_offset_ = 0;
  uint64_t hot_rows_ = 0;
};

}  // namespace tidemark::internal
