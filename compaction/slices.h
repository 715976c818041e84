#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/tuning.h"
#include "tidemark/vnode_set.h"

namespace tidemark::internal {

// Splits vnodes, given with their raw bytes, into ranges that can be written side by side: of about
// equal size, enough for `threads` if each is worth one, and none above tuning.slice_bytes unless
// it is a single vnode.
std::vector<VnodeSet> CutSlices(const std::map<Vnode, uint64_t>& bytes, size_t threads,
                                const Tuning& tuning);

}  // namespace tidemark::internal
