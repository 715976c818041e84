// XXH3 once more, compiled for AVX2. It includes nothing that other files could share, since the
// linker might then give them this file's instructions.
#ifdef __x86_64__

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tidemark::internal {

uint64_t HashWithAvx2(const char* bytes, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

}  // namespace tidemark::internal

#endif
