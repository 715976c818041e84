// Where a writer knows that nothing is alive: from where a queue's scans begin up to its head. So
// popping the head does not walk over the deletes of earlier pops.
//
// A put below the head lowers it. What was known stays as a gap: the keys between the highest such
// put and the old head. A vnode may hold a few queues, as under different prefixes. For one thread
// at a time.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/hash_table.h"
#include "base/keys.h"
#include "tidemark/key.h"
#include "tidemark/types.h"

namespace tidemark::internal {

// Keys from `begin` up to `end`, or to the end of the vnode, of which none is alive.
struct EmptyRange {
  Key begin;
  std::optional<Key> end;

  KeyRange keys() const { return {begin, end}; }
};

class QueueHeads {
 public:
  struct Head {
    EmptyRange before;
    std::optional<EmptyRange> gap;
  };

  // The one that a scan from `from` can go straight to. Good until the next change.
  Head* Find(Vnode vnode, std::string_view from) {
    const auto it = heads_.find(vnode);
    if (it == heads_.end()) return nullptr;
    for (Head& head : it->second) {
      const auto& [begin, end] = head.before;
      if (!KeyLess(from, begin) && !(end && KeyLess(*end, from))) return &head;
    }
    return nullptr;
  }

  // A scan from `from` passed over `skipped` rows, and found nothing alive below `key`, or at all.
  void NoteScan(Vnode vnode, std::string_view from, std::optional<std::string_view> key,
                uint64_t skipped) {
    Head* head = Find(vnode, from);
    if (head == nullptr) {
      if (skipped < kRowsWorthAHead) return;
      std::vector<Head>& heads = heads_[vnode];
      if (heads.size() == kMaxQueues) heads.erase(heads.begin());
      head = &heads.emplace_back(Head{{from, from}, {}});
    }
    auto& [before, gap] = *head;
    if (!before.end || (key && !KeyLess(*before.end, *key))) return;
    before.end = key;
    if (gap && !before.keys().EndsBefore(gap->begin)) gap.reset();
  }

  void NotePut(Vnode vnode, std::string_view key) {
    if (heads_.empty()) [[likely]]
      return;
    const auto it = heads_.find(vnode);
    if (it == heads_.end()) return;
    for (auto& [before, gap] : it->second) {
      if (before.keys().Contains(key)) {
        if (!gap) gap = {KeyAfter(key), before.end};
        before.end = key;
      } else if (gap && gap->keys().Contains(key)) {
        gap->begin = KeyAfter(key);
      }
    }
  }

  void Clear() { heads_.clear(); }

 private:
  static constexpr uint64_t kRowsWorthAHead = 4;
  static constexpr size_t kMaxQueues = 8;

  HashMap<Vnode, std::vector<Head>> heads_;
};

}  // namespace tidemark::internal
