// When bytes are read from slow storage, and by whom.
#include <gtest/gtest.h>

#include <set>

#include "base/hash.h"
#include "tests/support/store_rig.h"

namespace tidemark::test {
namespace {

// Cold files of 200 KB each, on storage where every read waits.
class ReadAheadTest : public testing::Test {
 protected:
  static constexpr int kFileRows = 2000;

  void Fill(int files, bool overlapping, uint32_t vnodes = 1) {
    for (int f = 0; f < files; ++f) {
      for (int i = 0; i < kFileRows; ++i) {
        rig.Put(i % vnodes, NumberKey(overlapping ? i * files + f : f * kFileRows + i),
                Noise(f * kFileRows + i, 90));
      }
      rig.Commit();
    }
    rig.Reopen();
  }
  // Holds back the reads that `is_held` picks.
  void Hold(Gate& gate, std::function<bool(const WatchedRead&)> is_held) {
    rig.watch->SetHook([&gate, is_held = std::move(is_held)](const WatchedRead& read) {
      if (is_held(read)) gate.Pass();
      return absl::OkStatus();
    });
  }
  bool IsTail(const WatchedRead& read) const {
    return read.offset + read.size ==
               std::filesystem::file_size(rig.location() + "/" + read.name) &&
           read.size < 32 << 10;
  }
  static bool IsOfFile(const WatchedRead& read, int number) {
    return read.name.ends_with("0" + std::to_string(number) + ".sst");
  }

