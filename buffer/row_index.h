// A writer's private hash table, from a key to its newest buffered row in any epoch.
//
// Each row belongs to a generation: the number of its arena. Forgetting the oldest generations
// takes no time, since their slots are just not believed any more. The table grows shard by shard,
// so no write waits for all of it.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/prefetch.h"
#include "buffer/row_arena.h"
#include "sst/filter.h"

namespace tidemark::internal {

class RowIndex {
 public:
  using Generation = uint32_t;

  struct Slot {
    BufferedRow* row = nullptr;
    uint32_t hash = 0;
    Generation generation = 0;
  };

  explicit RowIndex(MemoryBudget& budget)
      : charge_(budget, MemoryUse::kWriteBuffer, sizeof(RowIndex)) {
    for (Shard& shard : shards_) {
      shard.slots = HeapVector<Slot>(HeapAllocator<Slot>{&budget.heap()});
      Rebuild(shard);
    }
  }

  // The key's slot, or else the one without a row where it belongs. Good until the next change.
  Slot& Find(Vnode vnode, std::string_view key, KeyHash hash) {
    HeapVector<Slot>& slots = ShardOf(hash).slots;
    const auto tag = static_cast<uint32_t>(hash);
    for (size_t i = HomeOf(tag, slots.size());; i = i + 1 == slots.size() ? 0 : i + 1) {
      Slot& slot = slots[i];
      if (slot.row == nullptr) return slot;
      if (slot.hash != tag || slot.generation < oldest_) continue;
      slot.row->Prefetch();
      if (slot.row->vnode == vnode && KeyEqual(slot.row->key(), key)) return slot;
    }
  }
  void Prefetch(KeyHash hash) {
    const HeapVector<Slot>& slots = ShardOf(hash).slots;
    PrefetchLine(&slots[HomeOf(static_cast<uint32_t>(hash), slots.size())]);
  }

  // `slot` is what Find gave for the row's key.
  void Set(Slot& slot, KeyHash hash, BufferedRow* row, Generation generation) {
    const bool is_new = slot.row == nullptr;
    slot = {row, static_cast<uint32_t>(hash), generation};
    if (Shard& shard = ShardOf(hash); is_new && 4 * ++shard.used > 3 * shard.slots.size())
      Rebuild(shard);
  }

  void ForgetBelow(Generation generation) { oldest_ = generation; }
  // Gives memory back if it is far more than `rows` need.
  void ShrinkFor(size_t rows) {
    if (charge_.bytes() < 2 * sizeof(RowIndex) + 8 * (rows + kShards) * sizeof(Slot)) return;
    for (Shard& shard : shards_) Rebuild(shard);
  }

 private:
  static constexpr size_t kShards = 16;

  struct Shard {
    HeapVector<Slot> slots;
    size_t used = 0;  // Forgotten ones too.
  };

  Shard& ShardOf(KeyHash hash) { return shards_[(static_cast<uint64_t>(hash) >> 32) % kShards]; }
  static size_t HomeOf(uint32_t tag, size_t size) { return uint64_t{tag} * size >> 32; }

  [[gnu::noinline]] void Rebuild(Shard& shard) {
    std::erase_if(shard.slots, [&](const Slot& slot) {
      return slot.row == nullptr || slot.generation < oldest_;
    });
    shard.used = shard.slots.size();
    HeapVector<Slot> slots(shard.used * 5 / 2 + 4, shard.slots.get_allocator());
    for (const Slot& slot : shard.slots) {
      size_t i = HomeOf(slot.hash, slots.size());
      while (slots[i].row != nullptr) i = i + 1 == slots.size() ? 0 : i + 1;
      slots[i] = slot;
    }
    charge_.Set(charge_.bytes() + (slots.capacity() - shard.slots.capacity()) * sizeof(Slot));
    shard.slots = std::move(slots);
  }

  std::array<Shard, kShards> shards_;
  Generation oldest_ = 0;
  MemoryCharge charge_;
};

}  // namespace tidemark::internal
