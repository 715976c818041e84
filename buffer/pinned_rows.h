// What a scan keeps of a writer's own rows. They lie over its view, and later writes do not change
// them.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "buffer/sorted_rows.h"
#include "version/file_entry.h"

namespace tidemark::internal {

struct PinnedRows {
  struct Array {
    Vnode vnode;
    std::shared_ptr<const std::vector<RowRef>> refs;
  };

  using Spans = absl::InlinedVector<std::span<const RowRef>, 8>;

  // Each is sorted. Oldest first.
  Spans SpansOf(Vnode vnode) const {
    Spans spans;
    for (const Array& array : std::ranges::equal_range(arrays, vnode, {}, &Array::vnode))
      spans.emplace_back(*array.refs);
    if (!of_prefix.empty()) spans.emplace_back(of_prefix);
    return spans;
  }

  bool has_markers() const { return !arrays.empty() && IsMarkerVnode(arrays.back().vnode); }
  // The newest among the active rows. It hides the view, and the rows with lower ordinals.
  const BufferedRow* MarkerOf(Vnode vnode, std::string_view prefix) const {
    const BufferedRow* newest = nullptr;
    for (const Array& array :
         std::ranges::equal_range(arrays, MarkerVnode(vnode), {}, &Array::vnode)) {
      const SortedRows markers{*array.refs};
      const size_t at = markers.LowerBound(prefix);
      if (at < markers.refs.size() && KeyEqual(markers.key(at), prefix))
        newest = markers.refs[at].row;
    }
    return newest;
  }

  absl::InlinedVector<std::shared_ptr<const RowArena>, 12> arenas;
  absl::InlinedVector<Array, 4> arrays;  // The active rows: by vnode, and then oldest first.
  // Or else, for a scan under one prefix of one vnode, its rows of recent epochs too.
  absl::InlinedVector<RowRef, 24> of_prefix;
  // The view has no version above this epoch that these rows do not hide.
  Epoch none_above = kMaxEpoch;
};

}  // namespace tidemark::internal
