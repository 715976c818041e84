#include "base/block_heap.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <new>
#include <utility>

#include "base/raw_bytes.h"
#include "base/shares.h"

namespace tidemark::internal {
namespace {

constexpr size_t kUnitBytes = 64;
constexpr size_t kChunkHeaderBytes = 16;
constexpr size_t kHugePageBytes = 2 * kMiB;
constexpr size_t kMaxRegionBytes = size_t{128} << 30;  // Sizes in units fit 32 bits.
constexpr size_t kExactUnits = 128;
constexpr size_t kMaxLeadPages = 2;

// Small sizes have a class each. Above them, there are 8 classes for each power of two.
size_t ClassOf(size_t units) {
  if (units < kExactUnits) return units;
  const size_t bits = std::bit_width(units);
  return kExactUnits + 8 * (bits - 8) + (units >> (bits - 4) & 7);
}

size_t UnitsFor(size_t bytes) { return (bytes + kChunkHeaderBytes + kUnitBytes - 1) / kUnitBytes; }

}  // namespace

// Chunks lie end to end. In one that is in use, the caller's bytes begin at `next`.
struct BlockHeap::Chunk {
  uint32_t units;
  uint32_t units_before;  // Of the chunk that ends here; 0 for the first.
  bool is_free = false;
  alignas(kChunkHeaderBytes) Chunk* next = nullptr;
  Chunk* previous = nullptr;

