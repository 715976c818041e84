// Expired state leaves the disk promptly, and without being rewritten.
#include <gtest/gtest.h>

#include "base/hash.h"
#include "tests/support/store_rig.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

enum class Disorder : uint8_t { kNone, kSlightlyLate, kOneVeryLate, kOneVnodeStands };

// Epochs of 4 MB over 256 vnodes. Values do not compress, so rows are compared at their full size.
class SlidingWindowTest : public testing::TestWithParam<std::tuple<WatermarkKind, int, Disorder>> {
 protected:
  static constexpr int64_t kRows = 10'000;
  static constexpr double kRowBytes = 400;

  std::string KeyFor(int64_t time, uint64_t id) const {
    Key key;
    if (kind == WatermarkKind::kTime) return key.Uint64(internal::Mix(id)).Uint64(id).ToString();
    return key.Int64(kind == WatermarkKind::kAscending ? time : -time).Uint64(id).ToString();
  }
  Bound BoundFor(int64_t time) const {
    if (kind == WatermarkKind::kTime) return time;
    return KeyFor(time, 0).substr(0, 8);
  }
  void WriteEpoch(int64_t start) {
    for (int64_t i = 0; i < kRows; ++i) {
      const auto id = static_cast<uint64_t>(start + i);
      int64_t time = start + i;
      if (disorder == Disorder::kSlightlyLate && i % 100 == 0)
        time -= static_cast<int64_t>(internal::Mix(id) % kRows);
      if (disorder == Disorder::kOneVeryLate && i == 7)
        time = start - (live - 1 + start / kRows % 2 * 20) * kRows;
      const auto vnode = static_cast<Vnode>(internal::Mix(id + 1) % 256);
      value.replace(0, 8, NumberKey(id));
      rig.Put(vnode, KeyFor(time, id), value,
              kind == WatermarkKind::kTime ? std::optional(time) : std::nullopt);
    }
  }

  const WatermarkKind kind = std::get<0>(GetParam());
  const int live = std::get<1>(GetParam());
  const Disorder disorder = std::get<2>(GetParam());
  std::string value = Noise(1, 384);
  StoreRig rig{{.table = {256, kind, 0, Compression::kNone}}};
};

TEST_P(SlidingWindowTest, WritesOnceAndKeepsLittleMoreThanTheLiveRows) {
  const bool is_hard = disorder == Disorder::kOneVeryLate || disorder == Disorder::kOneVnodeStands;
  if (Scaled(0, 1) == 1 && (live > 5 || disorder != Disorder::kOneVnodeStands))
    GTEST_SKIP() << "quick";
  const VnodeSet moving = VnodeSet::Range(disorder == Disorder::kOneVnodeStands ? 1 : 0, 256);
  const int epochs = Scaled(2 * live + 6, live + 4);
  for (int e = 1; e <= epochs; ++e) {
    WriteEpoch((e - 1) * kRows);
    // Half an epoch out of step, so that one file is always partly dead.
    rig.Commit({{{moving, BoundFor((e - live) * kRows - kRows / 2 * (e % 2))}}});
    rig.Settle();
    EXPECT_LE(rig.BytesIn("sst"), (is_hard ? 2 : 1.5) * live * kRows * kRowBytes) << "epoch " << e;
  }
  const Stats stats = rig.Settle();
  EXPECT_GE(CountRows(rig.At().Scan(VnodeSet::All())), (live - 0.1) * kRows);
  if (!is_hard) {
    EXPECT_LE(stats.WriteAmplification(), 1.2);
    EXPECT_GE(stats.compaction.files_dropped, epochs - live - 1);
    EXPECT_EQ(stats.storage.reads, 0);
  }
  rig.CommitWithWatermark(BoundFor(epochs * kRows));
  rig.Settle();
  EXPECT_EQ(rig.SstCount(), 0);
}

