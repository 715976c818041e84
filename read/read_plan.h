// What a scan or a merge is going to read. Its cursors and its prefetching both work from this, so
// they agree on which blocks are needed.
#pragma once

#include <optional>
#include <span>

#include "read/table_view.h"
#include "sst/block_walker.h"
#include "tidemark/reader.h"

namespace tidemark::internal {

// Borrows all that it points to.
struct ReadPlan {
  std::span<const VnodeSet::Interval> vnodes;
  Selection selection = {};
  const VnodeWatermarks* watermarks = nullptr;
  EventTime since = kMinTime;
  // The files that a row with an old time might hide something in. If they are not known, or such
  // rows are wanted, null: then nothing is passed over for its time.
  const FileSet* beneath = nullptr;
  std::string_view filter_prefix = {};  // If not empty, all keys have it.
  std::optional<uint64_t> limit = {};
  Warmup warmup = Warmup::kDecoded;
  CacheUse cache_use = CacheUse::kFill;
  PrefixRule prefix = {};  // The table's, for a filter or for markers.
  bool of_markers = false;
  bool wants_deletes = true;  // If not, files that are history at its epoch are left out.

  // If set: just the rows that these, which are later ones, have passed. Others may come too.
  const VnodeWatermarks* dead_under = nullptr;
  std::optional<RowKey> start = {};  // In this vnode, the keys below are left out.

  // The same, of the markers that may hide its rows.
  ReadPlan OfMarkers(PrefixRule rule) const;

  // The first vnode of the plan that is `vnode` or comes after it, in the plan's direction.
  std::optional<Vnode> VnodeFrom(int32_t vnode) const;
  std::optional<Vnode> VnodeAfter(Vnode vnode) const {
    return VnodeFrom(vnode + (selection.reverse ? -1 : 1));
  }
  // The same, among those that the entry has.
  std::optional<Vnode> VnodeAfter(Vnode vnode, const FileEntry& entry) const;

  // The rows of one vnode, cut to its watermark.
  BlockQuery QueryFor(Vnode vnode) const;
  // The part of that which concerns one file, if any does. `is_spill` says it is not in `beneath`.
  std::optional<BlockQuery> QueryFor(const BlockQuery& vnode_query, const FileEntry& entry,
                                     bool is_spill) const;
};

}  // namespace tidemark::internal
