// Merges cursors: by key, and a key's versions from the highest rank down.
//
// A tournament whose inner nodes hold the loser of their match, so a step replays one path from a
// leaf to the root. Matches compare a cached number made of 16 bytes from where the keys can
// differ, and look at the keys only on a tie. While one leaf keeps winning, its rows are compared
// with the runner-up alone. For one thread at a time.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "iterator/cursor.h"

namespace tidemark::internal {

class LoserTree {
 public:
  // Borrows the cursors, whose keys all begin with the same `shared_bytes`. Warms them all before
  // it advances any.
  void Start(std::span<Cursor* const> cursors, bool reverse, size_t shared_bytes = 0);

  bool Valid() const { return top_ != nullptr; }
  const RowView& row() const { return *top_; }
  uint64_t rank() const { return leaves_[winner_].rank; }
  // Whether row() has the key of the row before it.
  bool repeats_key() const { return repeats_key_; }
  const absl::Status& status() const { return status_; }  // An error ends the merge.

  void Next() {
    Leaf& leaf = leaves_[winner_];
    Head previous_head = leaf.head;
    std::string_view previous_key = top_->key;
    if (++leaf.row != leaf.end) [[likely]] {
      if (leaves_.size() == 1) {
        top_ = leaf.row;
        repeats_key_ = KeyEqual(top_->key, previous_key);
        return;
      }
      leaf.head = HeadOf(leaf.row->key);
    } else {
      previous_head = HeadOf(previous_key);  // A lone leaf does not keep its own up.
      previous_key = Keep(previous_key);
      if (!Refill(leaf)) return;
    }
    if (leaf.head >= runner_up_) Replay();
    const Leaf& winner = leaves_[winner_];
    top_ = winner.row;
    repeats_key_ =
        winner.head == previous_head && top_ != nullptr && KeyEqual(top_->key, previous_key);
  }

 private:
  __extension__ using Head = unsigned __int128;
  using LeafIndex = uint32_t;

  struct Leaf {
    Head head;
    const RowView* row;  // Null once the cursor has ended; its head is then the highest.
    const RowView* end;
    uint64_t rank;
    Cursor* cursor;
  };

  Head HeadOf(std::string_view key) const {
    key.remove_prefix(std::min(shared_bytes_, key.size()));
    const uint64_t low = key.size() > 8 ? KeyHead({key.data() + 8, key.size() - 8}) : 0;
    return Head{KeyHead(key) ^ flip_} << 64 | (low ^ flip_);
  }
  std::string_view Keep(std::string_view key);  // A copy, which lasts until the next.
  bool Refill(Leaf& leaf);
  bool WinsTie(const Leaf& a, const Leaf& b) const;
  LeafIndex Build(size_t node);
  void Replay();

  absl::InlinedVector<Leaf, 16> leaves_;
  // Node n has the children 2n and 2n + 1, and leaf i is node leaves_.size() + i.
  absl::InlinedVector<LeafIndex, 16> losers_;
  LeafIndex winner_ = 0;
  uint32_t streak_ = 0;
  Head runner_up_ = 0;  // The winner stays so while its head is below this. 0 if unknown.
  uint64_t flip_ = 0;   // All ones in reverse, so that the lowest head wins either way.
  size_t shared_bytes_ = 0;
  const RowView* top_ = nullptr;
  bool repeats_key_ = false;
  absl::InlinedVector<char, 48> kept_key_;
  absl::Status status_;
};

}  // namespace tidemark::internal
