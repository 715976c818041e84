// A few KiB of one vnode's rows, by key and then by falling epoch.
//
//   u32 2^31 + n | the n bytes that all its keys begin with | a column table with the rest of each
//
// Where keys share little there is just the table, and a cursor lends them out with no copy. Either
// way a search reads them in place. A key's versions stay in one block unless they are very many:
// see BlockHandle.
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

  // Appends the block of these sorted rows, and starts a new one.
  static void Build(Builder& rows, ByteBuffer& out) {
    constexpr size_t kWorthSharing = 8;
    const std::string_view first = rows.FirstString(kKey);
    const size_t shared = rows.size() > 1 ? SharedBytes(first, rows.LastString(kKey)) : 0;
    if (shared < kWorthSharing) {
      rows.Finish(out);
      return;
    }
    out.AppendFixed(static_cast<uint32_t>(kShares + shared));
    out.Append(first.substr(0, shared));
    rows.Finish(out, shared);
  }
  static bool IsWellFormed(std::string_view bytes) {
    if (bytes.size() < sizeof(uint32_t)) return false;
    const size_t table = TableOffset(bytes);
    return table <= std::min(bytes.size(), sizeof(uint32_t) + kMaxKeyBytes) &&
           Table::IsWellFormed(bytes.substr(table), kMaxBlockRows);
  }

  DataBlock() = default;
  // `bytes` are well formed. Rows count as of their stored epoch plus `epoch_offset`.
  explicit DataBlock(BlockRef bytes, Epoch epoch_offset = 0)
      : bytes_(std::move(bytes)),
        shared_(bytes_.bytes().data() + sizeof(uint32_t),
                std::max(TableOffset(bytes_.bytes()), sizeof(uint32_t)) - sizeof(uint32_t)),
        table_(bytes_.bytes().substr(TableOffset(bytes_.bytes()))),
        epoch_offset_(epoch_offset),
        hot_rows_(bytes_.hot_rows()) {}

  size_t size() const { return table_.size(); }
  bool has_versions() const { return !table_.IsConstant(kEpoch); }
  // These bytes come before each key that key() and row() give.
  std::string_view shared() const { return shared_; }
  bool HasKeyAt(size_t i, std::string_view wanted) const {
    return wanted.starts_with(shared_) && KeyEqual(key(i), wanted.substr(shared_.size()));
  }
  // The row with its whole key, which lies in `room`.
  RowView WholeRow(size_t i, std::string& room) const {
    RowView whole = row(i);
    whole.key = room.assign(shared_).append(whole.key);
    return whole;
  }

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
    if (!shared_.empty()) {
      const int order = CompareKeys(wanted.substr(0, shared_.size()), shared_);
      if (order != 0) return order < 0 ? 0 : size();
      wanted.remove_prefix(shared_.size());
    }
    return PartitionPoint(0, size(), [&](size_t i) { return KeyLess(key(i), wanted); });
  }
  void PrefetchValue(size_t i) const { PrefetchBytes(table_.String(kValue, i).data(), 256); }
  void MarkHot(size_t i) const { bytes_.MarkHot(i); }
  void MarkAllHot() const { bytes_.MarkAllHot(); }
  void Release() { bytes_ = {}; }

 private:
  static constexpr uint32_t kShares = uint32_t{1} << 31;

  static size_t TableOffset(std::string_view bytes) {
    const auto first = LoadFixed<uint32_t>(bytes.data());
    return first < kShares ? 0 : sizeof first + (first - kShares);
  }

  BlockRef bytes_;
  std::string_view shared_;
  Table table_;
  Epoch epoch_offset_ = 0;
  uint64_t hot_rows_ = 0;
};

}  // namespace tidemark::internal
