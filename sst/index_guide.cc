#include "sst/index_guide.h"

#include <algorithm>
#include <bit>

namespace tidemark::internal {

void IndexGuide::Build(const Index& index, std::span<char> out) {
  Scale scale{};
  std::string_view prefix = index.last_key(0).substr(0, scale.prefix.size());
  for (size_t i = 1; i < index.size() && !prefix.empty(); ++i) {
    prefix = {prefix.begin(), std::ranges::mismatch(prefix, index.last_key(i)).in1};
  }
  std::ranges::copy(prefix, scale.prefix.begin());
  scale.prefix_size = static_cast<uint8_t>(prefix.size());
  scale.rows = static_cast<uint32_t>(index.size());

  const auto head = [&](size_t i) { return scale.HeadOf(index.last_vnode(i), index.last_key(i)); };
  scale.lowest = head(0);
  const uint64_t spread = head(index.size() - 1) - scale.lowest;
  scale.shift = static_cast<uint8_t>(std::bit_width(spread >> 8 * sizeof(Mark)));
  std::memcpy(out.data(), &scale, sizeof scale);
  for (size_t i = 0; i < index.size(); ++i)
    StoreFixed(&out[BytesFor(i)], scale.MarkOf(index.last_vnode(i), index.last_key(i)));
}

}  // namespace tidemark::internal
