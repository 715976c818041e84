#pragma once

#include <cstddef>

namespace tidemark::internal {

// Starts to load what is at this address into the processor's cache. It need not be readable.
template <typename T>
[[gnu::always_inline]] inline void PrefetchLine(const T* address) {
  __builtin_prefetch(address);
  asm volatile("");  // GCC drops calls to a function that does nothing but prefetch.
}

// The same for these bytes, all at once.
[[gnu::always_inline]] inline void PrefetchBytes(const char* bytes, size_t size) {
  constexpr size_t kLineBytes = 64;
  for (size_t at = 0; at < size; at += kLineBytes) PrefetchLine(bytes + at);
}

}  // namespace tidemark::internal
