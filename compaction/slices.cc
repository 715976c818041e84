#include "compaction/slices.h"

#include <algorithm>

namespace tidemark::internal {

std::vector<VnodeSet> CutSlices(const std::map<Vnode, uint64_t>& bytes, size_t threads,
                                const Tuning& tuning) {
  uint64_t total = 0;
  for (const auto& [vnode, size] : bytes) total += size;
  // With some room below the limit, since a slice ends only where a vnode does.
  const uint64_t needed = (total + total / 8) / tuning.slice_bytes + 1;
  const uint64_t count =
      needed > threads ? (needed + threads - 1) / threads * threads
                       : std::clamp<uint64_t>(total / tuning.parallel_flush_bytes, needed, threads);
  const uint64_t each = total / count + 1;

  std::vector<VnodeSet> slices;
  uint64_t before = 0;
  uint64_t in_slice = 0;
  uint64_t share = 0;
  for (const auto& [vnode, size] : bytes) {
    const uint64_t middle_share = (before + size / 2) / each;
    if (slices.empty() || middle_share != share || in_slice + size > tuning.slice_bytes) {
      slices.emplace_back();
      in_slice = 0;
      share = middle_share;
    }
    slices.back().Add(vnode, vnode + 1U);
    before += size;
    in_slice += size;
  }
  return slices;
}

}  // namespace tidemark::internal
