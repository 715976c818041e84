// Bytes that readers share: a decoded block, a partition, or a file block.
#pragma once

#include <atomic>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/memory_budget.h"
#include "base/prefetch.h"

namespace tidemark::internal {

// The bytes of a block that a reader expects to need: its first `head`, and `size` from `offset`.
struct WantedBytes {
  size_t head = 0;
  size_t offset = 0;
  size_t size = 0;
};

// A counted reference to a header and bytes in one allocation, which is charged to the budget for
// as long as it lives, in the cache or out of it. The bytes do not change once they are shared.
class BlockRef {
 public:
  // So many bytes past the end may be read, which lets decoders load whole words.
  static constexpr size_t kSlack = 8;

  BlockRef() = default;
  BlockRef(MemoryBudget& budget, size_t size) {
    // Charged first, so that the cache has made room.
    budget.Charge(MemoryUse::kBlocks, ChargeFor(size));
    absl::Cleanup refund = [&] { budget.Release(MemoryUse::kBlocks, ChargeFor(size)); };
    header_ =
        new (budget.heap().Allocate(sizeof(Header) + size + kSlack).release()) Header{budget, size};
    std::move(refund).Cancel();
  }
  BlockRef(const BlockRef& other) : header_(other.header_) {
    if (header_ != nullptr) header_->references.fetch_add(1, std::memory_order_relaxed);
  }
  BlockRef(BlockRef&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  BlockRef& operator=(BlockRef other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~BlockRef() {
    if (header_ != nullptr && header_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      header_->budget.Release(MemoryUse::kBlocks, charge());
      header_->budget.heap().Free(reinterpret_cast<char*>(header_));
    }
  }

  explicit operator bool() const { return header_ != nullptr; }
  std::string_view bytes() const { return {data(), header_->size}; }
  std::span<char> mutable_bytes() const { return {data(), header_->size}; }
  size_t charge() const { return ChargeFor(header_->size); }

  // Starts to load the header and these bytes, without waiting to learn whether it has so many.
  void Prefetch(const WantedBytes& wanted) const {
    PrefetchBytes(reinterpret_cast<const char*>(header_), sizeof(Header) + wanted.head);
    PrefetchBytes(data() + wanted.offset, wanted.size);
  }

  // Which rows were asked for, modulo 64: a merge keeps just those in the cache.
  void MarkHot(size_t row) const {
    const uint64_t bit = uint64_t{1} << row % 64;
    if ((hot_rows() & bit) == 0) header_->hot_rows.fetch_or(bit, std::memory_order_relaxed);
  }
  void MarkAllHot() const {
    if (hot_rows() != UINT64_MAX) header_->hot_rows.store(UINT64_MAX, std::memory_order_relaxed);
  }
  uint64_t hot_rows() const { return header_->hot_rows.load(std::memory_order_relaxed); }

 private:
  friend class BlockCache;

  struct Header {
    MemoryBudget& budget;
    const size_t size;
    std::atomic<uint64_t> hot_rows = 0;
    std::atomic<uint32_t> references = 1;
    uint8_t uses = 0;  // Guarded by the cache's shard.
  };

  // With the allocator's header, and the places in the cache's table and queue.
  static size_t ChargeFor(size_t size) { return size + 176; }
  char* data() const { return reinterpret_cast<char*>(header_ + 1); }

  Header* header_ = nullptr;
};

}  // namespace tidemark::internal
