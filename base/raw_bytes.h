// Memory for bytes that may be many. A large piece has pages of its own, which go back to the
// system with it: the allocator would keep them, once for each thread that had such a piece.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace tidemark::internal {

inline constexpr size_t kOwnPagesBytes = size_t{192} << 10;
inline constexpr size_t kWorthReturningBytes = size_t{32} << 10;  // Where speed matters less.

struct RawBytesDeleter {
  void operator()(char* bytes) const;
};
using RawBytes = std::unique_ptr<char[], RawBytesDeleter>;

// Aligned to 16 bytes, and not initialised. It throws as operator new does.
RawBytes NewRawBytes(size_t size, size_t own_pages_from = kOwnPagesBytes);

// For containers that are seldom large, and that outlive their thread's work if they are.
template <typename T>
struct PagedAllocator {
  using value_type = T;

  PagedAllocator() = default;
  template <typename Other>
  explicit PagedAllocator(const PagedAllocator<Other>& /*other*/) {}

  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  T* allocate(size_t count) {
    return reinterpret_cast<T*>(NewRawBytes(count * sizeof(T), kWorthReturningBytes).release());
  }
  void deallocate(T* items, size_t /*count*/) { RawBytesDeleter()(reinterpret_cast<char*>(items)); }
  // NOLINTEND(readability-identifier-naming)
  bool operator==(const PagedAllocator&) const = default;
};

template <typename T>
using PagedVector = std::vector<T, PagedAllocator<T>>;

}  // namespace tidemark::internal
