#pragma once

#include <span>
#include <vector>

#include "buffer/row_arena.h"

namespace tidemark::internal {

// Sorts one vnode's rows, given oldest first, by key, and keeps only the newest of each key.
// Returns how many that leaves, at the front. It is a radix sort on the heads. `scratch` is for
// reuse.
size_t SortRows(std::span<RowRef> rows, std::vector<RowRef>& scratch);

struct VersionRef : RowRef {
  Epoch epoch;
};

// The same, but keeps all versions of a key, in the order they were given.
void SortVersions(std::span<VersionRef> rows, std::vector<VersionRef>& scratch);

}  // namespace tidemark::internal
