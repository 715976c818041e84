#pragma once

#include <cstddef>

namespace tidemark::internal {

inline constexpr size_t kLineBytes = 64;

// Starts to load what is at this address into the processor's cache. It need not be readable.
template <typename T>
[[gnu::always_inline]] inline void PrefetchLine(const T* address) {
  __builtin_prefetch(address);
  asm volatile("");  // GCC drops calls to a function that does nothing but prefetch.
}

// The same for these bytes, all at once.
[[gnu::always_inline]] inline void PrefetchBytes(const char* bytes, size_t size) {
  for (size_t at = 0; at < size; at += kLineBytes) PrefetchLine(bytes + at);
}

// For bytes that will be written: it also takes their lines from the other cores' caches.
[[gnu::always_inline]] inline void PrefetchToWrite(const char* bytes, size_t size) {
  for (size_t at = 0; at < size; at += kLineBytes) {
#ifdef __x86_64__
    asm volatile("prefetchw (%0)" : : "r"(bytes + at));  // Where it is unknown, it does nothing.
#else
    __builtin_prefetch(bytes + at, 1);
#endif
  }
}

}  // namespace tidemark::internal
