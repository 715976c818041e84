// What must not grow with the age of a store, counted in bytes, reads and rows.
#include <gtest/gtest.h>

#include "engine/engine.h"
#include "engine/runtime/access.h"
#include "tests/support/stepping_executor.h"
#include "tests/support/store_rig.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

TEST(GrowthTest, OneBoundSetInEightPartsTakesOneGroupForEachRetainedEpoch) {
  StoreRig rig({.table = {.vnode_count = kMaxVnodeCount}, .retained = 2});
  rig.writer.reset();
  std::vector<Writer> writers;
  writers.reserve(8);
  for (uint32_t i = 0; i < 8; ++i)
    writers.push_back(Must(rig.store->NewWriter("t", {VnodeSet::Share(i, 8, kMaxVnodeCount)})));
  for (Epoch epoch = 1; epoch <= 500; ++epoch) {
    for (Writer& writer : writers)
      ASSERT_OK(writer.Seal(epoch, {{{VnodeSet::All(), NumberKey(epoch)}}}));
    ASSERT_OK(rig.store->Commit(epoch, {.sync = false}));
  }
  writers.clear();
  for (int opening = 0; opening < 2; ++opening, rig.Reopen()) {
    EXPECT_LE(rig.store->GetStats().tables[0].watermark_bytes, 128);
    const auto state = internal::Access::StateOf(rig.store->NewSnapshot().value()).state();
    const auto epochs = state->version.tables[0]->watermarks.Epochs();
    ASSERT_EQ(epochs.size(), 2);
    for (const auto& [epoch, groups] : epochs) {
      ASSERT_EQ(groups.size(), 1);
      EXPECT_EQ(groups[0].vnodes.ToString(), "0-32767");
      EXPECT_EQ(groups[0].bound, Bound(NumberKey(epoch)));
    }
  }
}

