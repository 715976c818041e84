#include "compaction/picker.h"

#include <gtest/gtest.h>

#include "base/status.h"
#include "compaction/slices.h"

namespace tidemark::internal {
namespace {

class PickerTest : public testing::Test {
 protected:
  // A tier of one file, newer than those before.
  void Add(const char* min_key, const char* max_key, uint64_t mebibytes, EventTime max_time = 0) {
    const uint64_t sequence = files.size() + 1;
    const auto info = std::make_shared<FileInfo>(
        FileInfo{{1, sequence}, 100, 64, 0, {{0, 1, static_cast<uint32_t>(mebibytes * kMiB)}}, {}});
    files.insert(files.begin(), Share({info, VnodeSet::Of({0}), min_key, max_key, epoch, epoch, 0,
                                       max_time, sequence}));
    table.files = std::make_shared<FileList>(files);
  }
  void SetWatermark(Bound bound) {
    table.watermarks.Append(1, {{{VnodeSet::Of({0}), std::move(bound)}}});
    table.watermarks.Fold(1);
  }
  // The dead files' sequences, and the range to merge.
  std::string Pick(std::vector<SequenceRange> busy = {}) {
    const RunIndex runs(files);
    const PickerInput input{table, runs, 1, busy, tuning};
    std::string text;
    for (const FileEntryPtr& entry : PickDeadFiles(input))
      text += Cat("drop ", entry->sequence, ";");
    if (const auto pick = PickMerge(input))
      text += Cat("merge ", pick->sequences.first, "-", pick->sequences.last);
    return text;
  }

  Tuning tuning;
  Epoch epoch = 1;  // Of the files that are added.
  FileList files;
  TableVersion table{TableId{1}, {"t", {}}};
};

TEST_F(PickerTest, MergesTiersOfALikeSizeOnceTheDepthIsTooGreat) {
  Add("a", "z", 1000);
  for (int i = 0; i < 7; ++i) Add("a", "z", 10);
  EXPECT_EQ(Pick(), "");
  Add("a", "z", 10);
  EXPECT_EQ(Pick(), "merge 2-9");
  EXPECT_EQ(Pick({{2, 9}}), "");
}

TEST_F(PickerTest, LeavesNoFileBetweenItsInputs) {
  for (int i = 0; i < 10; ++i) Add(i == 4 ? "x" : "a", i == 4 ? "z" : "m", 10);
  EXPECT_EQ(Pick(), "merge 1-10");
}

TEST_F(PickerTest, LeavesAChainOfNeighboursAloneUnlessTheyAreSmall) {
  const std::string keys[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};
  for (int i = 0; i < 11; ++i) Add(keys[i].c_str(), keys[i + 1].c_str(), 4);
  EXPECT_EQ(Pick(), "");
  tuning.small_file_bytes = 5 * kMiB;
  EXPECT_EQ(Pick(), "merge 1-11");
}

TEST_F(PickerTest, WhereAWatermarkMovesMergesStayASmallPartOfTheTable) {
  SetWatermark("");
  for (int i = 0; i < 13; ++i) Add("a", "z", 10);
  EXPECT_EQ(Pick(), "merge 1-3");
}

TEST_F(PickerTest, WatermarkThatStoodStillForLongLimitsNoMerge) {
  SetWatermark("");
  for (int i = 0; i < 10; ++i) Add("a", "z", 10);
  epoch = 2;
  for (int i = 0; i < 3; ++i) Add("a", "z", 10);
  EXPECT_EQ(Pick(), "merge 1-3");
  Add("a", "z", 10);
  EXPECT_EQ(Pick(), "merge 1-9");
}

TEST_F(PickerTest, DropsADeadFileWhereverItLies) {
  Add("a", "z", 10);
  Add("b", "c", 10);
  Add("a", "z", 10);
  SetWatermark("d");
  EXPECT_EQ(Pick(), "drop 2;");
}

TEST_F(PickerTest, KeepsAnExpiredFileThatLiesOverLaterTimes) {
  table = {TableId{1}, {"t", {1, WatermarkKind::kTime}}};
  Add("a", "m", 10, 100);
  Add("m", "p", 10, 10);
  Add("n", "z", 10, 10);
  SetWatermark(50);
  EXPECT_EQ(Pick(), "drop 3;");
}

TEST(SlicesTest, AreEvenBoundedAndAsManyAsThreadsCanUse) {
  const auto cut = [](const std::vector<uint64_t>& mebibytes) {
    std::map<Vnode, uint64_t> bytes;
    for (const uint64_t size : mebibytes) bytes.emplace(bytes.size(), size * kMiB);
    std::string text;
    for (const VnodeSet& slice : CutSlices(bytes, 2, Tuning())) text += slice.ToString() + " ";
    return text;
  };
  EXPECT_EQ(cut({1, 1, 1, 1}), "0-3 ");
  EXPECT_EQ(cut({3, 3, 3, 3}), "0-1 2-3 ");
  EXPECT_EQ(cut({1, 1, 500, 1}), "0-1 2 3 ");
}

}  // namespace
}  // namespace tidemark::internal
