// Searching and returning to the past, and reading beside a writer.
#include <gtest/gtest.h>

#include "base/coding.h"
#include "tests/support/store_rig.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

using std::chrono::seconds;

TEST(HistoryTest, LongLogIsSearchedByTimeAndByEpochInAFewReads) {
  const int64_t rows = Scaled(10'000'000, 200'000);
  StoreRig rig({.table = {1, WatermarkKind::kTime}, .retained = Retention::kAll});
  // Times have gaps, and are a little out of order.
  const auto time_of = [](int64_t i) { return i * 10 + i / 1000 * 5000 - i % 7 * 20; };
  char key[8];
  for (int64_t i = 0; i < rows; ++i) {
    internal::StoreFixed(key, __builtin_bswap64(i));
    if (!rig.writer->Put(0, {key, 8}, "event", time_of(i)).ok()) FAIL();
    if ((i + 1) % (rows / 20) == 0) rig.Commit();
  }
  for (int64_t i = 0; i < 50; ++i) rig.Put(0, NumberKey(rows + i), "tail", time_of(rows + i));
  rig.Put(0, NumberKey(rows - 5), "fixed", time_of(rows));
  rig.Commit();
  ASSERT_OK(rig.store->Compact("t"));

  for (const int64_t target : {int64_t{0}, rows / 3, rows / 2 + 999, rows - 100}) {
    rig.Reopen();
    int64_t first = std::max<int64_t>(target - 100, 0);
    while (time_of(first) < time_of(target)) ++first;
    const Iterator found = rig.At().Scan(0, {.since = time_of(target), .limit = 1});
    EXPECT_TRUE(found.Valid() && found.key() == NumberKey(first));
    EXPECT_LE(rig.watch->Take().size(), 4);
    EXPECT_LE(rig.Settle().cache.block_misses, 2);
  }
  rig.Reopen();
  const std::vector<ChangedRow> changes =
      Drain(Must(Must(rig.store->NewSnapshot()).Changes("t", rig.epoch - 1)));
  ASSERT_EQ(changes.size(), 51);
  EXPECT_EQ(changes[0].before->value, "event");
  EXPECT_EQ(changes[0].after->value, "fixed");
  EXPECT_LE(rig.watch->Take().size(), 5);
  EXPECT_LE(rig.Settle().cache.block_misses, 3);
}

TEST(HistoryTest, AgeKeepsCommitsThatTheCountWouldNot) {
  StoreRig rig;
  rig.writer.reset();
  ASSERT_OK(rig.store->SetRetention({1, seconds(25)}));
  for (Epoch e = 1; e <= 10; ++e)
    ASSERT_OK(rig.store->Commit(e, {.time = WallTime(seconds(100 + 10 * e))}));
  rig.Reopen();
  EXPECT_EQ(rig.store->SafeEpoch(), 7);
  EXPECT_EQ(Must(rig.store->EpochAt(WallTime(seconds(199)))), 9);
  EXPECT_EQ(Must(rig.store->EpochAt(WallTime(seconds(180)))), 8);
  EXPECT_EQ(Must(rig.store->EpochAt(WallTime(seconds(175)))), 7);
  EXPECT_CODE(rig.store->EpochAt(WallTime(seconds(169))), kOutOfRange);
}

TEST(HistoryTest, RollbackDiscardsWhatARunningFlushOrMergeWrites) {
  for (const bool merging : {false, true}) {
    StoreRig rig({.retained = Retention::kAll});
    for (const char* value : {"kept", "undone"}) {
      rig.Put(0, "k", value);
      rig.Commit();
    }
    rig.writer.reset();
    if (merging) {
      ASSERT_OK(rig.store->Flush());
    }
    Gate gate;
    rig.watch->SetCreateHook([&] {
      gate.Pass();
      return absl::OkStatus();
    });
    std::jthread job([&] { EXPECT_OK(rig.store->Compact("t")); });
    ASSERT_TRUE(gate.AwaitArrivals(1));
    EXPECT_OK(rig.store->Rollback(1));
    EXPECT_OK(rig.store->Commit(2));
    gate.Open();
    job.join();
    rig.Reopen();
    EXPECT_EQ(ValueOf(rig.At(2), 0, "k"), "kept");
    EXPECT_EQ(rig.SstCount(), 1);
  }
}

TEST(HistoryTest, ReadOnlyStoreFollowsTheWriterAndSaysWhenToRefresh) {
  StoreRig rig;
  rig.Put(0, "a", "1");
  rig.Commit();
  ASSERT_OK(rig.store->Flush());
  const auto follower = Must(Store::Open(rig.location(), {.read_only = true}));
  const auto table = [&] { return Must(Must(follower->NewSnapshot()).Read("t")); };
  const Reader stale = table();
  rig.Put(0, "a", "2");
  rig.Commit();
  ASSERT_OK(rig.store->Compact("t"));
  rig.Put(0, "b", "3");
  rig.Commit();
  rig.Settle();
  EXPECT_EQ(follower->LastCommit().epoch, 1);
  EXPECT_CODE(stale.Get(0, "a", nullptr), kOutOfRange, "retains only");
  ASSERT_OK(follower->Refresh());
  EXPECT_EQ(Show(Drain(table().Scan(0))), "0:a=2 0:b=3");
  ASSERT_OK(follower->Close());
  EXPECT_EQ(rig.SstCount(), 1);
}

}  // namespace
}  // namespace tidemark::test
