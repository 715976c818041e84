#include "iterator/loser_tree.h"

#include <algorithm>

#include "base/byte_buffer.h"

namespace tidemark::internal {

void LoserTree::Start(std::span<Cursor* const> cursors, bool reverse, size_t shared_bytes) {
  shared_bytes_ = shared_bytes;
  flip_ = reverse ? UINT64_MAX : 0;
  status_ = absl::OkStatus();
  top_ = nullptr;
  repeats_key_ = false;
  runner_up_ = 0;
  streak_ = 0;
  leaves_.clear();
  leaves_.reserve(cursors.size());
  // A lone cursor has nothing to overlap its wait with.
  if (cursors.size() > 1) {
    for (Cursor* cursor : cursors) cursor->Warm();
  }
  for (Cursor* cursor : cursors) {
    Leaf leaf{0, nullptr, nullptr, 0, cursor};
    if (!Refill(leaf)) return;
    if (leaf.row != nullptr) leaves_.push_back(leaf);
  }
  if (leaves_.empty()) return;
  losers_.resize(leaves_.size());
  winner_ = Build(1);
  top_ = leaves_[winner_].row;
}

std::string_view LoserTree::Keep(std::string_view key) {
  if (kept_key_.size() < key.size()) kept_key_.resize(key.size());
  CopyBytes(kept_key_.data(), key);
  return {kept_key_.data(), key.size()};
}

bool LoserTree::Refill(Leaf& leaf) {
  Batch batch;
  status_ = leaf.cursor->Next(batch);
  if (!status_.ok()) {
    top_ = nullptr;
    return false;
  }
  leaf.row = batch.rows.empty() ? nullptr : batch.rows.data();
  leaf.end = batch.rows.data() + batch.rows.size();
  leaf.rank = batch.rank;
  leaf.head = leaf.row == nullptr ? ~Head{0} : HeadOf(leaf.row->key);
  return true;
}

bool LoserTree::WinsTie(const Leaf& a, const Leaf& b) const {
  if (a.row == nullptr || b.row == nullptr) return a.row != nullptr;
  const int order = CompareKeys(a.row->key, b.row->key);
  if (order == 0) return a.rank > b.rank;
  return (order < 0) == (flip_ == 0);
}

LoserTree::LeafIndex LoserTree::Build(size_t node) {  // NOLINT(misc-no-recursion): log n deep.
  if (node >= leaves_.size()) return static_cast<LeafIndex>(node - leaves_.size());
  const LeafIndex left = Build(2 * node);
  const LeafIndex right = Build(2 * node + 1);
  const Leaf& a = leaves_[left];
  const Leaf& b = leaves_[right];
  const bool left_wins = a.head == b.head ? WinsTie(a, b) : a.head < b.head;
  losers_[node] = left_wins ? right : left;
  return left_wins ? left : right;
}

void LoserTree::Replay() {
  constexpr uint32_t kStreakWorthALook = 3;
  const Leaf* const leaves = leaves_.data();
  LeafIndex* const losers = losers_.data();
  const size_t first = (leaves_.size() + winner_) / 2;
  LeafIndex winner = winner_;
  for (size_t node = first; node > 0; node /= 2) {
    const LeafIndex rival = losers[node];
    bool rival_wins = leaves[rival].head < leaves[winner].head;
    if (leaves[rival].head == leaves[winner].head) [[unlikely]] {
      rival_wins = WinsTie(leaves[rival], leaves[winner]);
    }
    // No branch: between overlapping runs the outcome is a coin toss.
    const LeafIndex swap = (rival ^ winner) & -static_cast<LeafIndex>(rival_wins);
    losers[node] = rival ^ swap;
    winner ^= swap;
  }
  streak_ = (streak_ + 1) & -static_cast<uint32_t>(winner == winner_);
  winner_ = winner;
  runner_up_ = 0;
  if (streak_ >= kStreakWorthALook) {
    runner_up_ = ~Head{0};
    for (size_t node = first; node > 0; node /= 2)
      runner_up_ = std::min(runner_up_, leaves[losers[node]].head);
  }
}

}  // namespace tidemark::internal
