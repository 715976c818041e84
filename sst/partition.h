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
  explicit Partition(BlockRef loaded) : bytes_(std::move(loaded)), data_(bytes_.bytes().data()) {
    std::memcpy(&layout_, data_, sizeof layout_);
  }
  // Lasts as long as this one does. It touches none of the bytes, not even their count.
  Partition Borrow() const { return {data_, layout_}; }

  // All borrow from the partition.
  Filter filter() const { return Filter({data_ + layout_.filter, layout_.filter_size}); }
  Index index() const { return Index({data_ + layout_.index, layout_.filter - layout_.index}); }
  IndexGuide guide() const { return IndexGuide(data_ + sizeof(Layout)); }
  void PrefetchGuide() const {
    PrefetchBytes(data_, layout_.index + Index::Table::kHeaderBytes + kLineBytes);
  }

 private:
  struct Layout {
    uint32_t index;
    uint32_t filter;
    uint32_t filter_size;
  };

  Partition(const char* data, Layout layout) : data_(data), layout_(layout) {}

  BlockRef bytes_;
  const char* data_ = nullptr;
  Layout layout_{};
};

}  // namespace tidemark::internal
