#include "engine/state/vnode_index.h"

#include <gtest/gtest.h>

#include <random>
#include <set>
#include <vector>

namespace tidemark::internal {
namespace {

TEST(VnodeIndexTest, FindsAllThatMeetAndNoneThatWasRemoved) {
  std::mt19937 random(1);
  const auto draw = [&] {
    VnodeSet vnodes;
    for (uint32_t parts = random() % 4; parts > 0; --parts) {
      const uint32_t begin = random() % kMaxVnodeCount;
      vnodes = vnodes | VnodeSet::Range(begin, begin + 1 + random() % (1 << random() % 15));
    }
    return vnodes;
  };
  VnodeIndex<size_t> index;
  std::vector<VnodeSet> sets;
  for (size_t i = 0; i < 300; ++i) index.Add(sets.emplace_back(draw()), i);
  for (size_t i = 0; i < sets.size(); i += 3) index.Remove(sets[i], i);
  for (int query = 0; query < 300; ++query) {
    const VnodeSet wanted = draw();
    std::set<size_t> near;
    index.ForEachNear(wanted, [&](size_t i) { near.insert(i); });
    for (size_t i = 0; i < sets.size(); ++i)
      ASSERT_EQ(near.contains(i), i % 3 != 0 && (near.contains(i) || sets[i].Intersects(wanted)));
  }
}

TEST(VnodeIndexTest, LooksAtFewOfManyDisjointSets) {
  constexpr uint32_t kSets = 10'000;
  VnodeIndex<uint32_t> index;
  for (uint32_t i = 0; i < kSets; ++i) index.Add(VnodeSet::Share(i, kSets, kMaxVnodeCount), i);
  size_t visits = 0;
  for (uint32_t i = 0; i < kSets; ++i)
    index.ForEachNear(VnodeSet::Share(i, kSets, kMaxVnodeCount), [&](uint32_t) { ++visits; });
  EXPECT_GE(visits, kSets);
  EXPECT_LE(visits, 17 * kSets);
}

}  // namespace
}  // namespace tidemark::internal
