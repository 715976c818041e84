#include "buffer/write_buffer.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "tidemark/key.h"

namespace tidemark::internal {
namespace {

class WriteBufferTest : public testing::Test {
 protected:
  const BufferedRow* Find(const std::string& key) { return buffer.Find(0, key, HashKey(0, key)); }

  MemoryBudget budget{64 * kMiB};
  WriteBuffer buffer{budget, Tuning(), 0};
  std::mt19937_64 random{1};
};

TEST_F(WriteBufferTest, FreezingSortsKeysOfAnyShapeAndKeepsTheNewest) {
  const std::vector<std::function<std::string()>> shapes = {
      [&] { return Key().Uint64(random()).ToString(); },
      [&] { return Key().Uint64(random() >> random() % 64).ToString(); },
      [&] { return std::string(100, 'p') + std::to_string(random() % 900); },
      [&] {
        return "tenant:" + std::to_string(random() % 3) + ":user:" + std::to_string(random() % 900);
      },
      [&] { return std::string(random() % 30, '\0'); }};
  for (const auto& shape : shapes) {
    std::map<std::pair<Vnode, std::string>, std::string> newest;
    for (int i = 0; i < 5000; ++i) {
      const std::pair<Vnode, std::string> place(random() % 3 * 9, shape());
      buffer.Add({place.first, place.second, newest[place] = std::to_string(i)});
    }
    const auto segment = buffer.Freeze();
    ASSERT_EQ(segment->rows(), newest.size());
    auto ref = segment->refs().begin();
    for (const auto& [place, value] : newest) ASSERT_EQ((ref++)->row->value(), value);
  }
  EXPECT_EQ(budget.used(), 0);
}

TEST_F(WriteBufferTest, GrowthMovesNoRow) {
  buffer.Add({0, "first", "v"});
  const BufferedRow* first = Find("first");
  for (int i = 0; i < 50'000; ++i) buffer.Add({0, std::to_string(i), "value"});
  EXPECT_EQ(Find("first"), first);
}

TEST_F(WriteBufferTest, RowIsOverwrittenInPlaceUnlessAScanMayHaveSeenIt) {
  buffer.Add({0, "k", "1"});
  const BufferedRow* row = Find("k");
  buffer.Add({0, "k", "2"});
  EXPECT_EQ(Find("k"), row);
  ActiveRows pinned;
  buffer.Pin(VnodeSet::Of({0}).intervals(), pinned);
  buffer.Add({0, "k", "3"});
  EXPECT_EQ(pinned.arrays[0].refs->at(0).row->value(), "2");
  EXPECT_EQ(Find("k")->value(), "3");
}

TEST_F(WriteBufferTest, AlternatingPutsAndScansKeepFewArrays) {
  for (size_t i = 1; i <= 20'000; ++i) {
    buffer.Add({0, Key().Uint64(random()), "v"});
    ActiveRows pinned;
    buffer.Pin(VnodeSet::Of({0}).intervals(), pinned);
    size_t rows = 0;
    for (const auto& array : pinned.arrays) rows += array.refs->size();
    ASSERT_EQ(rows, i);
    ASSERT_LE(pinned.arrays.size(), 6);
  }
}

TEST_F(WriteBufferTest, ReleasedEpochsLeaveTheIndex) {
  std::shared_ptr<const Segment> unflushed;
  for (Epoch epoch = 1; epoch <= 3; ++epoch) {
    buffer.Add({0, std::to_string(epoch), "v"});
    ASSERT_NE(Find("1"), nullptr);
    unflushed = buffer.Freeze();
    buffer.Seal(epoch);
  }
  EXPECT_GT(buffer.ReleaseFlushed(SIZE_MAX), 0);
  EXPECT_EQ(buffer.indexed_above(), 2);
  EXPECT_EQ(Find("2"), nullptr);
  EXPECT_NE(Find("3"), nullptr);
}

}  // namespace
}  // namespace tidemark::internal
