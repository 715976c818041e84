// Each test is a script: it shows a version, and the task that is picked for it.
#include "compaction/picker.h"

#include <gtest/gtest.h>

#include <map>
#include <sstream>

#include "base/status.h"
#include "compaction/slices.h"

namespace tidemark::internal {
namespace {

// A line for each tier of one file, oldest first: how many such tiers, its keys, and its MiB. Then
//   epoch=E  time=T (its latest)  row=KIB (its largest)  history=E (from that epoch on)
//   deletes=P (percent of its rows)  cut=P (of its bytes)  hides=S:P (of the rows of tier S)
// The other lines:
//   times   watermark BOUND   merging FIRST LAST   busy   opened   read MIB   skipped MIB   spills
//   crowded (the runtime has too many files)
// The safe epoch is 1, and the table idle unless it says otherwise.
class Script {
 public:
  explicit Script(const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      if (std::string first; words >> first) Read(first, words);
    }
  }

  // The files to drop, or else the merge.
  std::string Pick() {
    table_.files = std::make_shared<FileList>(files_);
    const RunIndex runs(files_);
    const std::vector<Waste> wastes = Weigh(files_, HorizonOf(table_, 1));
    const PickerInput input{table_,    runs, wastes, 1,        busy_,       tuning_,
                            activity_, {},   read_,  skipped_, are_spills_, is_crowded_};
    std::string text;
    for (const FileEntryPtr& entry : PickDeadFiles(input)) text += Cat("drop ", entry->sequence);
    if (const auto pick = PickMerge(input); pick && text.empty())
      text = Cat("merge ", pick->sequences.first, "-", pick->sequences.last, " for ",
                 NameOf(pick->reason));
    return IsBloated(input) ? text + ", and writers wait" : text;
  }

 private:
  static constexpr uint64_t kSamples = 100;

