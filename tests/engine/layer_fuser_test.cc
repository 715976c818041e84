#include "engine/state/layer_fuser.h"

#include <gtest/gtest.h>

#include <random>
#include <ranges>

#include "tests/support/store_rig.h"

namespace tidemark::internal {
namespace {

using test::NumberKey;

class LayerFuserTest : public testing::Test {
 protected:
  static constexpr Vnode kVnodes = 50;

  // Each epoch has one record. It overwrites the key 0 in every vnode, and adds a key of its own.
  void Commit(VersionNumber fixed_through = 0) {
    ++epoch;
    const auto arena = std::make_shared<RowArena>(budget, 4096);
    for (Vnode vnode = 0; vnode < kVnodes; ++vnode) {
      for (const Epoch key : {Epoch{0}, epoch})
        arena->Append({vnode, NumberKey(key), NumberKey(epoch)});
    }
    layers.push_back({{std::make_shared<Segment>(arena, budget), epoch, epoch}, nullptr, epoch});
    merger.Advance(layers, fixed_through, /*safe_epoch=*/0);
  }
  std::string Get(Vnode vnode, Epoch key, Epoch at) const {
    for (const Layer& layer : std::views::reverse(layers)) {
      if (const auto row = layer.rows.Find(vnode, NumberKey(key), at))
        return std::string(row->value);
    }
    return "(none)";
  }

  MemoryBudget budget{64 * kMiB};
  LayerFuser merger{budget};
  std::vector<Layer> layers;
  Epoch epoch = 0;
};

TEST_F(LayerFuserTest, LayersStayFewAndKeepEveryVersion) {
  std::mt19937_64 random(1);
  while (epoch < 1500) {
    Commit();
    ASSERT_LE(layers.size(), 32);
    const auto vnode = static_cast<Vnode>(random() % kVnodes);
    const Epoch at = 1 + random() % epoch;
    ASSERT_EQ(Get(vnode, 0, at), NumberKey(at));
    ASSERT_EQ(Get(vnode, at, at), NumberKey(at));
    ASSERT_EQ(Get(vnode, at, at - 1), "(none)");
  }
}

TEST_F(LayerFuserTest, NoMergeEndsAcrossOrWithinWhatIsBeingFlushed) {
  for (int before = 1; before < 60; ++before) {
    for (int i = 0; i < before; ++i) Commit();
    const std::vector<Layer> flushing = layers;
    const VersionNumber through = epoch;
    for (int i = 0; i < 20; ++i) Commit(through);
    for (size_t i = 0; i < flushing.size(); ++i)
      ASSERT_EQ(layers[i].rows.segment, flushing[i].rows.segment);
    layers.erase(layers.begin(), layers.begin() + std::ssize(flushing));
    ASSERT_EQ(layers.front().rows.min_epoch, through + 1);
  }
}

TEST_F(LayerFuserTest, FlushedRowsAreFreedThoughAMergeOfThemWasUnderWay) {
  for (int i = 0; i < 6; ++i) Commit();
  ASSERT_EQ(layers.size(), 6);
  layers.clear();
  EXPECT_GT(budget.used(), 0);
  merger.ForgetThrough(epoch);
  EXPECT_EQ(budget.used(), 0);
}

}  // namespace
}  // namespace tidemark::internal