INSTANTIATE_TEST_SUITE_P(
    All, SlidingWindowTest,
    testing::Combine(testing::Values(WatermarkKind::kAscending, WatermarkKind::kDescending,
                                     WatermarkKind::kTime),
                     testing::Values(5, 10),
                     testing::Values(Disorder::kNone, Disorder::kSlightlyLate,
                                     Disorder::kOneVeryLate, Disorder::kOneVnodeStands)));

TEST(ReclaimTest, MovingTheSafeEpochFreesSpaceWithNothingBeingWritten) {
  StoreRig rig({.tuning = FileForEachCommit(), .retained = Retention::kAll});
  for (int i = 0; i < 3000; ++i) {
    rig.Put(0, NumberKey(i), Noise(i, 100));
    if (i % 1000 == 999) rig.Commit();
  }
  rig.CommitWithWatermark(NumberKey(1000));
  rig.CommitWithWatermark(NumberKey(2900));
  rig.Commit();
  EXPECT_EQ(rig.Settle().tables[0].files, 3);
  ASSERT_OK(rig.store->AdvanceSafeEpoch(4));
  EXPECT_EQ(rig.Settle().tables[0].files, 2);
  EXPECT_TRUE(rig.watch->Take().empty());
  // The last file is mostly dead, and is rewritten without a look at its dead part.
  ASSERT_OK(rig.store->SetRetention({1}));
  const Stats stats = rig.Settle();
  EXPECT_EQ(stats.tables[0].rows, 100);
  EXPECT_EQ(stats.compaction.rows_read, 3000 + 100);
  EXPECT_LT(stats.storage.bytes_read, 25'000);
  EXPECT_EQ(rig.SstCount(), 1);
}

TEST(ReclaimTest, ExpiredFileStaysWhileItHidesALiveRowAndGoesWithIt) {
  StoreRig rig({.table = {1, WatermarkKind::kTime}, .tuning = FileForEachCommit()});
  for (int i = 0; i < 100; ++i) rig.Put(0, NumberKey(i), "old", 100);
  rig.Commit();
  rig.Put(0, NumberKey(7), "new", 10);
  rig.Commit();
  rig.CommitWithWatermark(50);
  rig.Settle();
  EXPECT_EQ(ValueOf(rig.At(), 0, NumberKey(7)), "(none)");
  EXPECT_EQ(CountRows(rig.At().Scan(0)), 99);
  rig.CommitWithWatermark(101);
  rig.Settle();
  EXPECT_EQ(rig.SstCount(), 0);
}

TEST(ReclaimTest, StatisticsSayWhyStorageDoesNotShrink) {
  StoreRig rig({.table = {.vnode_count = 2}, .tuning = FileForEachCommit()});
  for (int i = 0; i < 1000; ++i) rig.Put(i % 4 == 0 ? 0 : 1, NumberKey(i), Noise(i, 100));
  rig.Commit();
  const uint64_t size = rig.BytesIn("sst");
  std::optional<Snapshot> snapshot = Must(rig.store->NewSnapshot());
  rig.Commit({{{VnodeSet::Of({0}), NumberKey(1000)}}});
  Stats stats = rig.Settle();
  EXPECT_EQ(stats.storage.live_bytes, size);
  EXPECT_NEAR(stats.tables[0].dead_bytes, size / 4.0, size / 6.0);
  EXPECT_EQ(stats.tables[0].vnodes[0].rows, 250);
  EXPECT_NEAR(stats.tables[0].vnodes[1].bytes, size * 0.75, 2);
  EXPECT_EQ(stats.storage.pinned_bytes, 0);

  rig.CommitWithWatermark(NumberKey(1000));
  stats = rig.Settle();
  EXPECT_EQ(stats.storage.live_bytes, 0);
  EXPECT_EQ(stats.storage.pinned_bytes, size);
  EXPECT_EQ(CountRows(Must(snapshot->Read("t")).Scan(VnodeSet::All())), 1000);
  snapshot.reset();
  EXPECT_EQ(rig.Settle().storage.pinned_bytes, 0);
  EXPECT_EQ(rig.SstCount(), 0);
}

TEST(ReclaimTest, WatermarkThatMovedOnceChangesNoMerge) {
  const auto rows_written = [](bool with_watermark) {
    internal::Tuning tuning;
    tuning.large_commit_bytes = tuning.small_file_bytes = 1;
    StoreRig rig({.tuning = tuning});
    for (uint64_t i = 0; i < 6000; ++i) {
      rig.Put(0, NumberKey(internal::Mix(i)), "v");
      if (i % 100 != 99) continue;
      with_watermark&& i == 99 ? rig.CommitWithWatermark("") : rig.Commit();
      rig.Settle();
    }
    const CompactionStats stats = rig.Settle().compaction;
    return std::pair(stats.merges, stats.rows_written);
  };
  EXPECT_EQ(rows_written(true), rows_written(false));
}

TEST(ReclaimTest, WriterLetsGoOfRowsThatAnyKindOfWatermarkHasPassed) {
  for (const WatermarkKind kind :
       {WatermarkKind::kAscending, WatermarkKind::kDescending, WatermarkKind::kTime}) {
    const bool has_times = kind == WatermarkKind::kTime;
    const auto head = [&](int64_t epoch) {
      return Key().Int64(kind == WatermarkKind::kDescending ? -epoch : epoch);
    };
    StoreRig rig({.table = {4, kind}, .tuning = FileForEachCommit()});
    uint64_t steady = 0;
    for (int64_t epoch = 0; epoch < 40; ++epoch) {
      for (uint64_t i = 0; i < 200; ++i) {
        ASSERT_EQ(ValueOf(*rig.writer, i % 4, head(epoch - 2).Uint64(i)) != "(none)", epoch >= 2);
        rig.Put(i % 4, head(epoch).Uint64(i), Noise(i, 500),
                has_times ? std::optional(epoch) : std::nullopt);
      }
      rig.CommitWithWatermark(has_times ? Bound(epoch - 2) : Bound(head(epoch - 2).ToString()));
      const Stats stats = rig.Settle();
      if (epoch < 10) steady = std::max(steady, stats.memory.write_buffer_bytes);
      ASSERT_LE(stats.memory.write_buffer_bytes, steady + steady / 4);
      ASSERT_EQ(stats.storage.reads, 0);
    }
  }
}

TEST(ReclaimTest, RunsAreMergedOnceReadersHavePaidForIt) {
  StoreRig rig({.tuning = FileForEachCommit()});
  for (uint64_t i = 0; i < 400; ++i) {
    rig.Put(0, NumberKey(internal::Mix(i)), "v");
    if (i % 100 == 99) rig.Commit();
  }
  const auto depth_after = [&](int scans) {
    for (int i = 0; i < scans; ++i) CountRows(rig.writer->Scan(0, {.limit = 1}));
    return rig.Settle().tables[0].depth;
  };
  EXPECT_EQ(depth_after(100), 4);
  EXPECT_EQ(depth_after(10'000), 1);
}

TEST(ReclaimTest, RandomKeysEndAtABoundedDepthAndCompactLeavesOneRun) {
  internal::Tuning tuning;
  tuning.large_commit_bytes = tuning.small_file_bytes = 1;
  tuning.slice_bytes = tuning.file_bytes = 100 << 10;
  for (const uint32_t vnodes : {1, 16}) {
    StoreRig rig({.table = {.vnode_count = vnodes}, .tuning = tuning});
    for (uint64_t i = 0; i < 12'000; ++i) {
      rig.Put(i % vnodes, NumberKey(internal::Mix(i)), Noise(i, 40));
      if (i % 200 == 199) rig.Commit();
    }
    const Stats stats = rig.Settle();
    EXPECT_LE(stats.tables[0].depth, 8);
    EXPECT_LE(stats.compaction.rows_written, 4 * 12'000);
    ASSERT_OK(rig.store->Compact("t"));
    EXPECT_EQ(rig.Settle().tables[0].depth, 1);
    EXPECT_GT(rig.SstCount(), 4);
    EXPECT_EQ(CountRows(rig.At().Scan(VnodeSet::All())), 12'000);
  }
}

}  // namespace
}  // namespace tidemark::test
