// The memory of buffers and cached blocks: one region on huge pages, which is reused.
//
// Reads touch many such blocks at random, and on small pages each touch also misses the TLB; a
// general allocator also keeps giving pages back and faulting them in again. Neighbouring free
// chunks are joined, and free lists are kept by size. What does not fit comes from NewRawBytes.
// Thread-safe.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/mutex.h"

namespace tidemark::internal {

class BlockHeap {
 public:
  struct Deleter {
    void operator()(char* bytes) const { heap->Free(bytes); }
    BlockHeap* heap = nullptr;
  };
  using Bytes = std::unique_ptr<char[], Deleter>;

  // Reserves addresses only: a page takes memory once it is used.
  explicit BlockHeap(size_t capacity);
  BlockHeap(const BlockHeap&) = delete;
  BlockHeap& operator=(const BlockHeap&) = delete;
  ~BlockHeap();

  // Aligned to 16 bytes, and not initialised.
  Bytes Allocate(size_t size) { return AllocateUpTo(size, size); }
  // For a caller that can do with a smaller chunk, down to `least`, if there is no larger one left.
  // Sets `size` to what it gave.
  Bytes AllocateUpTo(size_t& size, size_t least);
  void Free(char* bytes);
  bool Holds(const char* bytes) const {
    return !std::less()(bytes, region_.data()) &&
           std::less()(bytes, region_.data() + region_.size());
  }

  // The first use of a huge page stalls for up to milliseconds, while the system clears it. So
  // `notify` is called, on an allocating thread, whenever another should call PreparePages. It
  // does not throw.
  void OnGrowth(std::function<void()> notify) { on_growth_ = std::move(notify); }
  // Has the system supply the next few pages. A small heap prepares none.
  void PreparePages();
  // For when others need the memory. It is slow, and the heap has small pages from then on.
  void ReturnFreePages();

 private:
  struct Chunk;
  static constexpr size_t kClasses = 384;

  Chunk* FindFree(size_t units) const TM_REQUIRES(mutex_);
  char* Carve(size_t& size, size_t least, bool& has_grown);  // Null if nothing fits.
  Chunk* After(Chunk* chunk) const;
  void Link(Chunk* chunk) TM_REQUIRES(mutex_);
  void Unlink(Chunk* chunk) TM_REQUIRES(mutex_);

  std::span<char> mapping_;
  std::span<char> region_;
  Mutex mutex_;
  size_t touched_ TM_GUARDED_BY(mutex_) = 0;
  size_t prepared_ TM_GUARDED_BY(mutex_) = 0;
  bool has_returned_ TM_GUARDED_BY(mutex_) = false;
  size_t lead_bytes_ = 0;  // How far `prepared_` runs ahead.
  std::function<void()> on_growth_;
  std::array<Chunk*, kClasses> free_ TM_GUARDED_BY(mutex_){};
  std::array<uint64_t, kClasses / 64> nonempty_ TM_GUARDED_BY(mutex_){};
};

// For containers.
template <typename T>
struct HeapAllocator {
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;

  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  T* allocate(size_t count) {
    return reinterpret_cast<T*>(heap->Allocate(count * sizeof(T)).release());
  }
  void deallocate(T* items, size_t /*count*/) { heap->Free(reinterpret_cast<char*>(items)); }
  // NOLINTEND(readability-identifier-naming)
  bool operator==(const HeapAllocator&) const = default;

  BlockHeap* heap = nullptr;
};

template <typename T>
using HeapVector = std::vector<T, HeapAllocator<T>>;

}  // namespace tidemark::internal
