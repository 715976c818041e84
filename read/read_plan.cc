#include "read/read_plan.h"

#include <algorithm>

namespace tidemark::internal {
namespace {

// The keys of `entry` under which an older file may have a row at or after `min_time`.
std::optional<std::pair<std::string_view, std::string_view>> ShieldedKeys(const FileSet& files,
                                                                          const FileEntry& entry,
                                                                          Vnode vnode,
                                                                          EventTime min_time) {
  std::optional<std::pair<std::string_view, std::string_view>> keys;
  for (const RunIndex::Run& run : files.runs().StripOf(vnode).runs) {
    for (size_t i = RunIndex::Seek(run, entry.min_key);
         i < run.size() && !KeyLess(entry.max_key, run[i].min_key); ++i) {
      const FileEntry& other = files.entry(run[i].file);
      if (other.sequence >= entry.sequence || other.max_time < min_time) continue;
      if (!keys) keys = {run[i].min_key, run[i].max_key};
      keys = {std::min(keys->first, run[i].min_key), std::max(keys->second, run[i].max_key)};
    }
  }
  return keys;
}

}  // namespace

std::optional<Vnode> ReadPlan::VnodeFrom(int32_t vnode) const {
  if (selection.reverse) {
    const size_t end = PartitionPoint(0, vnodes.size(),
                                      [&](size_t i) { return int64_t{vnodes[i].begin} <= vnode; });
    if (end == 0) return std::nullopt;
    return static_cast<Vnode>(std::min<int64_t>(vnode, vnodes[end - 1].end - 1));
  }
  const size_t at =
      PartitionPoint(0, vnodes.size(), [&](size_t i) { return int64_t{vnodes[i].end} <= vnode; });
  if (at == vnodes.size()) return std::nullopt;
  return static_cast<Vnode>(std::max<int64_t>(vnode, vnodes[at].begin));
}

std::optional<Vnode> ReadPlan::VnodeAfter(Vnode vnode, const FileEntry& entry) const {
  std::optional<Vnode> next = VnodeAfter(vnode);
  for (; next && entry.vnodes.front() <= *next && *next <= entry.vnodes.back();
       next = VnodeAfter(*next)) {
    if (entry.vnodes.Contains(*next)) return next;
  }
  return std::nullopt;
}

ReadPlan ReadPlan::OfMarkers(PrefixRule rule) const {
  ReadPlan plan = *this;
  plan.beneath = nullptr;
  plan.prefix = rule;
  plan.of_markers = true;
  return plan;
}

BlockQuery ReadPlan::QueryFor(Vnode vnode) const {
  const Alive& alive = watermarks->AliveIn(vnode);
  BlockQuery query{vnode, selection, std::max(alive.min_time, since)};
  query.selection.keys.Intersect(alive.keys);
  if (start && start->vnode == vnode) query.selection.keys.RaiseLower(start->key);
  if (dead_under != nullptr) {
    const Alive& later = dead_under->AliveIn(vnode);
    if (later.min_time > alive.min_time) {
      query.max_time = later.min_time - 1;
    } else {
      query.selection.keys.Intersect(later.keys.upper ? KeyRange{*later.keys.upper}
                                                      : KeyRange{"", later.keys.lower});
    }
  }
  if (!filter_prefix.empty()) query.filter_hash = HashKey(vnode, filter_prefix);
  query.filter_rule = prefix;
  query.of_markers = of_markers;
  // A watermark may fall inside a marked prefix.
  if (std::string_view& lower = query.selection.keys.lower; of_markers && !prefix.Of(lower).empty())
    lower = prefix.Of(lower);
  return query;
}

std::optional<BlockQuery> ReadPlan::QueryFor(const BlockQuery& vnode_query, const FileEntry& entry,
                                             bool is_spill) const {
  if (entry.min_epoch > selection.max_epoch || entry.min_time > vnode_query.max_time ||
      entry.max_epoch <= vnode_query.selection.after_epoch ||
      (!is_spill && entry.sequence < vnode_query.min_rank) ||
      (!wants_deletes && entry.IsHistoryAt(selection.max_epoch)) ||
      (of_markers && !entry.has_markers()) || !entry.vnodes.Contains(vnode_query.vnode) ||
      vnode_query.selection.keys.empty() ||
      !vnode_query.selection.keys.Overlaps(entry.min_key, entry.max_key)) {
    return std::nullopt;
  }
  BlockQuery query = vnode_query;
  query.selection.keys.RaiseLower(entry.min_key);
  query.selection.max_epoch = std::min(selection.max_epoch, entry.max_epoch);
  if (entry.is_spill) query.selection.after_epoch = 0;
  if (beneath == nullptr || is_spill) query.min_time = kMinTime;
  if (query.min_time > kMinTime &&
      (entry.min_time < query.min_time || entry.max_time < query.min_time)) {
    query.shielded = ShieldedKeys(*beneath, entry, query.vnode, query.min_time);
    if (!query.shielded && entry.max_time < query.min_time) return std::nullopt;
  } else {
    query.min_time = kMinTime;  // Every put passes, and a block of deletes may hide older ones.
  }
  return query;
}

}  // namespace tidemark::internal