TEST(GrowthTest, ReadsTouchNothingUnderTheWatermark) {
  for (const WatermarkKind kind : {WatermarkKind::kAscending, WatermarkKind::kDescending}) {
    const bool up = kind == WatermarkKind::kAscending;
    // The safe epoch stays behind, so the dead rows stay in the file. Ten rows fill a block.
    StoreRig rig({.table = {4, kind}, .tuning = FileForEachCommit(), .retained = Retention::kAll});
    for (int i = 0; i < 4000; ++i) rig.Put(i % 4, NumberKey(i / 4), Noise(i, 410));
    rig.Commit();
    rig.CommitWithWatermark(NumberKey(up ? 985 : 14));
    rig.Reopen();
    EXPECT_EQ(ValueOf(rig.At(), 0, NumberKey(500)), "(none)");
    EXPECT_EQ(rig.store->GetStats().read.gets_under_watermark, 1);
    EXPECT_TRUE(rig.watch->Take().empty());
    for (const bool reverse : {false, true}) {
      rig.Reopen();
      EXPECT_EQ(CountRows(rig.At().Scan(VnodeSet::All(), {.reverse = reverse})), 4 * 15);
      const Stats stats = rig.store->GetStats();
      EXPECT_EQ(stats.cache.block_misses, 4 * 2);
      EXPECT_LT(stats.storage.bytes_read, 4 * 2 * 4300 + 30'000);  // With the file's index.
    }
  }
}

TEST(GrowthTest, BusyTableThatNobodyReadsIsMergedWiderAndThenSettles) {
  const auto clock = std::make_shared<FakeClock>();
  const auto executor = std::make_shared<SteppingExecutor>(1, clock);
  internal::Tuning tuning;
  tuning.large_commit_bytes = tuning.small_file_bytes = 1;
  const TempDir dir;
  const auto runtime =
      Must(internal::NewRuntime({}, {.clock = clock, .executor = executor, .tuning = tuning}));
  const auto store = Must(Store::Open(dir / "store", {.runtime = runtime}));
  ASSERT_OK(store->CreateTable("t", {.vnode_count = 1}));
  Writer writer = Must(store->NewWriter("t"));
  const auto commit = [&](int times) {
    for (; times > 0; --times) {
      const Epoch epoch = store->LastCommit().epoch + 1;
      for (const char* edge : {"a", "z"}) ThrowIfError(writer.Put(0, edge + NumberKey(epoch), "v"));
      ThrowIfError(writer.Seal(epoch));
      ThrowIfError(store->Commit(epoch, {.sync = false}));
      for (int step = 0; step < 100; ++step) executor->Step();
    }
    return store->GetStats().tables[0].depth;
  };
  EXPECT_EQ(commit(12), 12);
  EXPECT_EQ(commit(1), 1);
  EXPECT_EQ(commit(10), 11);
  for (int reviews = 0; reviews < 2; ++reviews) {
    EXPECT_EQ(commit(0), 11);
    clock->Sleep(std::chrono::seconds(16));
    executor->RunUntilIdle();
  }
  EXPECT_EQ(commit(0), 3);
  EXPECT_EQ(commit(7), 10);
  ASSERT_OK(store->WaitForIdle());
  EXPECT_LE(commit(0), 8);
}

TEST(GrowthTest, FullCacheAdmitsACheapBlockAtItsThirdMissAndADearOneAtItsFirst) {
  for (const bool is_remote : {false, true}) {
    StoreRig rig({.memory_bytes = kMinMemoryBytes, .is_remote = is_remote});
    for (int i = 0; i < 4000; ++i) rig.Put(0, NumberKey(i), Noise(i, 4200));
    rig.Commit();
    ASSERT_OK(rig.store->Compact("t"));
    rig.Reopen();
    const Reader reader = rig.At();
    for (int i = 0; i < 3000; ++i) ValueOf(reader, 0, NumberKey(i));
    const uint64_t before = rig.Settle().cache.block_misses;
    for (int round = 0; round < 5; ++round) {
      ValueOf(reader, 0, NumberKey(3900));
      CountRows(reader.Scan(0, {.from = NumberKey(3500), .limit = 1}));
    }
    EXPECT_EQ(rig.Settle().cache.block_misses - before, 2 * (is_remote ? 1 : 3));
  }
}

TEST(GrowthTest, ALocalGetReadsJustItsBlockAndAMultiGetNeedsNoOtherThread) {
  StoreRig rig;
  for (int i = 0; i < 4000; ++i) rig.Put(0, NumberKey(i), Noise(i, 1000));
  rig.Commit();
  rig.Reopen();
  const Reader reader = rig.At();
  for (const int i : {0, 3999}) ValueOf(reader, 0, NumberKey(i));
  rig.watch->Take();
  std::vector<std::string> texts;
  texts.reserve(20);
  for (int i = 1; i < 20; ++i) texts.push_back(NumberKey(200 * i));
  std::vector<RowKey> keys;
  keys.reserve(texts.size());
  for (const std::string& text : texts) keys.push_back({0, text});
  std::vector<std::optional<Row>> rows(keys.size());
  rig.watch->set_is_cold(true);
  ASSERT_OK(reader.MultiGet(keys, rows));
  for (int i = 1; i < 20; ++i) EXPECT_EQ(rows[i - 1].value().value, Noise(200 * i, 1000));
  EXPECT_EQ(ValueOf(reader, 0, NumberKey(100)), Noise(100, 1000));

  const std::vector<WatchedRead> reads = rig.watch->Take();
  ASSERT_EQ(reads.size(), 2 * keys.size() + 1);
  for (size_t i = 0; i < reads.size(); ++i) {
    EXPECT_EQ(reads[i].is_only_started, i < keys.size());
    EXPECT_LT(reads[i].size, 6000);
    EXPECT_EQ(reads[i].thread, std::this_thread::get_id());
  }
}

TEST(GrowthTest, IndexesInUseStayThroughAnyTurnoverButKeepToTheirShare) {
  StoreRig rig({.memory_bytes = kMinMemoryBytes});
  constexpr int kRows = 1'200'000;
  for (int i = 0; i < kRows; ++i) rig.Put(0, NumberKey(i), "");
  rig.Commit();
  ASSERT_OK(rig.store->Compact("t"));
  rig.Reopen();
  const Reader reader = rig.At();
  for (int i = 0; i < kRows; i += 100) ValueOf(reader, 0, NumberKey(i));
  // Rows to be written push all else out of the cache.
  const std::string large(kMinMemoryBytes, 'x');
  rig.Put(0, "large", large);
  const Stats before = rig.Settle();
  EXPECT_GT(before.memory.pinned_block_bytes, kMinMemoryBytes / 16);
  EXPECT_LE(before.memory.pinned_block_bytes, kMinMemoryBytes / 8);
  ValueOf(reader, 0, NumberKey(1));
  EXPECT_EQ(rig.Settle().cache.index_misses, before.cache.index_misses);
}

TEST(GrowthTest, ManySmallTablesShareTheRecordsOfTheirFlush) {
  StoreRig rig;
  std::vector<Writer> writers;
  for (int i = 0; i < 50; ++i) {
    ASSERT_OK(rig.store->CreateTable(std::to_string(i)));
    ASSERT_OK(writers.emplace_back(Must(rig.store->NewWriter(std::to_string(i)))).Put(0, "k", "v"));
    ASSERT_OK(writers.back().Seal(1));
  }
  rig.Commit();
  const Stats before = rig.Settle();
  ASSERT_OK(rig.store->Flush());
  EXPECT_EQ(rig.SstCount(), 50);
  EXPECT_EQ(rig.Settle().journal.records, before.journal.records + 1);
}

TEST(GrowthTest, JoinThatFitsInMemoryReadsNoFile) {
  StoreRig rig({.table = {.vnode_count = 1, .watermark = WatermarkKind::kTime, .prefix_length = 8},
                .tuning = FileForEachCommit()});
  for (int64_t epoch = 0; epoch < 12; ++epoch) {
    for (uint64_t key = 0; key < 50; ++key) {
      ASSERT_EQ(CountRows(rig.writer->Scan(0, {.prefix = NumberKey(key)})),
                std::min<int64_t>(epoch, 5));
      rig.Put(0, Key().Uint64(key).Int64(epoch), "v", epoch);
    }
    rig.CommitWithWatermark(epoch - 4);
  }
  const Stats stats = rig.Settle();
  EXPECT_GE(stats.storage.files_written, 12);
  EXPECT_EQ(stats.storage.reads, 0);
}

TEST(GrowthTest, WatermarkStepsCostReadersNothingAndMakeNoFile) {
  for (const uint64_t retained : {uint64_t{2}, Retention::kAll}) {
    StoreRig rig({.retained = retained});
    for (int i = 0; i < 1000; ++i) rig.Put(0, NumberKey(1'000'000 + i), "v");
    rig.Commit();
    ASSERT_OK(rig.store->Flush());
    const auto cost_of_a_scan = [&] {
      const Stats before = rig.Settle();
      EXPECT_EQ(CountRows(rig.At().Scan(0, {.limit = 5})), 5);
      const Stats after = rig.Settle();
      const auto work = [](const Stats& s) {
        return s.cache.block_hits + s.cache.block_misses + s.cache.index_hits + s.read.rows_skipped;
      };
      return work(after) - work(before);
    };
    rig.CommitWithWatermark(NumberKey(0));
    const uint64_t after_one = cost_of_a_scan();
    for (int i = 1; i <= Scaled(100'000, 2000); ++i) rig.CommitWithWatermark(NumberKey(i));
    EXPECT_EQ(cost_of_a_scan(), after_one);
    EXPECT_EQ(rig.Settle().storage.files_written, 1);
    if (retained == 2) {
      EXPECT_LT(rig.Settle().tables[0].watermark_bytes, 64);
    }
  }
}

TEST(GrowthTest, DroppedTablesLeaveNothingInTheManifest) {
  StoreRig rig;
  rig.Reopen();
  const uint64_t first_size = rig.BytesIn("manifest");
  rig.writer.reset();
  for (Epoch i = 1; i <= static_cast<Epoch>(Scaled(1000, 100)); ++i) {
    const std::string name = "table" + std::to_string(i);
    ASSERT_OK(rig.store->CreateTable(name));
    ASSERT_OK(Must(rig.store->NewWriter(name)).Seal(i, {{{VnodeSet::Of({1, 9}), Noise(i, 100)}}}));
    ASSERT_OK(rig.store->Commit(i, {.sync = false, .time = WallTime()}));
    ASSERT_OK(rig.store->DropTable(name));
  }
  rig.Reopen();
  // Four longer numbers, an opening, the ids of two commits, and the epoch of the last drop.
  EXPECT_LE(rig.BytesIn("manifest"), first_size + 8 + 11 + 2 * 9 + 3);
}

TEST(GrowthTest, PoppingCostsTheSameAfterAMillionPops) {
  StoreRig rig;
  uint64_t head = 100;
  uint64_t tail = head;
  const auto pop = [&](uint64_t expected) {
    const Iterator first = rig.writer->Scan(0, {.limit = 1});
    ASSERT_TRUE(first.Valid() && first.key() == NumberKey(expected));
    rig.Delete(0, first.key());
  };
  const auto rows_skipped_in = [&](int pops) {
    const uint64_t before = rig.store->GetStats().read.rows_skipped;
    for (int i = 0; i < pops; ++i) {
      rig.Put(0, NumberKey(tail++), "v");
      pop(head++);
      if (head % 5000 == 0) rig.Commit();
    }
    return rig.store->GetStats().read.rows_skipped - before;
  };
  while (tail < 20'000) rig.Put(0, NumberKey(tail++), "v");
  rows_skipped_in(10);
  const uint64_t early = rows_skipped_in(10);
  const int many = Scaled(1'000'000, 20'000);
  EXPECT_LE(rows_skipped_in(many), 3 * many);
  EXPECT_LE(rows_skipped_in(10), early + 10);
  // Nor does an entry that jumps the queue bring the old deletes back.
  rig.Put(0, NumberKey(1), "urgent");
  pop(1);
  EXPECT_LE(rows_skipped_in(10), early + 20);
}

TEST(GrowthTest, QueuesUnderPrefixesOfOneVnodeEachKeepTheirHead) {
  StoreRig rig;
  for (int i = 0; i < 6000; ++i) {
    const std::string queue = "queue" + std::to_string(i % 3);
    rig.Put(0, queue + NumberKey(i), "v");
    const Iterator first = rig.writer->Scan(0, {.prefix = queue, .limit = 1});
    ASSERT_EQ(first.key(), queue + NumberKey(i));
    rig.Delete(0, first.key());
  }
  EXPECT_LE(rig.Settle().read.rows_skipped, 2 * 6000);
}

// Commits `bytes` of rows to each of so many tables, and gives the statistics.
Stats AfterOneCommitTo(int tables, size_t bytes) {
  StoreRig rig({.memory_bytes = size_t{256} << 20});
  const std::string value(bytes, 'v');
  for (int i = 0; i < tables; ++i) {
    const std::string name = "table" + std::to_string(i);
    ThrowIfError(rig.store->CreateTable(name, {.vnode_count = 1}));
    Writer writer = Must(rig.store->NewWriter(name));
    ThrowIfError(writer.Put(0, "key", value));
    ThrowIfError(writer.Seal(1));
  }
  rig.Commit();
  return rig.Settle();
}

TEST(GrowthTest, LargeCommitWritesItsRowsOnceHoweverManyTablesShareIt) {
  EXPECT_EQ(AfterOneCommitTo(3, 1 << 20).storage.files_written, 0);
  const Stats few = AfterOneCommitTo(10, 1 << 20);
  EXPECT_EQ(few.storage.files_written, 10);
  EXPECT_LT(few.journal.bytes_written, 1 << 20);
  EXPECT_EQ(AfterOneCommitTo(250, 48 << 10).storage.files_written, 0);
}

TEST(GrowthTest, IdleCompactionClearsDeletes) {
  StoreRig rig({.tuning = FileForEachCommit()});
  for (int i = 0; i < 20'000; ++i) rig.Put(0, NumberKey(i), "v");
  rig.Commit();
  for (int i = 0; i < 19'990; ++i) rig.Delete(0, NumberKey(i));
  rig.Commit();
  EXPECT_EQ(rig.Settle().tables[0].rows, 10);
  EXPECT_EQ(CountRows(rig.At().Scan(0)), 10);
  EXPECT_EQ(rig.Settle().read.rows_skipped, 0);
}

TEST(GrowthTest, CommitCostsTheSameHoweverManyAreRetained) {
  StoreRig rig({.retained = Retention::kAll});
  const auto bytes_for = [&](int commits) {
    const auto written = [&] {
      const Stats stats = rig.Settle();
      return stats.journal.bytes_written + stats.storage.bytes_written;
    };
    const uint64_t before = written();
    for (int i = 0; i < commits; ++i) {
      rig.Put(0, NumberKey(1'000'000 + rig.epoch % 50), "v");
      rig.CommitWithWatermark(NumberKey(rig.epoch));
    }
    return static_cast<double>(written() - before) / commits;
  };
  bytes_for(99);
  const double hundredth = bytes_for(1);
  const int many = Scaled(100'000, 3000);
  EXPECT_LE(bytes_for(many - 101), 2 * hundredth);  // With all manifests and flushes.
  EXPECT_LE(bytes_for(1), hundredth + 8);
  const uint64_t searches = rig.Settle().read.segment_searches;
  EXPECT_EQ(ValueOf(rig.At(), 0, NumberKey(2'000'000)), "(none)");
  EXPECT_LE(rig.Settle().read.segment_searches - searches, 30);
  EXPECT_EQ(Must(rig.At(1234).GetWatermark(0)), Bound(NumberKey(1233)));
}

TEST(GrowthTest, WritersGetCostsTheSameAfterAThousandUnflushedEpochs) {
  StoreRig rig;
  for (int i = 0; i < 1000; ++i) {
    rig.Put(0, NumberKey(i), "v");
    EXPECT_EQ(ValueOf(*rig.writer, 0, NumberKey(i / 2)), "v");
    EXPECT_EQ(ValueOf(*rig.writer, 0, NumberKey(5000)), "(none)");
    ASSERT_OK(rig.writer->Seal(++rig.epoch));
  }
  EXPECT_EQ(rig.Settle().read.segment_searches, 0);
}

TEST(GrowthTest, FileCountFollowsBytesAndNotCommits) {
  StoreRig rig;
  for (int i = 0; i < Scaled(600, 100); ++i) {
    rig.Put(0, NumberKey(i), Noise(i, 100));
    rig.Commit();
    if (i == 50) {
      EXPECT_EQ(rig.SstCount(), 0);
    }
    if (i >= 50) {
      ASSERT_OK(rig.store->Flush());
    }
  }
  rig.Settle();
  EXPECT_LE(rig.SstCount(), 8);
  EXPECT_EQ(CountRows(rig.At().Scan(0)), Scaled(600, 100));
}

TEST(GrowthTest, OpenDescriptorsAreBounded) {
  internal::Tuning tuning = FileForEachCommit();
  tuning.open_descriptors = 10;
  StoreRig rig({.tuning = tuning});
  const auto descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  const auto before = descriptors();
  for (int i = 0; i < 60; ++i) {
    rig.Put(0, "k" + std::to_string(i), "v");
    rig.Commit();
  }
  EXPECT_EQ(CountRows(rig.At().Scan(0)), 60);
  EXPECT_EQ(rig.Settle().tables[0].files, 60);
  EXPECT_LE(descriptors(), before + 10);
}

TEST(GrowthTest, ManifestIsWrittenWhenMostAddedFilesAreGone) {
  for (const bool expires : {true, false}) {
    StoreRig rig({.tuning = FileForEachCommit()});
    const uint64_t before = rig.Settle().journal.manifests;
    for (uint64_t i = 0; i < 300; ++i) {
      rig.Put(0, NumberKey(i), "v");
      rig.CommitWithWatermark(NumberKey(expires ? i : 0));
      rig.Settle();
    }
    // One for each 128 files; none while it would hold all that the records do.
    EXPECT_EQ(rig.Settle().journal.manifests - before, expires ? 2 : 0);
  }
}

TEST(GrowthTest, JournalIsCutByFlushingIdleTables) {
  StoreRig rig({.tuning = TinyTuning()});
  ASSERT_OK(rig.store->CreateTable("idle"));
  {
    Writer idle = Must(rig.store->NewWriter("idle"));
    ASSERT_OK(idle.Put(0, "k", "v"));
    ASSERT_OK(idle.Seal(1));
  }
  for (int i = 0; i < 1000; ++i) {
    rig.Put(0, "k", Noise(i, 200));
    rig.Commit();
  }
  EXPECT_EQ(rig.Settle().tables[0].buffered_rows, 0);
  EXPECT_LE(rig.BytesIn("journal"), TinyTuning().journal_bytes + TinyTuning().journal_volume_bytes);
  rig.Reopen();
  EXPECT_EQ(ValueOf(Must(Must(rig.store->NewSnapshot()).Read("idle")), 0, "k"), "v");

  // Opening reads no SST. It is read-only here, since a writer may start a merge at once.
  rig.Settle();
  rig.watch->Take();
  const auto reader =
      Must(Store::Open(rig.location(), {.read_only = true, .runtime = rig.runtime}));
  EXPECT_TRUE(rig.watch->Take().empty());
  EXPECT_EQ(ValueOf(Must(Must(reader->NewSnapshot()).Read("idle")), 0, "k"), "v");
  EXPECT_FALSE(rig.watch->Take().empty());
}

}  // namespace
}  // namespace tidemark::test
