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

  // The keys under a prefix of two bytes, each with its value. "?" if they need a merge.
  std::string Under(std::string_view prefix, Vnode vnode = 0) {
    PinnedRows pinned;
    const auto entries = buffer.FindPrefix(vnode, prefix);
    if (!entries) return "?";
    buffer.PinPrefix(vnode, prefix, *entries, pinned);
    std::string rows;
    for (const RowRef& ref : pinned.of_prefix)
      rows.append(ref.row->key()).append("=").append(ref.row->value()).append(" ");
    return rows;
  }
  void Seal(Epoch epoch) {
    if (buffer.SortActive()) buffer.Freeze();
    buffer.Seal(epoch);
  }

  MemoryBudget budget{64 * kMiB};
  WriteBuffer buffer{budget, Tuning(), 0, PrefixRule(2)};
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
    const auto segment = buffer.SortActive();
    buffer.Freeze();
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
  PinnedRows pinned;
  buffer.Pin(VnodeSet::Of({0}).intervals(), pinned);
  buffer.Add({0, "k", "3"});
  EXPECT_EQ(pinned.arrays[0].refs->at(0).row->value(), "2");
  EXPECT_EQ(Find("k")->value(), "3");
}

TEST_F(WriteBufferTest, AlternatingPutsAndScansKeepFewArrays) {
  for (size_t i = 1; i <= 20'000; ++i) {
    buffer.Add({0, Key().Uint64(random()), "v"});
    PinnedRows pinned;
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
    unflushed = buffer.SortActive();
    buffer.Freeze();
    buffer.Seal(epoch);
  }
  EXPECT_GT(buffer.ReleaseFlushed(SIZE_MAX), 0);
  EXPECT_EQ(buffer.indexed_above(), 2);
  EXPECT_EQ(Find("2"), nullptr);
  EXPECT_NE(Find("3"), nullptr);
}

TEST_F(WriteBufferTest, PrefixHasItsNewestRowsOfAllKeptEpochsInOrder) {
  EXPECT_EQ(Under("ab"), "");
  for (const char* key : {"ab3", "ab", "a", "ac1", "ab12345678y"}) buffer.Add({0, key, "1"});
  buffer.Add({1, "ab2", "1"});
  Seal(1);
  for (const char* key : {"ab12345678x", "ab3"}) buffer.Add({0, key, "2"});
  EXPECT_EQ(Under("ab"), "ab=1 ab12345678x=2 ab12345678y=1 ab3=2 ");
  EXPECT_EQ(Under("ab", 1), "ab2=1 ");
  EXPECT_EQ(Find("ab")->value(), "1");  // An index that is made later holds the same epochs.
  buffer.ReleaseFlushed(SIZE_MAX);
  EXPECT_EQ(Under("ab"), "ab12345678x=2 ab3=2 ");
  EXPECT_EQ(buffer.indexed_above(), 1);
}

TEST_F(WriteBufferTest, PinnedPrefixOutlastsOverwritesAndReleases) {
  buffer.Add({0, "ab1", "1"});
  ASSERT_NE(Find("ab1"), nullptr);
  PinnedRows pinned;
  buffer.PinPrefix(0, "ab", buffer.FindPrefix(0, "ab").value(), pinned);
  buffer.Add({0, "ab1", "2"});
  Seal(1);
  buffer.ReleaseExpired([](const auto& /*rows*/) { return true; });
  EXPECT_EQ(Under("ab"), "");
  EXPECT_EQ(pinned.of_prefix.at(0).row->value(), "1");
}

TEST_F(WriteBufferTest, CrowdedPrefixIsLeftToTheMergeUntilItsEpochIsReleased) {
  ASSERT_EQ(Under("ab"), "");
  for (size_t i = 0; i <= PrefixIndex::kMaxRows; ++i) buffer.Add({0, "ab" + std::to_string(i), ""});
  Seal(1);
  buffer.Add({0, "abz", "2"});
  EXPECT_EQ(Under("ab"), "?");
  buffer.ReleaseFlushed(SIZE_MAX);
  EXPECT_EQ(Under("ab"), "abz=2 ");
}

TEST_F(WriteBufferTest, ExpiredEpochsGiveTheirMemoryBack) {
  ASSERT_EQ(Under("ab"), "");
  size_t steady = 0;
  for (EventTime epoch = 1; epoch <= 60; ++epoch) {
    for (int i = 0; i < 500; ++i)
      buffer.Add({static_cast<Vnode>(epoch), Key().Uint64(random()), "v", epoch});
    Seal(epoch);
    buffer.ReleaseExpired([&](const auto& rows) { return rows.max_time < epoch - 2; });
    if (epoch <= 15) steady = std::max(steady, budget.used());
    ASSERT_LE(budget.used(), steady + steady / 4);
  }
  EXPECT_EQ(buffer.indexed_above(), 57);
}

}  // namespace
}  // namespace tidemark::internal
