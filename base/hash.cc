#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tidemark/types.h"

namespace tidemark {

uint64_t internal::Hash(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Vnode VnodeOf(std::string_view partition_key, uint32_t vnode_count) {
  if (vnode_count == 0) return 0;
  return static_cast<Vnode>(internal::Hash(partition_key) % vnode_count);
}

}  // namespace tidemark
