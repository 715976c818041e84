#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tidemark/types.h"

namespace tidemark {
namespace internal {

uint64_t HashWithAvx2(const char* bytes, size_t size, uint64_t seed);

uint64_t HashWith([[maybe_unused]] Instructions instructions, std::string_view bytes,
                  uint64_t seed) {
#ifdef __x86_64__
  if (instructions == Instructions::kAvx2) return HashWithAvx2(bytes.data(), bytes.size(), seed);
#endif
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

uint64_t Hash(std::string_view bytes, uint64_t seed) {
  // Up to this size XXH3 uses no vectors.
  if (bytes.size() <= XXH3_MIDSIZE_MAX)
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
  return HashWith(BestInstructions(), bytes, seed);
}

}  // namespace internal

Vnode VnodeOf(std::string_view partition_key, uint32_t vnode_count) {
  if (vnode_count == 0) return 0;
  return static_cast<Vnode>(internal::Hash(partition_key) % vnode_count);
}

}  // namespace tidemark
