#include "compaction/slices.h"

#include <algorithm>

namespace tidemark::internal {

void VnodeBytes::Add(const FileEntry& entry) {
  auto usage = entry.file->vnodes.begin();
  for (const Vnode vnode : entry.vnodes) {
    while (usage != entry.file->vnodes.end() && usage->vnode < vnode) ++usage;
    Add(vnode, usage != entry.file->vnodes.end() && usage->vnode == vnode ? usage->raw_bytes : 0);
  }
}

std::vector<VnodeSet> CutSlices(const VnodeBytes& bytes, size_t threads, const Tuning& tuning) {
  uint64_t total = 0;
  for (const uint64_t size : bytes.all()) total += size;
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
  for (uint32_t vnode = 0; vnode < bytes.all().size(); ++vnode) {
    const uint64_t size = bytes.all()[vnode];
    if (size == 0) continue;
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
