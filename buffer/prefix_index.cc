#include "buffer/prefix_index.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace tidemark::internal {
namespace {

constexpr size_t kAddsBetweenCharges = 128;
constexpr size_t kAddsBetweenSweeps = 4 * kAddsBetweenCharges;

uint64_t TagOf(Vnode vnode, std::string_view prefix) {
  return static_cast<uint64_t>(HashKey(vnode, prefix)) | 1;
}

}  // namespace

PrefixIndex::Group& PrefixIndex::Shard::SlotFor(uint64_t tag) {
  size_t at = HomeOf(tag);
  while (slots[at].tag != tag && slots[at].tag != 0) at = (at + 1) & (slots.size() - 1);
  return slots[at];
}

PrefixIndex::Shard PrefixIndex::NewShard(size_t slots) const {
  const Group free{0, HeapVector<Entry>(HeapAllocator<Entry>{&heap_})};
  return {HeapVector<Group>(slots, free, HeapAllocator<Group>{&heap_})};
}

void PrefixIndex::Rebuild(Shard& shard, size_t slots) const {
  Shard rebuilt = NewShard(slots);
  for (Group& group : shard.slots) {
    if (group.tag != 0) rebuilt.SlotFor(group.tag) = std::move(group);
  }
  shard.slots.swap(rebuilt.slots);
}

void PrefixIndex::Add(const BufferedRow* row, Generation generation) {
  const std::string_view key = row->key();
  const std::string_view prefix = rule_.Of(key);
  if (prefix.empty()) return;
  if (queued_ - taken_ == kQueued) TakeFromQueue();
  const uint64_t tag = TagOf(RealVnode(row->vnode), prefix);
  queue_[queued_++ % kQueued] = {tag, {KeyHead(key.substr(prefix.size())), row, generation}};
  const Shard& shard = ShardOf(tag);
  PrefetchBytes(reinterpret_cast<const char*>(&shard.slots[shard.HomeOf(tag)]), 3 * 64);
  if (queued_ - taken_ <= kQueued / 2) return;
  const uint64_t halfway = queue_[(queued_ - 1 - kQueued / 2) % kQueued].tag;
  const std::span<const Entry> entries = ShardOf(halfway).SlotFor(halfway).entries;
  if (!entries.empty()) PrefetchBytes(reinterpret_cast<const char*>(&entries.back()), 2 * 64);
}

void PrefixIndex::TakeFromQueue() {
  const auto [tag, added] = queue_[taken_++ % kQueued];
  const BufferedRow* const row = added.row;
  const Generation generation = added.generation;
  if (generation < oldest_) return;
  Shard& shard = ShardOf(tag);
  if (4 * shard.groups >= 3 * shard.slots.size()) Rebuild(shard, 2 * shard.slots.size());
  Group& group = shard.SlotFor(tag);
  if (std::exchange(group.tag, tag) == 0) ++shard.groups;
  const bool is_marker = IsMarkerVnode(row->vnode);
  if (group.complete_from > generation && group.entries.empty() && !is_marker) return;
  Prune(group);
  if (is_marker) {
    std::erase_if(group.entries, [&](const Entry& entry) {
      return RealVnode(entry.row->vnode) == RealVnode(row->vnode) &&
             entry.row->key().starts_with(row->key());
    });
  }
  shard.capacity -= group.entries.capacity();
  if (group.entries.size() < kMaxRows) {
    Insert(added, group.entries);
  } else {
    group = {tag, HeapVector<Entry>(group.entries.get_allocator()), generation + 1};
  }
  shard.capacity += group.entries.capacity();
  if (++added_ % kAddsBetweenCharges != 0) return;
  if (unswept_ > 0 && added_ % kAddsBetweenSweeps == 0) SweepNextShard();
  Charge();
}

void PrefixIndex::Insert(const Entry& entry, HeapVector<Entry>& entries) {
  const auto order = [&](const Entry& other) {
    if (other.head != entry.head) return other.head < entry.head ? -1 : 1;
    const int by_key = CompareKeys(other.row->key(), entry.row->key());
    return by_key != 0 ? by_key : other.row->vnode - entry.row->vnode;
  };
  constexpr size_t kFirstCapacity = 4;
  entries.reserve(kFirstCapacity);
  if (entries.empty() || order(entries.back()) < 0) {
    entries.push_back(entry);
    return;
  }
  const auto at =
      std::ranges::partition_point(entries, [&](const Entry& other) { return order(other) < 0; });
  if (at != entries.end() && order(*at) == 0) {
    *at = entry;
  } else {
    entries.insert(at, entry);
  }
}

std::optional<std::span<const PrefixIndex::Entry>> PrefixIndex::Find(Vnode vnode,
                                                                     std::string_view prefix) {
  const uint64_t tag = TagOf(vnode, prefix);
  for (size_t i = taken_; i < queued_; ++i) {
    while (queue_[i % kQueued].tag == tag && taken_ <= i) TakeFromQueue();
  }
  Group& group = ShardOf(tag).SlotFor(tag);
  PrefetchBytes(reinterpret_cast<const char*>(group.entries.data()),
                group.entries.size() * sizeof(Entry));
  Prune(group);
  const auto is_its_marker = [&](const Entry& entry) {
    return entry.row->vnode == MarkerVnode(vnode) && KeyEqual(entry.row->key(), prefix);
  };
  if (group.complete_from > oldest_ && std::ranges::none_of(group.entries, is_its_marker))
    return std::nullopt;
  return group.entries;
}

void PrefixIndex::Prune(Group& group) const {
  if (std::exchange(group.oldest, oldest_) == oldest_) return;
  std::erase_if(group.entries, [&](const Entry& entry) { return entry.generation < oldest_; });
}

void PrefixIndex::ShrinkFor(size_t rows) {
  const bool is_urgent = added_ > 4 * rows;
  if (added_ <= 2 * rows) return;
  if (unswept_ == 0 || is_urgent) unswept_ = kShards;

  left_by_sweep_ = rows;
  while (is_urgent && unswept_ > 0) SweepNextShard();
  Charge();
}

void PrefixIndex::SweepNextShard() {
  Shard& shard = shards_[--unswept_];
  if (unswept_ == 0) added_ = left_by_sweep_;
  shard.groups = shard.capacity = 0;
  for (size_t i = 0; i < shard.slots.size(); ++i) {
    const Group& ahead = shard.slots[(i + kQueued) & (shard.slots.size() - 1)];
    PrefetchBytes(reinterpret_cast<const char*>(ahead.entries.data()),
                  ahead.entries.size() * sizeof(Entry));
    Group& group = shard.slots[i];
    Prune(group);
    if (group.entries.capacity() > 4 * group.entries.size()) group.entries.shrink_to_fit();
    shard.capacity += group.entries.capacity();
    if (group.entries.empty() && group.complete_from <= oldest_) group.tag = 0;
    if (group.tag != 0) ++shard.groups;
  }
  Rebuild(shard, std::max(kFewestSlots, std::bit_ceil(shard.groups * 3 / 2 + 1)));
}

void PrefixIndex::Charge() {
  constexpr size_t kAllocationBytes = 32;
  size_t bytes = sizeof(PrefixIndex);
  for (const Shard& shard : shards_) {
    bytes += shard.slots.size() * sizeof(Group) + shard.groups * kAllocationBytes +
             shard.capacity * sizeof(Entry);
  }
  charge_.Set(bytes);
}

}  // namespace tidemark::internal
