#include "buffer/prefix_index.h"

#include <algorithm>

namespace tidemark::internal {
namespace {

constexpr size_t kAddsBetweenCharges = 64;

}  // namespace

void PrefixIndex::Add(const BufferedRow* row, Generation generation) {
  const std::string_view key = row->key();
  const std::string_view prefix = rule_.Of(key);
  if (prefix.empty()) return;
  const Vnode vnode = RealVnode(row->vnode);
  const KeyHash hash = HashKey(vnode, prefix);
  Group& group = ShardOf(hash)
                     .try_emplace(hash, Group{HeapVector<Entry>(HeapAllocator<Entry>{&heap_})})
                     .first->second;
  const bool is_marker = IsMarkerVnode(row->vnode);
  if (group.complete_from > generation && group.entries.empty() && !is_marker) return;
  Prune(group);
  if (is_marker) {
    std::erase_if(group.entries, [&](const Entry& entry) {
      return RealVnode(entry.row->vnode) == vnode && entry.row->key().starts_with(prefix);
    });
  }
  capacity_ -= group.entries.capacity();
  if (group.entries.size() < kMaxRows) {
    Insert({KeyHead(key.substr(prefix.size())), row, generation}, group.entries);
  } else {
    group = {HeapVector<Entry>(group.entries.get_allocator()), generation + 1};
  }
  capacity_ += group.entries.capacity();
  if (++added_ % kAddsBetweenCharges == 0) Charge();
}

void PrefixIndex::Insert(const Entry& entry, HeapVector<Entry>& entries) {
  const auto order = [&](const Entry& other) {
    if (other.head != entry.head) return other.head < entry.head ? -1 : 1;
    const int by_key = CompareKeys(other.row->key(), entry.row->key());
    return by_key != 0 ? by_key : other.row->vnode - entry.row->vnode;
  };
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
  const KeyHash hash = HashKey(vnode, prefix);
  Shard& shard = ShardOf(hash);
  const auto it = shard.find(hash);
  if (it == shard.end()) return std::span<const Entry>();
  Group& group = it->second;
  Prune(group);
  const auto is_its_marker = [&](const Entry& entry) {
    return entry.row->vnode == MarkerVnode(vnode) && KeyEqual(entry.row->key(), prefix);
  };
  if (group.complete_from > oldest_ && std::ranges::none_of(group.entries, is_its_marker))
    return std::nullopt;
  return group.entries;
}

void PrefixIndex::Prune(Group& group) const {
  PrefetchBytes(reinterpret_cast<const char*>(group.entries.data()),
                group.entries.size() * sizeof(Entry));
  std::erase_if(group.entries, [&](const Entry& entry) { return entry.generation < oldest_; });
}

void PrefixIndex::ShrinkFor(size_t rows) {
  if (added_ <= 2 * rows) return;
  added_ = rows;
  capacity_ = 0;
  for (Shard& shard : shards_) {
    for (auto it = shard.begin(); it != shard.end();) {
      Group& group = it->second;
      Prune(group);
      if (group.entries.empty() && group.complete_from <= oldest_) {
        shard.erase(it++);
        continue;
      }
      if (group.entries.capacity() > 4 * group.entries.size()) group.entries.shrink_to_fit();
      capacity_ += group.entries.capacity();
      ++it;
    }
    if (shard.capacity() > 4 * shard.size()) shard.Shrink();
  }
  Charge();
}

void PrefixIndex::Charge() {
  constexpr size_t kAllocationBytes = 32;
  size_t bytes = sizeof(PrefixIndex) + capacity_ * sizeof(Entry);
  for (const Shard& shard : shards_)
    bytes += shard.capacity() * (sizeof(Shard::value_type) + 1) + shard.size() * kAllocationBytes;
  charge_.Set(bytes);
}

}  // namespace tidemark::internal