  Gate tails;
  Gate blocks;
  StoreRig rig{{.table = {.vnode_count = 16}, .tuning = FileForEachCommit(), .is_remote = true}};
};

TEST_F(ReadAheadTest, EveryLeafIsWarmedBeforeAnyIsAdvanced) {
  Fill(8, true);
  for (const Warmup level : {Warmup::kRaw, Warmup::kDecoded}) {
    Gate opening;
    rig.Reopen();
    Hold(opening, [&](const WatchedRead& read) { return IsTail(read); });
    std::jthread scan(
        [&] { EXPECT_EQ(CountRows(rig.At().Scan(0, {.warmup = level})), 8 * kFileRows); });
    EXPECT_TRUE(opening.AwaitArrivals(8));
    opening.Open();
    scan.join();
    const CacheStats stats = rig.Settle().cache;
    EXPECT_EQ(stats.reads, stats.range_hits + stats.file_block_hits + stats.misses);
    // Each file's tail, its first block, and its range; and one more for a read that overtook its
    // warmup.
    EXPECT_LE(rig.watch->Take().size(), 8 * 4);
    rig.watch->SetHook({});
  }
}

TEST_F(ReadAheadTest, DecodedWarmupDecodesAndRawDoesNot) {
  Fill(2, false);
  for (const Warmup level : {Warmup::kRaw, Warmup::kDecoded}) {
    rig.Reopen();
    const Iterator rows = rig.At().Scan(0, {.warmup = level});
    const uint64_t blocks_decoded = level == Warmup::kDecoded ? 2 : 1;
    // The tails, the first file's range, and the file block that the second begins with.
    while (rig.Settle().storage.reads < 4 || rig.Settle().cache.block_misses < blocks_decoded)
      std::this_thread::yield();
    rig.store->Close().IgnoreError();
    EXPECT_EQ(rig.store->GetStats().cache.block_misses, blocks_decoded);
    EXPECT_EQ(rig.store->GetStats().cache.file_block_fetches, 1);
  }
}

TEST_F(ReadAheadTest, WithoutWarmupFilesAreOpenedOneByOneByTheReader) {
  Fill(4, true);
  EXPECT_EQ(CountRows(rig.At().Scan(0, {.warmup = Warmup::kNone})), 4 * kFileRows);
  for (const WatchedRead& read : rig.watch->Take())
    EXPECT_TRUE(!IsTail(read) || read.thread == std::this_thread::get_id());
  EXPECT_EQ(rig.Settle().read.warmups, 0);
}

TEST_F(ReadAheadTest, RunWarmsOneFileAheadWhichNeitherSlowsNorFailsTheScan) {
  Fill(4, false);
  rig.watch->SetHook([&](const WatchedRead& read) {
    if (IsOfFile(read, 1)) return absl::OkStatus();
    tails.Pass();
    return absl::UnavailableError("no luck");
  });
  Iterator rows = rig.At().Scan(0);
  EXPECT_TRUE(tails.AwaitArrivals(1));
  EXPECT_EQ(Drain(rows, kFileRows - 1).size(), kFileRows - 1);
  for (const WatchedRead& read : rig.watch->Take())
    EXPECT_TRUE(IsOfFile(read, 1) || IsOfFile(read, 2));
  rig.watch->SetHook({});
  tails.Open();
  EXPECT_EQ(Drain(rows).size(), 3 * kFileRows + 1);
}

TEST_F(ReadAheadTest, PlanFollowsBoundsLimitAndWatermark) {
  ASSERT_OK(rig.store->SetRetention({Retention::kAll}));
  Fill(1, false);
  const auto bytes_for = [&](const ScanOptions& options, size_t rows) {
    rig.Reopen();
    EXPECT_EQ(CountRows(rig.At().Scan(0, options)), rows);
    const std::vector<WatchedRead> reads = rig.watch->Take();
    EXPECT_EQ(reads.size(), 2);  // Opening the file takes one.
    return reads.back().size;
  };
  EXPECT_GT(bytes_for({}, kFileRows), 180'000);
  EXPECT_GT(bytes_for({.reverse = true}, kFileRows), 180'000);
  EXPECT_LT(bytes_for({.from = NumberKey(500), .to = NumberKey(600)}, 100), 20'000);
  EXPECT_LT(bytes_for({.limit = 100}, 100), 20'000);
  rig.CommitWithWatermark(NumberKey(1900));
  EXPECT_LT(bytes_for({.reverse = true}, 100), 20'000);
}

TEST_F(ReadAheadTest, RangesAreJoinedAcrossSmallHolesSplitFetchedSideBySideAndFreed) {
  rig.options.tuning->remote_prefetch = {20 << 10, 40 << 10, 40 << 10, 3};
  rig.Reopen();
  Fill(1, false, 16);  // A vnode takes 12 KB.
  const auto ranges_for = [&](const std::vector<Vnode>& vnodes) {
    rig.Reopen();
    EXPECT_EQ(CountRows(rig.At().Scan(VnodeSet::Of(vnodes))), vnodes.size() * kFileRows / 16);
    return rig.watch->Take().size() - 1;
  };
  EXPECT_EQ(ranges_for({0, 2}), 1);
  EXPECT_EQ(ranges_for({0, 3}), 2);

  rig.Reopen();
  Hold(blocks, [&](const WatchedRead& read) { return !IsTail(read); });
  std::jthread scan([&] {
    Iterator rows = rig.At().Scan(VnodeSet::All());
    EXPECT_EQ(Drain(rows, kFileRows - 1).size(), kFileRows - 1);
    EXPECT_LE(rig.store->GetStats().memory.prefetch_bytes, 2 * (40 << 10));
  });
  EXPECT_TRUE(blocks.AwaitArrivals(4));
  blocks.Open();
  scan.join();
  for (const WatchedRead& read : rig.watch->Take()) EXPECT_LE(read.size, 40 << 10);
}

TEST_F(ReadAheadTest, SeekStartsANewPlan) {
  Fill(1, false);
  Iterator rows = rig.At().Scan(0, {.limit = 100});
  rig.watch->Take();
  rows.Seek(0, NumberKey(1500));
  EXPECT_EQ(Drain(rows).size(), 100);
  const std::vector<WatchedRead> reads = rig.watch->Take();
  ASSERT_EQ(reads.size(), 1);
  EXPECT_GT(reads[0].offset, 130'000);
  EXPECT_LT(reads[0].size, 20'000);
}

TEST_F(ReadAheadTest, MergeReadsItsInputsLikeAScan) {
  Fill(8, true);
  Hold(tails, [&](const WatchedRead& read) { return IsTail(read); });
  std::jthread merge([&] { EXPECT_OK(rig.store->Compact("t")); });
  EXPECT_TRUE(tails.AwaitArrivals(8));
  tails.Open();
  merge.join();
  EXPECT_LE(rig.watch->Take().size(), 8 * 4);
}

TEST_F(ReadAheadTest, MultiGetOfColdKeysTakesTwoRoundTrips) {
  Fill(64, false);
  std::vector<std::string> names(64);
  std::vector<RowKey> keys(64);
  for (int f = 0; f < 64; ++f) keys[f] = {0, names[f] = NumberKey(f * kFileRows + 700)};
  rig.watch->SetHook([&](const WatchedRead& read) {
    (IsTail(read) ? tails : blocks).Pass();
    return absl::OkStatus();
  });
  std::vector<std::optional<Row>> rows(64);
  std::jthread get([&] { EXPECT_OK(rig.At().MultiGet(keys, rows)); });
  for (Gate* gate : {&tails, &blocks}) {
    EXPECT_TRUE(gate->AwaitArrivals(64));
    gate->Open();
  }
  get.join();
  EXPECT_EQ(rig.watch->Take().size(), 2 * 64);
  for (int f = 0; f < 64; ++f) EXPECT_EQ(rows[f], (Row{Noise(f * kFileRows + 700, 90)}));
}

TEST_F(ReadAheadTest, MultiGetOpensAllRunsAtOnce) {
  Fill(8, true);
  const std::string key = NumberKey(800);  // In the oldest run.
  const RowKey keys[] = {{0, key}};
  std::optional<Row> rows[1];
  Hold(tails, [&](const WatchedRead& read) { return IsTail(read); });
  std::jthread get([&] { EXPECT_OK(rig.At().MultiGet(keys, rows)); });
  EXPECT_TRUE(tails.AwaitArrivals(8));
  tails.Open();
  get.join();
  EXPECT_EQ(rows[0], (Row{Noise(100, 90)}));
}

TEST_F(ReadAheadTest, IteratorStoreAndRuntimeEndWithFetchesInFlight) {
  rig.options.tuning->remote_prefetch = {0, 10 << 10, 10 << 10, 3};
  Fill(2, false);
  Hold(blocks, [](const WatchedRead& read) {
    return IsOfFile(read, 2) || (read.offset > 0 && read.offset < 100'000);
  });
  {
    const Iterator rows = rig.At().Scan(0);
    EXPECT_TRUE(blocks.AwaitArrivals(4));  // Three ranges, and the next file's warmup.
  }
  EXPECT_GT(rig.store->GetStats().memory.prefetch_bytes, 0);
  rig.writer.reset();
  rig.store.reset();
  std::jthread ending([runtime = std::move(rig.runtime)]() mutable { runtime.reset(); });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  blocks.Open();
}

TEST(CachedReadTest, BytesAtHandTakeNoPlanAndNoThread) {
  StoreRig rig({.tuning = FileForEachCommit()});
  for (int i = 0; i < 4000; ++i) {
    rig.Put(0, NumberKey(internal::Mix(i)), Noise(i, 90));
    if (i % 1000 == 999) rig.Commit();
  }
  EXPECT_EQ(CountRows(rig.At().Scan(0, {.limit = 50})), 50);
  EXPECT_EQ(rig.Settle().cache.range_fetches, 0);
  EXPECT_EQ(CountRows(rig.At().Scan(0)), 4000);
  for (const WatchedRead& read : rig.watch->Take())
    EXPECT_EQ(read.thread, std::this_thread::get_id());
  EXPECT_EQ(CountRows(rig.At().Scan(0)), 4000);
  EXPECT_TRUE(rig.watch->Take().empty());
  EXPECT_EQ(rig.Settle().read.warmups, 0);
}

}  // namespace
}  // namespace tidemark::test
