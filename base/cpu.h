// Which vector instructions this processor has. Each use has a portable path beside it.
#pragma once

#include <cstdint>

namespace tidemark::internal {

enum class Instructions : uint8_t { kPortable, kAvx2 };

inline Instructions BestInstructions() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return Instructions::kAvx2;
#endif
  return Instructions::kPortable;
}

}  // namespace tidemark::internal
