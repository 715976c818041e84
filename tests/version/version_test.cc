#include <gtest/gtest.h>

#include "tests/support/status_matchers.h"
#include "version/check.h"
#include "version/codec.h"
#include "version/runs.h"

namespace tidemark::internal {
namespace {

using test::Must;

FileEntryPtr Rectangle(uint64_t number, std::string min_key, std::string max_key,
                       uint64_t sequence) {
  const auto info = std::make_shared<FileInfo>(FileInfo{{1, number}, 100, 64, 0, {{0, 1, 10}}, {}});
  return Share(
      {info, VnodeSet::Range(0, 4), std::move(min_key), std::move(max_key), 1, 1, 0, 0, sequence});
}

TEST(WatermarksTest, FoldKeepsOlderBoundOfVnodeThatMovesLater) {
  TableWatermarks watermarks(WatermarkKind::kAscending);
  watermarks.Append(2, {{{VnodeSet::Range(0, 2), "b"}}});
  watermarks.Append(4, {{{VnodeSet::Of({0}), "d"}}});
  watermarks.Fold(3);
  EXPECT_EQ(watermarks.At(3)->BoundOf(0), Bound("b"));
  EXPECT_EQ(watermarks.At(4)->BoundOf(0), Bound("d"));
  EXPECT_EQ(watermarks.At(4)->BoundOf(1), Bound("b"));
  EXPECT_EQ(watermarks.At(4)->BoundOf(2), std::nullopt);
}

TEST(WatermarksTest, DescendingBoundsCompareByWhatTheyHide) {
  const auto after = [](const char* first, const char* second) {
    const auto advanced = VnodeWatermarks(WatermarkKind::kDescending)
                              .Advance({{{VnodeSet::Of({0}), first}, {VnodeSet::Of({0}), second}}});
    return std::pair(std::get<std::string>(*advanced.watermarks->BoundOf(0)), advanced.steps_back);
  };
  using Outcome = std::pair<std::string, uint64_t>;
  EXPECT_EQ(after("b", "ba"), Outcome("ba", 0));
  EXPECT_EQ(after("ba", "b"), Outcome("ba", 1));
  EXPECT_EQ(after("a", "a\xff"), Outcome("a", 0));
  EXPECT_EQ(after("", "\xff"), Outcome("", 0));
  EXPECT_EQ(after("z", ""), Outcome("z", 1));
}

TEST(WatermarksTest, EveryEpochIsRebuiltWhenOneOfManyVnodesMovesAtATime) {
  TableWatermarks watermarks(WatermarkKind::kTime);
  for (int e = 1; e <= 500; ++e)
    watermarks.Append(e, {{{VnodeSet::Of({static_cast<Vnode>(e % 100)}), e}}});
  watermarks.Fold(130);
  watermarks.RollBack(470);
  for (int e = 130; e <= 470; ++e)
    EXPECT_EQ(watermarks.At(e)->BoundOf(7), Bound(e - (e - 7) % 100));
}

TEST(WatermarksTest, VnodesAreWrittenAsRangesOrABitmapWhicheverIsSmaller) {
  VnodeSet odd;
  for (uint32_t v = 1; v < kMaxVnodeCount; v += 2) odd.Add(v, v + 1);
  for (const auto& [vnodes, most] :
       {std::pair(odd, 4096 + 20), std::pair(VnodeSet::Range(5, 30000), 20)}) {
    Version version =
        Must(Apply(Version::Empty(1), {.created_table = TableInfo{"t", {kMaxVnodeCount}}}));
    version = Must(Apply(
        version, {.commit = CommitInfo{1}, .tables = {{TableId{1}, {{1, {{vnodes, "k"}}}}}}}));
    EXPECT_LE(EncodedSize(version.tables[0]->watermarks), most);
    EXPECT_EQ(Must(DecodeVersion(EncodeVersion(version)))
                  .tables[0]
                  ->watermarks.latest()
                  ->Groups()[0]
                  .vnodes,
              vnodes);
  }
}

TEST(HistoryOfItemsTest, CopiesShareItemsAndGrowApart) {
  History<int> first;
  for (int i = 0; i < 100; ++i) first.PushBack(i);
  History<int> second = first;
  second.Narrow(10, 50);
  second.PushBack(-1);
  first.PushBack(100);
  EXPECT_EQ(&first[10], &second[0]);
  EXPECT_EQ(first[50], 50);
  EXPECT_EQ(second.back(), -1);
}

TEST(VersionTest, DeltaSharesWhatItLeavesAlone) {
  Version version = Must(Apply(Version::Empty(1), {.created_table = TableInfo{"t", {}}}));
  const Version next = Must(Apply(version, {.commit = CommitInfo{1}}));
  EXPECT_EQ(next.tables[0], version.tables[0]);
  EXPECT_EQ(&next.commits[0], &version.commits[0]);
  EXPECT_CODE(Apply(next, {.commit = CommitInfo{1}}), kDataLoss);
  EXPECT_CODE(Apply(next, {.tables = {{.table = TableId{1}, .removed = {{1, 1}}}}}), kDataLoss);
}

TEST(VersionTest, CheckFindsFilesWhoseAgeCannotBeTold) {
  const Version version = Must(
      Apply(Version::Empty(1), {.created_table = TableInfo{"t", {}}, .commit = CommitInfo{1}}));
  const auto with = [&](uint64_t sequence) {
    return CheckVersion(Must(Apply(
        version,
        {.tables = {{.table = TableId{1},
                     .added = {Rectangle(1, "a", "c", 1), Rectangle(2, "c", "d", sequence)}}}})));
  };
  EXPECT_OK(with(2));
  EXPECT_CODE(with(1), kDataLoss, "overlaps");
}

TEST(RunsTest, FilesThatOverlapOnlyTheirNeighboursHaveDepthTwo) {
  FileList files;
  for (char c = 'y'; c >= 'a'; --c)
    files.push_back(Rectangle(c, {c}, {static_cast<char>(c + 1)}, c));
  EXPECT_EQ(RunIndex(files).depth(), 2);
  EXPECT_EQ(PackRuns(files).size(), 2);
}

}  // namespace
}  // namespace tidemark::internal
