// The blocks that a runtime keeps in memory, in whatever part of the budget nothing else needs.
//
// Eviction is S3-FIFO. A new block waits in a small queue, and reaches the main queue only if it is
// used again, or comes back soon after its eviction. So a scan displaces little but its own blocks.
// Thread-safe.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/executor.h"
#include "base/hash.h"
#include "base/hash_table.h"
#include "base/mutex.h"
#include "cache/block.h"
#include "storage/storage.h"

namespace tidemark::internal {

// Stands for one open file, and never for another.
enum class CacheFileId : uint64_t {};

struct BlockKey {
  CacheFileId file;
  uint64_t place;

  bool operator==(const BlockKey&) const = default;
};

enum class Admission : uint8_t {
  kProbation,  // Into the small queue.
  kProtected,  // Straight into the main queue: for indexes.
  kHot,        // The same, as if it had been used often.
};

class BlockCache {
 public:
  // Becomes the budget's reclaimer.
  explicit BlockCache(MemoryBudget& budget);

  CacheFileId NewFileId() { return CacheFileId{next_file_.fetch_add(1)}; }

  // Null if it is not there. Starts to load what is `wanted`, together with its header.
  BlockRef Find(BlockKey key, const WantedBytes& wanted = {});
  BlockRef Peek(BlockKey key);  // The same, but does not count as a use.
  void Insert(BlockKey key, BlockRef block, Admission admission);
  // Finds the block, or calls `load` and inserts it. One load of a block runs at a time; if it
  // fails, whoever waited for it tries for themselves.
  absl::StatusOr<BlockRef> FindOrLoad(BlockKey key, Admission admission, Blocking blocking,
                                      Executor& executor,
                                      absl::FunctionRef<absl::StatusOr<BlockRef>()> load);
  // For a block that is missing but cheap to load again: whether to insert it. Once the cache is
  // full, that is only if it was missed twice a short while ago, since most such blocks are never
  // asked for again and evicting another costs as much as the load.
  bool Admits(BlockKey key) const;
  // Of a block that was loaded and not admitted.
  void NoteMiss(BlockKey key) {
    SetGhost(key, GhostAt(key) == (GhostOf(key) ^ 1) ? GhostOf(key) : GhostOf(key) ^ 1);
  }
  // Goes through the whole cache, so files are best erased many at a time.
  void EraseFiles(std::vector<CacheFileId> files);

  // Whether a reader may keep so many more bytes of blocks for as long as it lives.
  bool TryPin(size_t bytes) {
    if (pinned_bytes_.fetch_add(bytes) + bytes <= budget_.shares().pinned_indexes) return true;
    Unpin(bytes);
    return false;
  }
  void Unpin(size_t bytes) { pinned_bytes_ -= bytes; }

  // `notify` is called, on a charging thread, each time a quarter of the budget has been evicted.
  void OnTurnover(std::function<void()> notify) { on_turnover_ = std::move(notify); }

  size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }
  // Whether `size` more bytes would fit if blocks were evicted for them.
  bool CanMakeRoom(size_t size) const {
    return budget_.used() + size <= budget_.usable() + bytes();
  }

 private:
  static constexpr size_t kShards = 16;

  struct KeyHash {
    size_t operator()(BlockKey key) const {
      return Mix(static_cast<uint64_t>(key.file) * 0x9e3779b97f4a7c15 + key.place);
    }
  };
  using Queue = std::deque<BlockKey>;
  struct alignas(64) Shard {
    Mutex mutex;
    HashMap<BlockKey, BlockRef, KeyHash> blocks
        TM_GUARDED_BY(mutex);  // Null while it is being loaded.
    std::condition_variable loaded;
    Queue small TM_GUARDED_BY(mutex);
    Queue main TM_GUARDED_BY(mutex);
  };

  Shard& ShardOf(BlockKey key) { return shards_[(KeyHash()(key) >> 56) % kShards]; }
  static uint32_t GhostOf(BlockKey key) { return static_cast<uint32_t>(KeyHash()(key) >> 32); }
  size_t PlaceOfGhost(BlockKey key) const {
    return (KeyHash()(key) & UINT32_MAX) * ghosts_.size() >> 32;
  }
  uint32_t GhostAt(BlockKey key) const {
    return ghosts_[PlaceOfGhost(key)].load(std::memory_order_relaxed);
  }
  void SetGhost(BlockKey key, uint32_t ghost) {
    ghosts_[PlaceOfGhost(key)].store(ghost, std::memory_order_relaxed);
  }
  bool HasGhost(BlockKey key) const { return GhostAt(key) == GhostOf(key); }
  static void NoteUse(const BlockRef& block);
  // The block has its place in the table. If the queue has no room for it, it loses that.
  void Enqueue(Shard& shard, BlockKey key, const BlockRef& block, Admission admission)
      TM_REQUIRES(shard.mutex);
  bool EvictOne(Shard& shard);
  void Trim();
  // Its charge, if it found no room in the heap. Such blocks add to the process, while the gaps
  // that they did not fit stay in it.
  size_t StrayBytesOf(const BlockRef& block) const {
    return budget_.heap().Holds(block.data()) ? 0 : block.charge();
  }

  MemoryBudget& budget_;
  std::array<Shard, kShards> shards_;
  // Hashes of keys that left the small queue unused, or were missed twice and never entered. After
  // one such miss, the lowest bit is flipped.
  std::vector<std::atomic<uint32_t>> ghosts_;
  std::atomic<uint64_t> next_file_ = 1;
  std::atomic<size_t> next_victim_ = 0;
  std::function<void()> on_turnover_;
  std::atomic<size_t> evicted_bytes_ = 0;
  std::atomic<size_t> bytes_ = 0;
  std::atomic<size_t> small_bytes_ = 0;
  std::atomic<size_t> stray_bytes_ = 0;
  std::atomic<size_t> pinned_bytes_ = 0;
};

}  // namespace tidemark::internal
