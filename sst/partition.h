// The filter and the index of some consecutive data blocks, cached and evicted together.
//
//   stored:      u32 lines | the filter: lines × 32 bytes | the index: a column table
//   in memory:   where each part lies | the index's guide | the index | the filter
//
// So in memory what every lookup needs comes first, and no line of the filter straddles two of the
// processor's.
#pragma once

#include <utility>

#include "cache/block.h"
#include "sst/filter.h"
#include "sst/index_guide.h"

namespace tidemark::internal {

class Partition {
 public:
  static void Build(std::span<const KeyHash> hashes, Index::Builder& index, ByteBuffer& out);
  // The form in memory, or null if `stored` is malformed.
  static BlockRef Load(std::string_view stored, MemoryBudget& budget);
  // The guide and the index's header, in a partition of so many blocks.
  static WantedBytes WantedFor(size_t blocks) {
    return {.head = sizeof(Layout) + IndexGuide::BytesFor(blocks) + Index::Table::kHeaderBytes};
  }

  Partition() = default;
  explicit Partition(BlockRef loaded) : bytes_(std::move(loaded)) {}

  // All borrow from the partition.
  Filter filter() const {
    return Filter(bytes_.bytes().substr(layout().filter, layout().filter_size));
  }
  Index index() const { return Index(bytes_.bytes().substr(layout().index)); }
  IndexGuide guide() const { return IndexGuide(bytes_.bytes().data() + sizeof(Layout)); }

 private:
  struct Layout {
    size_t index;
    size_t filter;
    size_t filter_size;
  };

  Layout layout() const {
    Layout layout;
    std::memcpy(&layout, bytes_.bytes().data(), sizeof layout);
    return layout;
  }

  BlockRef bytes_;
};

}  // namespace tidemark::internal
