// Finds, from a file's index, the data blocks that may hold rows that a reader wants.
#pragma once

#include <optional>

#include "sst/sst_reader.h"

namespace tidemark::internal {

// Borrows its keys. Epochs are as the file stores them.
struct BlockQuery {
  Vnode vnode = 0;
  Selection selection = {};
  // Blocks whose puts are all older than this are passed over,
  EventTime min_time = kMinTime;
  // unless they reach into these keys, where they may hide rows of older files. Both are inclusive.
  std::optional<std::pair<std::string_view, std::string_view>> shielded = {};
  // If given, all wanted keys have this hash, or a prefix that does.
  std::optional<KeyHash> filter_hash = {};
  PrefixRule filter_rule = {};    // A file that was written under another cannot tell.
  bool of_markers = false;        // In place of the vnode's rows.
  uint64_t min_rank = 0;          // Older sources are left out.
  EventTime max_time = kMaxTime;  // Blocks whose puts are all later than this are passed over.

  Vnode stored_vnode() const { return of_markers ? MarkerVnode(vnode) : vnode; }
};

// For one thread at a time. A call that gives WouldBlock can be repeated.
class BlockWalker {
 public:
  struct Place {
    size_t partition = 0;
    size_t block = 0;
  };
  struct HeldPartition {
    size_t place = SIZE_MAX;
    Partition partition;
  };

  // `reader` is open, and outlives the walk.
  void Start(SstReader& reader, const BlockQuery& query);
  // Goes on after `place`, which a walk with the same query has given.
  void StartAfter(SstReader& reader, const BlockQuery& query, Place place);
  // Moves to the next block in the query's direction. False at the end.
  absl::StatusOr<bool> Next(Blocking blocking);
  // After a walk: the partition that it ended in, if that goes on into the vnodes to come.
  std::optional<HeldPartition> TakePartition();
  // After Start: one that was taken from a walk of the same file, and so need not be read.
  void Adopt(HeldPartition held) { held_ = std::move(held); }

  const BlockHandle& handle() const { return handle_; }  // Lasts until the next move.
  Place place() const { return place_; }
  const BlockQuery& query() const { return query_; }

 private:
  // The parts [begin, end) of an index that are still to be looked at.
  struct Window {
    size_t begin = 0;
    size_t end = 0;
  };

  Window WindowOf(const Index& index, IndexGuide guide) const;
  // Narrows the window until its next part is wanted, and returns that part's place.
  std::optional<size_t> Peek(const Index& index, Window& window, BlockHandle& handle) const;
  void Pop(Window& window) const;
  bool HasEpochs(const BlockHandle& handle) const;
  bool HasTimes(const BlockHandle& handle) const;
  bool MayHideVersions(const Index& index, size_t i) const;
  absl::StatusOr<bool> NextPartition(Blocking blocking);

  SstReader* reader_ = nullptr;
  BlockQuery query_;
  Window partitions_;
  Window blocks_;
  std::optional<Place> resume_after_;
  HeldPartition held_;
  Index index_;
  Place place_;
  BlockHandle handle_;
};

}  // namespace tidemark::internal