  char* bytes() { return reinterpret_cast<char*>(this); }
};

BlockHeap::BlockHeap(size_t capacity) {
  capacity = std::min(capacity, kMaxRegionBytes) / kHugePageBytes * kHugePageBytes;
  if (capacity == 0) return;
  const size_t size = capacity + kHugePageBytes;
  auto* const start = static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  if (start == MAP_FAILED) return;
  mapping_ = {start, size};
  region_ = mapping_.subspan(-reinterpret_cast<uintptr_t>(start) % kHugePageBytes, capacity);
  // Not the first page, so that a store which holds little takes little. It is only advice.
  madvise(region_.data() + kHugePageBytes, capacity - kHugePageBytes, MADV_HUGEPAGE);
  lead_bytes_ = std::min(capacity / 32 / kHugePageBytes, kMaxLeadPages) * kHugePageBytes;
  Link(new (region_.data()) Chunk{static_cast<uint32_t>(capacity / kUnitBytes), 0});
}

BlockHeap::~BlockHeap() {
  if (mapping_.empty()) return;
  ASAN_UNPOISON_MEMORY_REGION(region_.data(), region_.size());
  munmap(mapping_.data(), mapping_.size());
}

BlockHeap::Chunk* BlockHeap::After(Chunk* chunk) const {
  char* const end = chunk->bytes() + chunk->units * kUnitBytes;
  return end == region_.data() + region_.size() ? nullptr
                                                : std::launder(reinterpret_cast<Chunk*>(end));
}

void BlockHeap::Link(Chunk* chunk) {
  const size_t index = ClassOf(chunk->units);
  chunk->is_free = true;
  chunk->previous = nullptr;
  chunk->next = std::exchange(free_[index], chunk);
  if (chunk->next != nullptr) chunk->next->previous = chunk;
  nonempty_[index / 64] |= uint64_t{1} << index % 64;
}

void BlockHeap::Unlink(Chunk* chunk) {
  const size_t index = ClassOf(chunk->units);
  chunk->is_free = false;
  (chunk->previous != nullptr ? chunk->previous->next : free_[index]) = chunk->next;
  if (chunk->next != nullptr) chunk->next->previous = chunk->previous;
  if (free_[index] == nullptr) nonempty_[index / 64] &= ~(uint64_t{1} << index % 64);
}

BlockHeap::Chunk* BlockHeap::FindFree(size_t units) const {
  size_t index = ClassOf(units);
  if (free_[index] != nullptr && free_[index]->units >= units) return free_[index];
  for (++index; index < kClasses; index = (index | 63) + 1) {
    const uint64_t larger = nonempty_[index / 64] >> index % 64;
    if (larger != 0) return free_[index + static_cast<size_t>(std::countr_zero(larger))];
  }
  return nullptr;
}

BlockHeap::Bytes BlockHeap::AllocateUpTo(size_t& size, size_t least) {
  bool has_grown = false;
  char* const bytes = Carve(size, least, has_grown);
  if (has_grown && lead_bytes_ > 0 && on_growth_) on_growth_();
  return {bytes != nullptr ? bytes : NewRawBytes(size, kWorthReturningBytes).release(), {this}};
}

char* BlockHeap::Carve(size_t& size, size_t least, bool& has_grown) {
  const MutexLock lock(mutex_);
  Chunk* chunk = size < region_.size() ? FindFree(UnitsFor(size)) : nullptr;
  // Gaps are filled before the region's untouched end, which would take more memory.
  const bool is_fresh = chunk == nullptr || chunk->bytes() + size > region_.data() + touched_;
  if (is_fresh && least < std::min(size, region_.size())) chunk = FindFree(UnitsFor(least));
  if (chunk == nullptr) return nullptr;
  Unlink(chunk);
  const size_t page_before = touched_ / kHugePageBytes;
  size = std::min(size, chunk->units * kUnitBytes - kChunkHeaderBytes);
  if (const auto units = static_cast<uint32_t>(UnitsFor(size)); units < chunk->units) {
    char* const end = chunk->bytes() + units * kUnitBytes;
    ASAN_UNPOISON_MEMORY_REGION(end, sizeof(Chunk));
    auto* const rest = new (end) Chunk{chunk->units - units, units};
    chunk->units = units;
    touched_ = std::max(touched_, static_cast<size_t>(end - region_.data()));
    if (Chunk* after = After(rest)) after->units_before = rest->units;
    Link(rest);
  }
  ASAN_POISON_MEMORY_REGION(chunk->bytes() + kChunkHeaderBytes,
                            chunk->units * kUnitBytes - kChunkHeaderBytes);
  ASAN_UNPOISON_MEMORY_REGION(chunk->bytes() + kChunkHeaderBytes, size);
  has_grown = touched_ / kHugePageBytes > page_before;
  return chunk->bytes() + kChunkHeaderBytes;
}

void BlockHeap::PreparePages() {
  const MutexLock lock(mutex_);
  const size_t next_page = (touched_ / kHugePageBytes + 1) * kHugePageBytes;
  const size_t begin = std::max(prepared_, next_page);
  const size_t end = std::min(next_page + lead_bytes_, region_.size());
  if (begin >= end) return;
  prepared_ = end;
  const MutexUnlock unlock(mutex_);
#ifdef MADV_POPULATE_WRITE
  // It changes no byte, so the pages may be in use by now. Linux has it from 5.14.
  madvise(region_.data() + begin, end - begin, MADV_POPULATE_WRITE);
#endif
}

void BlockHeap::ReturnFreePages() {
  const auto page = static_cast<size_t>(getpagesize());
  const MutexLock lock(mutex_);
  for (size_t index = ClassOf(UnitsFor(kWorthReturningBytes)); index < kClasses; ++index) {
    for (Chunk* chunk = free_[index]; chunk != nullptr; chunk = chunk->next) {
      const auto at = static_cast<size_t>(chunk->bytes() - region_.data());
      const size_t begin = (at + sizeof(Chunk) + page - 1) / page * page;
      const size_t end = std::min(at + chunk->units * kUnitBytes, touched_) / page * page;
      if (begin >= end) continue;
      // Or the system would fill the gap again, to make a huge page.
      if (!std::exchange(has_returned_, true))
        madvise(region_.data(), region_.size(), MADV_NOHUGEPAGE);
      madvise(region_.data() + begin, end - begin, MADV_DONTNEED);
    }
  }
}

void BlockHeap::Free(char* bytes) {
  if (!Holds(bytes)) {
    RawBytesDeleter()(bytes);
    return;
  }
  Chunk* chunk = std::launder(reinterpret_cast<Chunk*>(bytes - kChunkHeaderBytes));
  const MutexLock lock(mutex_);
  ASAN_POISON_MEMORY_REGION(chunk, chunk->units * kUnitBytes);
  ASAN_UNPOISON_MEMORY_REGION(chunk, sizeof(Chunk));
  if (Chunk* after = After(chunk); after != nullptr && after->is_free) {
    Unlink(after);
    chunk->units += after->units;
  }
  auto* const before =
      std::launder(reinterpret_cast<Chunk*>(chunk->bytes() - chunk->units_before * kUnitBytes));
  if (before->is_free) {
    Unlink(before);
    before->units += chunk->units;
    chunk = before;
  }
  if (Chunk* after = After(chunk)) after->units_before = chunk->units;
  Link(chunk);
}

}  // namespace tidemark::internal
