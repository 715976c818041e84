// For each vnode, a key below which a writer knows that nothing is alive. So popping the head of a
// queue does not walk over the deletes of earlier pops.
//
// A put below the head lowers it. What was known stays as a gap: the keys between the highest such
// put and the old head. For one thread at a time.
#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "base/keys.h"
#include "tidemark/types.h"

namespace tidemark::internal {

// Keys from `begin` up to `end`, or to the end of the vnode, of which none is alive.
struct EmptyRange {
  std::string begin;
  std::optional<std::string> end;

  KeyRange keys() const { return {begin, end}; }
};

class QueueHeads {
 public:
  struct Head {
    EmptyRange before;  // It begins at the empty key.
    std::optional<EmptyRange> gap;
  };

  const Head* Find(Vnode vnode) const {
    const auto it = heads_.find(vnode);
    return it == heads_.end() ? nullptr : &it->second;
  }

  // A scan from the head found nothing alive below `key`, or at all.
  void Raise(Vnode vnode, std::optional<std::string_view> key) {
    Head& head = heads_.try_emplace(vnode, Head{{"", ""}, {}}).first->second;
    if (!head.before.end || (key && !KeyLess(*head.before.end, *key))) return;
    head.before.end = key;
    if (head.gap && !head.before.keys().EndsBefore(head.gap->begin)) head.gap.reset();
  }

  void NotePut(Vnode vnode, std::string_view key) {
    if (heads_.empty()) [[likely]]
      return;
    const auto it = heads_.find(vnode);
    if (it == heads_.end()) return;
    auto& [before, gap] = it->second;
    if (!before.keys().EndsBefore(key)) {
      if (!gap) gap = {KeyAfter(key), before.end};
      before.end = key;
    } else if (gap && gap->keys().Contains(key)) {
      gap->begin = KeyAfter(key);
    }
  }

  void Clear() { heads_.clear(); }

 private:
  absl::flat_hash_map<Vnode, Head> heads_;
};

}  // namespace tidemark::internal