  void Read(const std::string& first, std::istream& words) {
    if (first == "times") table_ = {TableId{1}, {"t", {1, WatermarkKind::kTime}}};
    if (first == "busy") activity_ = Activity::kBusy;
    if (first == "opened") activity_ = Activity::kJustOpened;
    if (first == "spills") are_spills_ = true;
    if (first == "crowded") is_crowded_ = true;
    if (first == "merging") words >> busy_.emplace_back().first, words >> busy_.back().last;
    if (first == "read" && words >> read_) read_ *= kMiB;
    if (first == "skipped" && words >> skipped_) skipped_ *= kMiB;
    if (std::string bound; first == "watermark") {
      words >> bound;
      const bool has_times = table_.options.watermark == WatermarkKind::kTime;
      table_.watermarks.Append(
          1, {{{VnodeSet::Of({0}), has_times ? Bound(std::stoll(bound)) : Bound(bound)}}});
      table_.watermarks.Fold(1);
    }
    if (!first.ends_with('x')) return;
    std::string keys;
    double mebibytes = 0;
    words >> keys >> mebibytes;
    std::map<std::string, std::string> traits;
    for (std::string word; words >> word;)
      traits[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    for (int i = std::stoi(first); i > 0; --i)
      AddTier(keys, static_cast<uint64_t>(mebibytes * kMiB), traits);
  }

  void AddTier(const std::string& keys, uint64_t bytes, std::map<std::string, std::string> traits) {
    const auto number = [&](const char* name, uint64_t usual = 0) {
      return traits.contains(name) ? std::stoull(traits[name]) : usual;
    };
    const uint64_t sequence = files_.size() + 1;
    const Epoch epoch = number("epoch", 1);
    const auto time = static_cast<EventTime>(number("time"));
    const auto cut = static_cast<uint32_t>(bytes * number("cut") / 100);
    FileInfo info{{1, sequence},
                  bytes,
                  64,
                  0,
                  {{0, 1000, static_cast<uint32_t>(bytes - cut)}, {1, 0, cut}},
                  {.floor = 1, .watch_floor = 1}};
    for (uint64_t i = 0; i < kSamples; ++i) {
      info.samples.rows.push_back({.key = keys.substr(2),
                                   .hash = KeyHash{sequence * kSamples + i},
                                   .raw_bytes = number("row", 1) * kKiB,
                                   .epoch = epoch,
                                   .time = time,
                                   .is_delete = i < number("deletes")});
    }
    if (const std::string& hides = traits["hides"]; !hides.empty()) {
      for (uint64_t i = 0; i < std::stoull(hides.substr(hides.find(':') + 1)); ++i)
        info.samples.overwrites.push_back(
            {KeyHash{std::stoull(hides) * kSamples + i}, {epoch, false}});
    }
    FileEntry entry{std::make_shared<FileInfo>(info),
                    VnodeSet::Of({0}),
                    keys.substr(0, 1),
                    keys.substr(2),
                    epoch,
                    epoch,
                    0,
                    time,
                    sequence};
    entry.history_from = number("history");
    files_.insert(files_.begin(), Share(entry));
  }

  Tuning tuning_;
  FileList files_;
  TableVersion table_{TableId{1}, {"t", {}}};
  std::vector<SequenceRange> busy_;
  Activity activity_ = Activity::kIdle;
  uint64_t read_ = 0;
  uint64_t skipped_ = 0;
  bool are_spills_ = false;
  bool is_crowded_ = false;
};

std::string Pick(const std::string& script) { return Script(script).Pick(); }

TEST(PickerTest, MergesTiersOfALikeSizeOnceTheDepthIsTooGreat) {
  EXPECT_EQ(Pick("1x a-z 1000\n 7x a-z 10"), "");
  EXPECT_EQ(Pick("1x a-z 1000\n 8x a-z 10"), "merge 2-9 for read depth");
  EXPECT_EQ(Pick("1x a-z 1000\n 8x a-z 10\n merging 2 9"), "");
}

TEST(PickerTest, DepthCostsLessInABusyTableThatNobodyReads) {
  EXPECT_EQ(Pick("12x a-z 10\n busy"), "");
  EXPECT_EQ(Pick("13x a-z 10\n busy"), "merge 1-13 for read depth");
  EXPECT_EQ(Pick("9x a-z 10\n busy\n read 4"), "merge 1-9 for read depth");
}

TEST(PickerTest, ReadersEarnAMergeAtAnyDepth) {
  EXPECT_EQ(Pick("3x a-z 10\n read 20"), "");
  EXPECT_EQ(Pick("3x a-z 10\n read 31"), "merge 1-3 for read depth");
  EXPECT_EQ(Pick("2x a-z 10\n skipped 19"), "");
  EXPECT_EQ(Pick("2x a-z 10\n skipped 21"), "merge 1-2 for read depth");
}

TEST(PickerTest, LargeRowsAllowFewRuns) {
  EXPECT_EQ(Pick("3x a-z 100 row=16000"), "");
  EXPECT_EQ(Pick("4x a-z 100 row=16000"), "merge 1-2 for read depth");
}

TEST(PickerTest, LeavesNoFileBetweenItsInputs) {
  EXPECT_EQ(Pick("4x a-m 10\n 1x x-z 10\n 5x a-m 10"), "merge 1-10 for read depth");
}

TEST(PickerTest, LeavesAChainOfNeighboursAloneUnlessTheyAreSmall) {
  const auto chain = [](const char* mebibytes) {
    std::string script;
    for (char key = 'a'; key < 'l'; ++key)
      script += Cat("1x ", std::string{key, '-', static_cast<char>(key + 1)}, " ", mebibytes, "\n");
    return script;
  };
  EXPECT_EQ(Pick(chain("4")), "");
  EXPECT_EQ(Pick(chain("1")), "merge 1-11 for file count");
}

TEST(PickerTest, AnIdleTablePartsRetainedHistoryFromThePresentIfThatDoublesATier) {
  const std::string newer = "1x a-z 10 epoch=2 hides=1:90\n 1x a-z 10 epoch=3 hides=2:90";
  EXPECT_EQ(Pick("1x a-z 10\n" + newer), "merge 1-3 for read depth");
  EXPECT_EQ(Pick("busy\n 1x a-z 10\n" + newer), "");
  EXPECT_EQ(Pick("1x a-z 10\n 2x a-z 10 epoch=2"), "");
  EXPECT_EQ(Pick("1x a-z 30\n 1x a-z 10 epoch=2 hides=1:90"), "");
}

TEST(PickerTest, MergesSmallFilesSoonerWhereFilesTakeMuchMemory) {
  EXPECT_EQ(Pick("3x a-z 1"), "");
  EXPECT_EQ(Pick("crowded\n 3x a-z 1"), "merge 1-3 for file count");
  EXPECT_EQ(Pick("crowded\n 3x a-z 10"), "");
}

TEST(PickerTest, WhereAWatermarkMovesMergesStayASmallPartOfTheTable) {
  EXPECT_EQ(Pick("watermark\n 13x a-z 10"), "merge 1-3 for read depth");
}

TEST(PickerTest, WatermarkThatStoodStillForLongLimitsNoMerge) {
  EXPECT_EQ(Pick("watermark\n 10x a-z 10\n 3x a-z 10 epoch=2"), "merge 1-3 for read depth");
  EXPECT_EQ(Pick("watermark\n 10x a-z 10\n 4x a-z 10 epoch=2"), "merge 1-9 for read depth");
}

TEST(PickerTest, DropsADeadFileWhereverItLies) {
  EXPECT_EQ(Pick("1x a-z 10\n 1x b-c 10\n 1x a-z 10\n watermark d"), "drop 2");
}

TEST(PickerTest, KeepsAnExpiredFileThatLiesOverLaterTimes) {
  EXPECT_EQ(
      Pick("times\n 1x a-m 10 time=100\n 1x m-p 10 time=10\n 1x n-z 10 time=10\n watermark 50"),
      "drop 3");
}

TEST(PickerTest, AnIdleTableKeepsFewerDeadBytesThanABusyOne) {
  EXPECT_EQ(Pick("1x a-z 100\n 1x a-z 30 hides=1:30"), "");
  EXPECT_EQ(Pick("1x a-z 100\n 1x a-z 50 hides=1:50"), "merge 1-2 for space");
  EXPECT_EQ(Pick("1x a-z 100\n 1x a-z 90 hides=1:90\n busy"), "");
  EXPECT_EQ(Pick("1x a-z 100\n 1x a-z 90 hides=1:90\n 1x a-z 20 hides=2:20\n busy"),
            "merge 1-3 for space");
}

TEST(PickerTest, MergesJustTheTiersThatHoldTheDeadBytes) {
  EXPECT_EQ(Pick("1x a-z 100\n 1x a-z 80\n 1x a-z 0.1 hides=2:100\n 1x a-z 20"),
            "merge 2-3 for space");
}

TEST(PickerTest, WhatARetainedEpochNeedsIsNotDead) {
  EXPECT_EQ(Pick("1x a-z 100\n 1x a-z 90 hides=1:100"), "merge 1-2 for space");
  EXPECT_EQ(Pick("1x a-z 100\n 1x a-z 90 hides=1:100 epoch=2"), "");
}

TEST(PickerTest, WritersWaitOnlyFarPastTheBound) {
  EXPECT_EQ(Pick("1x a-z 100\n 1x a-z 100 hides=1:100\n merging 1 2"), "");
  EXPECT_EQ(Pick("1x a-z 300\n 1x a-z 100 hides=1:100\n merging 1 2"), "");
  EXPECT_EQ(Pick("1x a-z 200\n 1x a-z 100 hides=1:100\n 1x a-z 100 hides=2:100\n merging 1 2"),
            ", and writers wait");
}

TEST(PickerTest, WhatWasCutOffWaitsUntilTheStoreHasRunForAWhile) {
  EXPECT_EQ(Pick("1x a-z 100 cut=90\n opened"), "");
  EXPECT_EQ(Pick("1x a-z 100 cut=90\n busy"), "merge 1-1 for space");
}

TEST(PickerTest, DeletesGoWithAllBeneathThemUnlessThatIsUnknown) {
  EXPECT_EQ(Pick("1x a-z 100\n 1x a-z 3 deletes=90"), "merge 1-2 for read depth");
  EXPECT_EQ(Pick("1x a-z 100\n 1x a-z 3 deletes=90\n spills"), "");
}

TEST(PickerTest, HistoryAddsNoDepthGoesWithItsTierAndDiesWhole) {
  EXPECT_EQ(Pick("8x a-z 10 history=2\n 8x a-z 10"), "");
  EXPECT_EQ(Pick("1x a-z 1 history=2\n 9x a-z 10"), "merge 1-10 for read depth");
  EXPECT_EQ(Pick("1x a-z 10 history=1\n 1x a-z 10"), "drop 1");
}

TEST(SlicesTest, AreEvenBoundedAndAsManyAsThreadsCanUse) {
  const auto cut = [](const std::vector<uint64_t>& mebibytes) {
    VnodeBytes bytes;
    for (const uint64_t size : mebibytes) bytes.Add(bytes.all().size(), size * kMiB);
    std::string text;
    for (const VnodeSet& slice : CutSlices(bytes, 2, Tuning())) text += slice.ToString() + " ";
    return text;
  };
  EXPECT_EQ(cut({1, 1}), "0-1 ");
  EXPECT_EQ(cut({3, 3, 3, 3}), "0-1 2-3 ");
  EXPECT_EQ(cut({1, 1, 500, 1}), "0-1 2 3 ");
}

}  // namespace
}  // namespace tidemark::internal
