// The two levels of a file's index. The top has a row for each partition, and a partition has one
// for each data block. Both give bounds, so that dead or irrelevant parts are passed over unread.
#pragma once

#include "cache/cached_file.h"
#include "sst/columns.h"
#include "version/file_entry.h"

namespace tidemark::internal {

// A data block or a partition. Its keys are borrowed.
struct BlockHandle {
  Extent extent = {};
  uint64_t rows = 0;
  Vnode first_vnode = 0;  // A data block has just one.
  Vnode last_vnode = 0;
  // Long keys are shortened, to bounds that still lie between the part and its neighbours.
  std::string_view first_key = {};
  std::string_view last_key = {};
  Epoch min_epoch = kMaxEpoch;
  Epoch max_epoch = 0;
  EventTime min_time = kMaxTime;  // Of the puts.
  EventTime max_time = kMinTime;
  // Not 0 in a data block that holds only further versions of the key that the block before ends
  // with: the epoch of that block's last row. A reader at or above it has no use for this block.
  Epoch newer_epoch = 0;

  // Takes in the rows and the bounds on epochs and times.
  void Include(const BlockHandle& part) {
    rows += part.rows;
    min_epoch = std::min(min_epoch, part.min_epoch);
    max_epoch = std::max(max_epoch, part.max_epoch);
    min_time = std::min(min_time, part.min_time);
    max_time = std::max(max_time, part.max_time);
  }
};

// Borrows its bytes.
class Index {
 public:
  enum NumberColumn : uint8_t {
    kLastVnode,
    kFirstVnode,
    kOffset,
    kSize,
    kRows,
    kMinEpoch,
    kMaxEpoch,
    kMinTime,
    kMaxTime,
    kNewerEpoch,
    kNumberColumns
  };
  enum StringColumn : uint8_t { kLastKey, kFirstKey, kStringColumns };
  using Table = ColumnTable<kNumberColumns, kStringColumns>;
  using Builder = ColumnTableBuilder<kNumberColumns, kStringColumns>;

  static void Add(const BlockHandle& handle, Builder& builder) {
    builder.Add({handle.last_vnode, handle.first_vnode, handle.extent.offset, handle.extent.size,
                 handle.rows, handle.min_epoch, handle.max_epoch, BiasTime(handle.min_time),
                 BiasTime(handle.max_time), handle.newer_epoch},
                {handle.last_key, handle.first_key});
  }

  Index() = default;
  explicit Index(std::string_view well_formed) : table_(well_formed) {}

  size_t size() const { return table_.size(); }
  Extent extent(size_t i) const { return {table_.Number(kOffset, i), table_.Number(kSize, i)}; }
  Vnode last_vnode(size_t i) const { return static_cast<Vnode>(table_.Number(kLastVnode, i)); }
  std::string_view last_key(size_t i) const { return table_.String(kLastKey, i); }
  BlockHandle operator[](size_t i) const {
    return {extent(i),
            table_.Number(kRows, i),
            static_cast<Vnode>(table_.Number(kFirstVnode, i)),
            last_vnode(i),
            table_.String(kFirstKey, i),
            last_key(i),
            table_.Number(kMinEpoch, i),
            table_.Number(kMaxEpoch, i),
            UnbiasTime(table_.Number(kMinTime, i)),
            UnbiasTime(table_.Number(kMaxTime, i)),
            table_.Number(kNewerEpoch, i)};
  }

  bool EndsBefore(size_t i, Vnode vnode, std::string_view key) const {
    return last_vnode(i) == vnode ? KeyLess(last_key(i), key) : last_vnode(i) < vnode;
  }
  size_t CountEndingBefore(Vnode vnode, std::string_view key) const {
    return PartitionPoint(0, size(), [&](size_t i) { return EndsBefore(i, vnode, key); });
  }
  // Whether part `i` starts before (vnode, upper). No `upper` stands for the end of the vnode.
  bool StartsBefore(size_t i, Vnode vnode, const std::optional<std::string_view>& upper) const {
    const uint64_t first = table_.Number(kFirstVnode, i);
    return first == vnode ? !upper || KeyLess(table_.String(kFirstKey, i), *upper) : first < vnode;
  }
  size_t CountStartingBefore(Vnode vnode, const std::optional<std::string_view>& upper) const {
    return PartitionPoint(0, size(), [&](size_t i) { return StartsBefore(i, vnode, upper); });
  }

 private:
  Table table_;
};

}  // namespace tidemark::internal
