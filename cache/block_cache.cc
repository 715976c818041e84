#include "cache/block_cache.h"

#include <algorithm>
#include <utility>

namespace tidemark::internal {
namespace {

constexpr uint8_t kMaxUses = 3;
constexpr size_t kSmallQueueDivisor = 10;

constexpr size_t kBytesPerGhost = 4096;
constexpr size_t kMaxGhosts = size_t{1} << 22;

}  // namespace

BlockCache::BlockCache(MemoryBudget& budget)
    : budget_(budget), ghosts_(std::min(budget.limit() / kBytesPerGhost + kShards, kMaxGhosts)) {
  budget.SetReclaimer([this] { Trim(); });
}

void BlockCache::NoteUse(const BlockRef& block) {
  if (block.header_->uses < kMaxUses) ++block.header_->uses;
}

BlockRef BlockCache::Find(BlockKey key, const WantedBytes& wanted) {
  Shard& shard = ShardOf(key);
  PrefetchLine(&ghosts_[PlaceOfGhost(key)]);
  const MutexLock lock(shard.mutex);
  shard.blocks.prefetch(key);
  const auto it = shard.blocks.find(key);
  if (it == shard.blocks.end() || !it->second) return {};
  it->second.Prefetch(wanted);
  NoteUse(it->second);
  return it->second;
}

BlockRef BlockCache::Peek(BlockKey key) {
  Shard& shard = ShardOf(key);
  const MutexLock lock(shard.mutex);
  const auto it = shard.blocks.find(key);
  return it == shard.blocks.end() ? BlockRef() : it->second;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): try_emplace moves it.
void BlockCache::Insert(BlockKey key, BlockRef block, Admission admission) {
  Shard& shard = ShardOf(key);
  const MutexLock lock(shard.mutex);
  const auto [it, is_new] = shard.blocks.try_emplace(key, std::move(block));
  if (is_new) Enqueue(shard, key, it->second, admission);
}

absl::StatusOr<BlockRef> BlockCache::FindOrLoad(
    BlockKey key, Admission admission, Blocking blocking, Executor& executor,
    absl::FunctionRef<absl::StatusOr<BlockRef>()> load) {
  Shard& shard = ShardOf(key);
  const MutexLock lock(shard.mutex);
  while (true) {
    const auto [it, is_new] = shard.blocks.try_emplace(key);
    if (is_new) break;
    if (it->second) {
      NoteUse(it->second);
      return it->second;
    }
    if (blocking != Blocking::kAllowed) return WouldBlock();
    executor.Wait(shard.mutex, shard.loaded);
  }
  absl::StatusOr<BlockRef> block;
  {
    const MutexUnlock unlock(shard.mutex);
    block = Catching(load);  // Others wait for the placeholder to go.
  }
  if (block.ok()) {
    shard.blocks.find(key)->second = *block;
    Enqueue(shard, key, *block, admission);
  } else {
    shard.blocks.erase(key);
  }
  shard.loaded.notify_all();
  return block;
}

bool BlockCache::Admits(BlockKey key) const {
  return budget_.used() + budget_.shares().cache_slack < budget_.usable() || HasGhost(key);
}

void BlockCache::Enqueue(Shard& shard, BlockKey key, const BlockRef& block, Admission admission) {
  Queue& queue = admission != Admission::kProbation || HasGhost(key) ? shard.main : shard.small;
  if (admission == Admission::kHot) block.header_->uses = kMaxUses;
  if (!Attempt([&] { queue.push_back(key); })) {
    shard.blocks.erase(key);
    return;
  }
  bytes_ += block.charge();
  stray_bytes_ += StrayBytesOf(block);
  if (&queue == &shard.small) small_bytes_ += block.charge();
}

bool BlockCache::EvictOne(Shard& shard) {
  BlockRef victim;  // Freed after the lock is released.
  const MutexLock lock(shard.mutex);
  while (true) {
    // The queues are weighed over all shards: one shard's would be swayed by a single large block.
    const bool from_small = small_bytes_ * kSmallQueueDivisor >= bytes();
    Queue& queue = from_small ? shard.small : shard.main;
    if (queue.empty()) return false;
    const BlockKey key = queue.front();
    const auto it = shard.blocks.find(key);
    const size_t charge = it->second.charge();
    queue.pop_front();
    if (from_small) small_bytes_ -= charge;
    const auto requeue = [&] {
      shard.mutex.AssumeHeld();
      shard.main.push_back(key);
    };
    if (uint8_t& uses = it->second.header_->uses; uses > 0 && Attempt(requeue)) {
      --uses;
      continue;
    }
    if (from_small) SetGhost(key, GhostOf(key));
    bytes_ -= charge;
    stray_bytes_ -= StrayBytesOf(it->second);
    evicted_bytes_ += charge;
    victim = std::move(it->second);
    shard.blocks.erase(it);
    return true;
  }
}

void BlockCache::Trim() {
  const auto is_over = [&] {
    return budget_.exceeded() || stray_bytes_ > budget_.shares().stray_blocks;
  };
  for (size_t in_vain = 0; in_vain < 2 * kShards && bytes() > 0 && is_over();) {
    in_vain = EvictOne(shards_[next_victim_++ % kShards]) ? 0 : in_vain + 1;
  }
  const size_t turnover = budget_.shares().cache_turnover;
  if (on_turnover_ && evicted_bytes_ > turnover && evicted_bytes_.exchange(0) > turnover)
    on_turnover_();
}

void BlockCache::EraseFiles(std::vector<CacheFileId> files) {
  if (files.empty()) return;
  std::ranges::sort(files);
  for (Shard& shard : shards_) {
    const MutexLock lock(shard.mutex);
    for (Queue* queue : {&shard.small, &shard.main}) {
      std::erase_if(*queue, [&](BlockKey key) TM_REQUIRES(shard.mutex) {
        if (!std::ranges::binary_search(files, key.file)) return false;
        const BlockRef block = std::move(shard.blocks.extract(key).mapped());
        const size_t charge = block.charge();
        stray_bytes_ -= StrayBytesOf(block);
        bytes_ -= charge;
        if (queue == &shard.small) small_bytes_ -= charge;
        return true;
      });
    }
  }
}

}  // namespace tidemark::internal
