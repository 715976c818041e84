// The filter and the index of some consecutive data blocks, cached and evicted together.
//
//   u32 lines | the filter: lines × 32 bytes | the index: a column table
#pragma once

#include <utility>

#include "base/prefetch.h"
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
  Index index() const { return Index(IndexBytes()); }
  // Starts to load what a lookup reads first: its line of the filter, and the index's header with
  // the vnodes after it.
  void Prefetch(KeyHash hash) const {
    filter().Prefetch(hash);
    PrefetchBytes(IndexBytes().data(), 320);
  }

 private:
  static constexpr size_t kHeaderBytes = sizeof(uint32_t);

  std::string_view IndexBytes() const {
    return bytes_.bytes().substr(kHeaderBytes + FilterBytes(bytes_.bytes()));
  }
  static size_t FilterBytes(std::string_view bytes) {
    return LoadFixed<uint32_t>(bytes.data()) * Filter::kLineBytes;
  }

  BlockRef bytes_;
};

}  // namespace tidemark::internal
