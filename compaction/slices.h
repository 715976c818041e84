#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/tuning.h"
#include "version/file_entry.h"

namespace tidemark::internal {

// The raw bytes of each vnode, and at least 1 for any that may have a row.
class VnodeBytes {
 public:
  void Add(Vnode vnode, uint64_t bytes) {
    if (vnode >= bytes_.size()) bytes_.resize(vnode + size_t{1});
    bytes_[vnode] += std::max<uint64_t>(bytes, 1);
  }
  void Add(const FileEntry& entry);
  std::span<const uint64_t> all() const { return bytes_; }

 private:
  PagedVector<uint64_t> bytes_;
};

// Splits those vnodes into ranges that can be written side by side: of about
// equal size, enough for `threads` if each is worth one, and none above tuning.slice_bytes unless
// it is a single vnode.
std::vector<VnodeSet> CutSlices(const VnodeBytes& bytes, size_t threads, const Tuning& tuning);

}  // namespace tidemark::internal
