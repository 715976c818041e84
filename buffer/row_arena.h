// Rows in the order they were written, in blocks that never move: growth copies nothing, and a
// row's address is good for as long as the arena lives.
//
// One thread appends. Any thread may read the rows that were there when it was handed them.
#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "base/memory_budget.h"
#include "base/prefetch.h"
#include "base/prefix_rule.h"
#include "iterator/cursor.h"
#include "tidemark/types.h"

namespace tidemark::internal {

// A put, a delete or a marker, with borrowed bytes.
struct Write {
  Vnode vnode = 0;
  std::string_view key;
  std::string_view value = {};
  std::optional<EventTime> time = {};
  bool is_delete = false;
};

// Followed in memory by the key, the value, and the time if there is one.
struct BufferedRow {
  uint32_t key_size;
  uint32_t value_size;
  uint32_t ordinal;  // Its place in the arena.
  Vnode vnode;
  bool is_delete;
  bool has_time;

  static size_t SizeFor(size_t key_and_value, bool has_time) {
    return (sizeof(BufferedRow) + key_and_value + (has_time ? sizeof(EventTime) : 0) + 3) &
           ~size_t{3};
  }
  // The row that key() gave these bytes of.
  static const BufferedRow& WithKey(std::string_view key) {
    return *std::launder(reinterpret_cast<const BufferedRow*>(key.data() - sizeof(BufferedRow)));
  }

  size_t size() const { return SizeFor(size_t{key_size} + value_size, has_time); }
  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_size}; }
  std::string_view value() const { return {key().end(), value_size}; }
  EventTime time() const { return has_time ? LoadFixed<EventTime>(value().end()) : 0; }
  RowView View(Epoch epoch) const { return {key(), value(), epoch, time(), is_delete, false}; }

  // Starts to load its first bytes: by default its header, and a key and a value of usual size.
  void Prefetch(size_t bytes = 192) const {
    PrefetchBytes(reinterpret_cast<const char*>(this), bytes);
  }

  // The write has this row's shape.
  void SetValue(const Write& write) {
    char* const bytes = reinterpret_cast<char*>(this + 1) + key_size;
    CopyBytes(bytes, write.value);
    if (write.time) StoreFixed(bytes + value_size, *write.time);
  }
};

// A row and the head of its key, which settles most comparisons without a look at the row.
struct RowRef {
  uint64_t head;
  const BufferedRow* row;
};

inline int CompareRows(const RowRef& a, const RowRef& b) {
  if (a.head != b.head) return a.head < b.head ? -1 : 1;
  return CompareKeys(a.row->key(), b.row->key());
}

class RowArena {
 public:
  struct Position {
    size_t block = 0;
    size_t offset = 0;
  };

  // Blocks start small, for the sake of small epochs and idle tables, and grow to `block_bytes`.
  RowArena(MemoryBudget& budget, size_t block_bytes, MemoryUse use = MemoryUse::kWriteBuffer)
      : heap_(budget.heap()), block_bytes_(block_bytes), charge_(budget, use, sizeof(RowArena)) {}

  bool HasRoomFor(const Write& write) const {
    return !blocks_.empty() && SizeOf(write) <= blocks_.back().capacity - blocks_.back().used;
  }

  BufferedRow* Append(const Write& write) {
    const size_t size = SizeOf(write);
    if (!HasRoomFor(write)) [[unlikely]]
      AddBlock(size);
    Block& block = blocks_.back();
    char* const bytes = &block.bytes[block.used];
    block.used += size;
    // The writer's lock waits for these stores, so their lines are asked for a few rows early.
    PrefetchToWrite(bytes + kLeadBytes, std::min(size + kLineBytes, kLeadBytes));
    auto* const row = new (bytes) BufferedRow{static_cast<uint32_t>(write.key.size()),
                                              static_cast<uint32_t>(write.value.size()),
                                              rows_++,
                                              write.vnode,
                                              write.is_delete,
                                              write.time.has_value()};
    CopyBytes(bytes + sizeof(BufferedRow), write.key);
    row->SetValue(write);
    min_vnode_ = std::min(min_vnode_, write.vnode);
    max_vnode_ = std::max(max_vnode_, write.vnode);
    return row;
  }

  // Visits the rows from `position` on, and leaves that at their end.
  template <typename Visit>
  void ForEach(Position& position, Visit visit) const {
    for (size_t i = position.block; i < blocks_.size(); ++i) {
      const Block& block = blocks_[i];
      if (i + 1 < blocks_.size())
        PrefetchBytes(blocks_[i + 1].bytes.get(), std::min(blocks_[i + 1].used, 2 * kLeadBytes));
      for (size_t at = i == position.block ? position.offset : 0; at < block.used;) {
        auto* const row = std::launder(reinterpret_cast<BufferedRow*>(&block.bytes[at]));
        PrefetchBytes(reinterpret_cast<char*>(row) + 2 * kLeadBytes, 192);
        at += row->size();
        visit(row);
      }
      position = {i, block.used};
    }
  }
  template <typename Visit>
  void ForEach(Visit visit) const {
    Position start;
    ForEach(start, visit);
  }

  uint32_t rows() const { return rows_; }
  size_t bytes() const { return charge_.bytes(); }
  Vnode min_vnode() const { return min_vnode_; }
  Vnode max_vnode() const { return max_vnode_; }

 private:
  static constexpr size_t kLeadBytes = 1024;  // How far ahead lines are asked for.

  struct Block {
    BlockHeap::Bytes bytes;
    size_t capacity;
    size_t used;
  };

  static size_t SizeOf(const Write& write) {
    return BufferedRow::SizeFor(write.key.size() + write.value.size(), write.time.has_value());
  }

  [[gnu::noinline]] void AddBlock(size_t row_bytes) {
    constexpr size_t kFirstBlockBytes = 1024;
    constexpr size_t kLeastChunkBytes = 2048;
    const size_t usual = std::min(block_bytes_, std::max(kFirstBlockBytes, bytes() / 2));
    size_t capacity = 4 * row_bytes > block_bytes_ ? row_bytes : std::max(usual, row_bytes);
    // Charged first, so that the cache has made room. That may come in small chunks.
    const size_t before = bytes();
    charge_.Add(capacity);
    BlockHeap::Bytes block =
        heap_.AllocateUpTo(capacity, std::min(capacity, std::max(4 * row_bytes, kLeastChunkBytes)));
    charge_.Set(before + capacity + 3 * sizeof(Block));
    PrefetchToWrite(block.get(), std::min(capacity, kLeadBytes + 128));
    blocks_.push_back({std::move(block), capacity, 0});
  }

  BlockHeap& heap_;
  const size_t block_bytes_;
  MemoryCharge charge_;
  std::vector<Block> blocks_;
  uint32_t rows_ = 0;
  Vnode min_vnode_ = UINT16_MAX;
  Vnode max_vnode_ = 0;
};

}  // namespace tidemark::internal
