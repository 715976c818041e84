#include "sst/block_walker.h"

#include <utility>

#include "base/status.h"

namespace tidemark::internal {

void BlockWalker::Start(SstReader& reader, const BlockQuery& query) {
  if (std::exchange(reader_, &reader) != &reader) held_.place = SIZE_MAX;
  query_ = query;
  if (reader.footer().prefix != query.filter_rule) query_.filter_hash.reset();
  partitions_ = WindowOf(reader.top(), reader.top_guide());
  blocks_ = {};
  resume_after_.reset();
}

void BlockWalker::StartAfter(SstReader& reader, const BlockQuery& query, Place place) {
  Start(reader, query);
  query_.filter_hash.reset();
  resume_after_ = place;
  if (query.selection.reverse) {
    partitions_.end = place.partition + 1;
  } else {
    partitions_.begin = place.partition;
  }
}

BlockWalker::Window BlockWalker::WindowOf(const Index& index, IndexGuide guide) const {
  // Going forward, the end is found by running into it, which spares short scans a search.
  const KeyRange& keys = query_.selection.keys;
  return {guide.CountEndingBefore(index, query_.stored_vnode(), keys.lower),
          query_.selection.reverse ? index.CountStartingBefore(query_.stored_vnode(), keys.upper)
                                   : index.size()};
}

void BlockWalker::Pop(Window& window) const {
  if (query_.selection.reverse) {
    --window.end;
  } else {
    ++window.begin;
  }
}

std::optional<size_t> BlockWalker::Peek(const Index& index, Window& window,
                                        BlockHandle& handle) const {
  for (; window.begin < window.end; Pop(window)) {
    const size_t i = query_.selection.reverse ? window.end - 1 : window.begin;
    if (!index.StartsBefore(i, query_.stored_vnode(), query_.selection.keys.upper)) break;
    handle = index[i];
    if (HasEpochs(handle) && (HasTimes(handle) || MayHideVersions(index, i))) return i;
  }
  window = {};
  return std::nullopt;
}

bool BlockWalker::HasEpochs(const BlockHandle& handle) const {
  const Selection& selection = query_.selection;
  if (handle.min_epoch > selection.max_epoch) return false;
  if (selection.after_epoch > 0 && handle.max_epoch <= selection.after_epoch) return false;
  return selection.all_versions || handle.newer_epoch == 0 ||
         handle.newer_epoch > selection.max_epoch;
}

// A reader of all versions would take those in the next block for the newest.
bool BlockWalker::MayHideVersions(const Index& index, size_t i) const {
  return query_.selection.all_versions &&
         (&index != &index_ || i + 1 == index.size() || index[i + 1].newer_epoch != 0);
}

bool BlockWalker::HasTimes(const BlockHandle& handle) const {
  if (handle.min_time > query_.max_time) return false;
  if (handle.max_time >= query_.min_time) return true;
  if (!query_.shielded) return false;
  const auto [first, last] = *query_.shielded;
  return !(handle.last_vnode == query_.vnode && KeyLess(handle.last_key, first)) &&
         !(handle.first_vnode == query_.vnode && KeyLess(last, handle.first_key));
}

absl::StatusOr<bool> BlockWalker::NextPartition(Blocking blocking) {
  // If any key has the prefix, the first one in range does, and so its partition's filter knows.
  const size_t first = partitions_.begin;
  const std::optional<size_t> next = Peek(reader_->top(), partitions_, handle_);
  if (!next) return false;
  if (held_.place != *next) {
    TM_ASSIGN_OR_RETURN(held_.partition, reader_->ReadPartition(*next, blocking));
    held_.place = *next;
  }
  if (query_.filter_hash && *next == first) {
    ReadStats& stats = reader_->io().stats().read;
    Count(stats.filter_probes);
    if (!held_.partition.filter().MayContain(*query_.filter_hash)) {
      Count(stats.filter_rejections);
      partitions_ = {};
      return false;
    }
  }
  query_.filter_hash.reset();
  Pop(partitions_);
  place_.partition = *next;
  index_ = held_.partition.index();
  blocks_ = WindowOf(index_, held_.partition.guide());
  if (resume_after_ && resume_after_->partition == *next) {
    if (query_.selection.reverse) {
      blocks_.end = resume_after_->block;
    } else {
      blocks_.begin = resume_after_->block + 1;
    }
  }
  return true;
}

absl::StatusOr<bool> BlockWalker::Next(Blocking blocking) {
  while (true) {
    if (const std::optional<size_t> next = Peek(index_, blocks_, handle_)) {
      Pop(blocks_);
      place_.block = *next;
      return true;
    }
    TM_ASSIGN_OR_RETURN(const bool more, NextPartition(blocking));
    if (!more) return false;
  }
}

std::optional<BlockWalker::HeldPartition> BlockWalker::TakePartition() {
  if (held_.place == SIZE_MAX) return std::nullopt;
  const BlockHandle handle = reader_->top()[held_.place];
  const bool goes_on = query_.selection.reverse ? handle.first_vnode < query_.stored_vnode()
                                                : handle.last_vnode > query_.stored_vnode();
  if (!goes_on) return std::nullopt;
  return std::exchange(held_, {});
}

}  // namespace tidemark::internal
