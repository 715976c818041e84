// The filter and the index of some consecutive data blocks, cached and evicted together.
//
//   u32 lines | the filter: lines × 32 bytes | the index: a column table
#pragma once

#include <utility>

#include "cache/block.h"
#include "sst/filter.h"
#include "sst/index.h"

namespace tidemark::internal {

class Partition {
 public:
  static void Build(std::span<const KeyHash> hashes, Index::Builder& index, ByteBuffer& out) {
    out.AppendFixed(static_cast<uint32_t>(Filter::LinesFor(hashes.size())));
    Filter::Build(hashes, out);
    index.Finish(out);
  }

  static bool IsWellFormed(std::string_view bytes) {
    if (bytes.size() < kHeaderBytes) return false;
    const size_t filter_bytes = FilterBytes(bytes);
    return filter_bytes > 0 && filter_bytes <= bytes.size() - kHeaderBytes &&
           Index::Table::IsWellFormed(bytes.substr(kHeaderBytes + filter_bytes), bytes.size());
  }

  Partition() = default;
  explicit Partition(BlockRef well_formed) : bytes_(std::move(well_formed)) {}

  // Both borrow from the partition.
  Filter filter() const {
    return Filter({bytes_.bytes().data() + kHeaderBytes, FilterBytes(bytes_.bytes())});
  }
  Index index() const {
    const std::string_view table =
        bytes_.bytes().substr(kHeaderBytes + FilterBytes(bytes_.bytes()));
    // The search begins with the vnodes, which follow the header. Their lines can come together.
    for (size_t at = 64; at < 320; at += 64) __builtin_prefetch(table.data() + at);
    return Index(table);
  }

 private:
  static constexpr size_t kHeaderBytes = sizeof(uint32_t);

  static size_t FilterBytes(std::string_view bytes) {
    return LoadFixed<uint32_t>(bytes.data()) * Filter::kLineBytes;
  }

  BlockRef bytes_;
};

}  // namespace tidemark::internal
