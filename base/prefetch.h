#pragma once

#include <cstddef>

namespace tidemark::internal {

// Starts to load these bytes into the processor's cache, all at once. They need not be readable.
[[gnu::always_inline]] inline void PrefetchBytes(const char* bytes, size_t size) {
  constexpr size_t kLineBytes = 64;
  for (size_t at = 0; at < size; at += kLineBytes) __builtin_prefetch(bytes + at);
}

}  // namespace tidemark::internal
