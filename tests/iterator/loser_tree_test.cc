#include "iterator/loser_tree.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <set>

namespace tidemark::internal {
namespace {

// Gives two rows at a time, in a buffer that it overwrites.
class ListCursor final : public Cursor {
 public:
  ListCursor(std::vector<std::string> keys, uint64_t rank, std::string& calls)
      : keys_(std::move(keys)), rank_(rank), calls_(calls) {}

  void Warm() override { calls_ += 'w'; }
  absl::Status Next(Batch& batch) override {
    calls_ += 'n';
    if (fails && at_ > 0) return absl::UnavailableError("no luck");
    size_t count = 0;
    for (; count < 2 && at_ < keys_.size(); ++count)
      rows_[count] = {held_[count] = keys_[at_++], "", rank_, 0, false, false};
    batch = {{rows_, count}, rank_};
    return absl::OkStatus();
  }

  bool fails = false;

 private:
  std::vector<std::string> keys_;
  uint64_t rank_;
  std::string& calls_;
  size_t at_ = 0;
  std::string held_[2];
  RowView rows_[2];
};

TEST(LoserTreeTest, MergesByKeyAndThenByFallingRank) {
  std::mt19937 random(1);
  const std::string pieces[] = {"", std::string(1, '\0'), "a", std::string(16, '\xff'),
                                "0123456789abcdef"};
  for (size_t round = 0; round < 400; ++round) {
    const bool reverse = round % 2 == 1;
    std::string calls;
    std::deque<ListCursor> cursors;
    std::vector<Cursor*> leaves;
    std::vector<std::pair<std::string, uint64_t>> expected;
    for (uint64_t rank = 0; rank < round % 21; ++rank) {
      std::set<std::string> keys;
      for (size_t i = random() % 3 * (random() % 40); i > 0; --i)
        keys.insert(pieces[random() % 5] + pieces[random() % 5] + pieces[random() % 5]);
      for (const std::string& key : keys) expected.emplace_back(key, rank);
      leaves.push_back(&cursors.emplace_back(
          reverse ? std::vector(keys.rbegin(), keys.rend()) : std::vector(keys.begin(), keys.end()),
          rank, calls));
    }
    std::ranges::sort(expected, [&](const auto& a, const auto& b) {
      return a.first == b.first ? a.second > b.second : (a.first < b.first) != reverse;
    });

    LoserTree tree;
    tree.Start(leaves, reverse);
    EXPECT_EQ(calls, std::string(leaves.size() > 1 ? leaves.size() : 0, 'w') +
                         std::string(leaves.size(), 'n'));
    for (size_t i = 0; i < expected.size(); ++i, tree.Next()) {
      ASSERT_TRUE(tree.Valid());
      ASSERT_EQ(std::pair(std::string(tree.row().key), tree.rank()), expected[i]);
      ASSERT_EQ(tree.repeats_key(), i > 0 && expected[i - 1].first == expected[i].first);
    }
    EXPECT_FALSE(tree.Valid());
  }
}

TEST(LoserTreeTest, FailureOfOneLeafEndsTheMerge) {
  std::string calls;
  ListCursor bad({"a", "b", "c"}, 1, calls);
  ListCursor good({"d"}, 2, calls);
  bad.fails = true;
  LoserTree tree;
  tree.Start(std::vector<Cursor*>{&bad, &good}, false);
  tree.Next();
  tree.Next();
  EXPECT_FALSE(tree.Valid());
  EXPECT_TRUE(absl::IsUnavailable(tree.status()));
}

}  // namespace
}  // namespace tidemark::internal
