// XXH3 once more, compiled for AVX2. It includes nothing that other files could share, since the
// linker might then give them this file's instructions.
#ifdef __x86_64__

#include <immintrin.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tidemark::internal {

uint64_t HashWithAvx2(const char* bytes, size_t size, uint64_t seed) {
  const uint64_t hash = XXH3_64bits_withSeed(bytes, size, seed);
  // GCC leaves this out under xxHash's `#pragma GCC optimize`. Without it, each later switch
  // between SSE and AVX code on this thread, the host's too, costs Intel processors hundreds of
  // cycles.
  _mm256_zeroupper();
  return hash;
}

}  // namespace tidemark::internal

#endif
