// One budget: what happens when it is full, and how it moves.
#include <gtest/gtest.h>

#include <random>

#include "base/hash.h"
#include "tests/support/store_rig.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

constexpr size_t kSmallBudget = 8 << 20;

uint64_t Accounted(const MemoryStats& memory) {
  return memory.write_buffer_bytes + memory.block_cache_bytes + memory.pinned_block_bytes +
         memory.open_file_bytes + memory.prefetch_bytes + memory.compaction_bytes;
}

TEST(MemoryTest, FullCacheFailsNoRead) {
  StoreRig rig({.tuning = FileForEachCommit(), .memory_bytes = 64 << 10});
  for (int i = 0; i < 40; ++i) rig.Put(0, NumberKey(i), Noise(i, 100 << 10));
  rig.Commit();
  std::vector<Iterator> pins;
  for (int i = 0; i < 40; i += 4) pins.push_back(rig.At().Scan(0, {.from = NumberKey(i)}));
  EXPECT_GT(rig.Settle().memory.pinned_block_bytes, 9 * (100 << 10));
  for (int i = 0; i < 40; ++i)
    EXPECT_TRUE(ValueOf(rig.At(), 0, NumberKey(i)) == Noise(i, 100 << 10));
  pins.clear();
  EXPECT_EQ(rig.Settle().memory.pinned_block_bytes, 0);
}

TEST(MemoryTest, UncommittedWritesSpillStayReadableAndCanBeDiscarded) {
  StoreRig rig({.table = {.vnode_count = 4}, .memory_bytes = kSmallBudget});
  rig.Put(0, "kept", "v");
  rig.Commit();
  for (int i = 0; i < 20'000; ++i) {
    rig.Put(i % 4, NumberKey(internal::Mix(i)), Noise(i, 1000));
    if (i % 500 == 0) {
      ASSERT_LE(Accounted(rig.store->GetStats().memory), kSmallBudget);
    }
  }
  EXPECT_GT(rig.Settle().storage.spill_bytes, 2 * kSmallBudget);
  EXPECT_EQ(ValueOf(*rig.writer, 3, NumberKey(internal::Mix(3))), Noise(3, 1000));
  EXPECT_EQ(CountRows(rig.writer->Scan(VnodeSet::All(), {.by_key = true})), 20'001);
  rig.writer->Discard();
  EXPECT_EQ(CountRows(rig.writer->Scan(VnodeSet::All())), 1);
  rig.Settle();
  EXPECT_EQ(rig.SstCount(), 0);
}

TEST(MemoryTest, OneThreadDrivesManyTablesOfSeveralStoresInOneBudget) {
  StoreRig rig({.memory_bytes = kSmallBudget});
  std::vector<std::unique_ptr<Store>> stores;
  std::vector<Writer> writers;
  for (int s = 0; s < 4; ++s) {
    stores.push_back(Must(Store::Open(rig.dir / std::to_string(s), {.runtime = rig.runtime})));
    for (int t = 0; t < 25; ++t) {
      ASSERT_OK(stores[s]->CreateTable(std::to_string(t)));
      writers.push_back(Must(stores[s]->NewWriter(std::to_string(t))));
    }
  }
  for (int i = 0; i < 16'000; ++i) {
    ASSERT_OK(writers[i % 100].Put(0, NumberKey(i), Noise(i, 1000)));
    if (i % 500 == 0) {
      ASSERT_LE(Accounted(rig.store->GetStats().memory), kSmallBudget);
    }
  }
  for (const Writer& writer : writers) EXPECT_EQ(CountRows(writer.Scan(0)), 160);
}

TEST(MemoryTest, SmallSpillsOfOneEpochAreMerged) {
  internal::Tuning tuning;
  tuning.spill_bytes = tuning.buffer_block_bytes = 4096;
  StoreRig rig({.tuning = tuning});
  for (int i = 0; i < 4000; ++i) {
    rig.Put(0, NumberKey(i % 3000), Noise(i, 100));
    if (i % 10 == 0) rig.Settle();
  }
  EXPECT_GT(rig.Settle().write.spills, 50);
  EXPECT_LE(rig.SstCount(), 5);
  rig.Commit();
  EXPECT_EQ(CountRows(rig.At().Scan(0)), 3000);
  EXPECT_EQ(ValueOf(rig.At(), 0, NumberKey(7)), Noise(3007, 100));
}

TEST(MemoryTest, BudgetMovesBetweenWritingAndCaching) {
  StoreRig rig({.memory_bytes = kSmallBudget});
  const auto write = [&](int begin, int end) {
    for (int i = begin; i < end; ++i) {
      rig.Put(0, NumberKey(i), Noise(i, 1000));
      ValueOf(*rig.writer, 0, NumberKey(i));
      if (i % 1000 == 999) rig.Commit();
    }
    return rig.Settle().memory;
  };
  EXPECT_GT(write(0, 12'000).write_buffer_bytes, kSmallBudget / 4);
  for (int i = 0; i < 6000; ++i) ValueOf(rig.At(), 0, NumberKey(internal::Mix(i) % 12'000));
  for (int i = 0; rig.Settle().memory.block_cache_bytes < kSmallBudget * 3 / 4; ++i) {
    ASSERT_LT(i, 50'000);
    ValueOf(rig.At(), 0, NumberKey(internal::Mix(i) % 12'000));
  }
  const MemoryStats writing = write(12'000, 18'000);
  EXPECT_GT(writing.write_buffer_bytes, kSmallBudget / 4);
  EXPECT_LE(Accounted(writing), kSmallBudget);
}

// Holds back every new file, writes until a put waits, and then seals and closes beside it.
void ExpectStallBlocksOnlyPuts(StoreRig& rig, Gate& gate, Vnode vnode) {
  Writer stalled = Must(rig.store->NewWriter("t", {VnodeSet::Of({vnode})}));
  std::atomic<int> written = 0;
  std::jthread flood([&] {
    absl::Status status;
    while ((status = stalled.Put(vnode, NumberKey(written), Noise(written, 1000))).ok()) ++written;
    EXPECT_CODE(status, kFailedPrecondition, "closed");
  });
  ASSERT_TRUE(gate.AwaitArrivals(1));
  for (int seen = -1; std::exchange(seen, written) != written;)
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  EXPECT_LE(written * 1000, kSmallBudget);
  EXPECT_OK(rig.writer->Seal(1000));
  std::jthread closer([&] { EXPECT_OK(rig.store->Close()); });
  flood.join();
  gate.Open();
}

TEST(StallTest, SealAndCloseGoThroughAMemoryStall) {
  StoreRig rig({.table = {.vnode_count = 2}, .memory_bytes = kSmallBudget});
  rig.writer.reset();
  rig.writer = Must(rig.store->NewWriter("t", {VnodeSet::Of({0})}));
  rig.Put(0, "k", "v");
  Gate gate;
  rig.watch->SetCreateHook([&] {
    gate.Pass();
    return absl::OkStatus();
  });
  ExpectStallBlocksOnlyPuts(rig, gate, 1);
  EXPECT_GT(rig.store->GetStats().write.memory_stalls, 0);
  EXPECT_EQ(rig.store->GetStats().write.depth_stalls, 0);
}

TEST(StallTest, ThrottlingStartsBeforeTheStallAndSaysWhy) {
  internal::Tuning tuning = FileForEachCommit();
  tuning.max_depth = tuning.max_patient_depth = 2;
  tuning.slowdown_depth = 4;
  tuning.stall_depth = 8;
  StoreRig rig({.tuning = tuning});
  Gate gate;
  rig.watch->SetHook([&](const WatchedRead&) {
    gate.Pass();
    return absl::OkStatus();
  });
  const auto add_run = [&] {
    rig.Put(0, "a", "v");
    rig.Put(0, "z", "v");
    rig.Commit();
  };
  for (int i = 0; i < 3; ++i) add_run();
  ASSERT_TRUE(gate.AwaitArrivals(1));
  EXPECT_EQ(rig.store->GetStats().write.depth_stalls, 0);
  for (int i = 3; i < 8; ++i) add_run();
  EXPECT_GT(rig.store->GetStats().write.depth_stalls, 0);
  std::jthread stalled([&] {
    for (int i = 8; i < 20; ++i) add_run();
  });
  while (rig.store->LastCommit().epoch < 9) std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_EQ(rig.store->LastCommit().epoch, 9);
  gate.Open();
  stalled.join();
  EXPECT_LE(rig.Settle().tables[0].depth, 2);
  EXPECT_EQ(rig.Settle().write.memory_stalls, 0);
}

TEST(StallTest, WritersGoOnWhileARequestedCompactionRuns) {
  internal::Tuning tuning = FileForEachCommit();
  tuning.max_depth = tuning.max_patient_depth = 3;
  tuning.slowdown_depth = tuning.stall_depth = 6;
  StoreRig rig({.tuning = tuning});
  const auto add_run = [&] {
    rig.Put(0, "a", "v");
    rig.Commit();
  };
  add_run();
  Gate gate;
  rig.watch->SetHook([&](const WatchedRead& read) {
    if (read.name.ends_with("-000001.sst")) gate.Pass();
    return absl::OkStatus();
  });
  std::jthread compaction([&] { EXPECT_OK(rig.store->Compact("t")); });
  ASSERT_TRUE(gate.AwaitArrivals(1));
  for (int i = 0; i < 30; ++i) add_run();
  EXPECT_LE(rig.store->GetStats().tables[0].depth, 7);
  gate.Open();
}

TEST(StallTest, StoreWhoseStorageFailsGetsTheErrorAndHoldsUpNoOther) {
  StoreRig rig({.memory_bytes = kSmallBudget});
  std::atomic<int> tries = 0;
  rig.watch->SetCreateHook([&] {
    ++tries;
    return absl::UnavailableError("no luck");
  });
  absl::Status status;
  for (int i = 0; status.ok() && i < 20'000; ++i)
    status = rig.writer->Put(0, NumberKey(i), Noise(i, 1000));
  EXPECT_CODE(status, kUnavailable, "no luck");
  rig.store->WaitForIdle().IgnoreError();

  const auto healthy = Must(Store::Open(rig.dir / "healthy", {.runtime = rig.runtime}));
  ASSERT_OK(healthy->CreateTable("t"));
  Writer writer = Must(healthy->NewWriter("t"));
  const int tries_before = tries;
  for (int i = 0; i < 300; ++i) ASSERT_OK(writer.Put(0, NumberKey(i), Noise(i, 1000)));
  EXPECT_LE(tries, tries_before + 4);
  rig.watch->SetCreateHook({});
  EXPECT_OK(rig.writer->Put(0, "k", "v"));
}

class HotSetTest : public testing::Test {
 protected:
  static constexpr int kRows = 60'000;

  void SetUp() override {
    for (int run = 0; run < 4; ++run) {
      for (int i = run; i < kRows; i += 4) rig.Put(0, NumberKey(i), std::string(400, 'v'));
      rig.Commit();
    }
    HitRate(10'000);
  }
  // Nine gets in ten go to 500 rows, which lie all over the table.
  double HitRate(int gets) {
    const Reader reader = rig.At();
    const CacheStats before = rig.Settle().cache;
    for (int i = 0; i < gets; ++i) {
      ValueOf(reader, 0,
              NumberKey(internal::Mix(random() % 10 == 0 ? random() : random() % 500) % kRows));
    }
    const CacheStats after = rig.Settle().cache;
    const auto hits = static_cast<double>(after.block_hits - before.block_hits);
    return hits / (hits + static_cast<double>(after.block_misses - before.block_misses));
  }

  std::mt19937_64 random{1};
  StoreRig rig{{.tuning = FileForEachCommit(), .memory_bytes = kSmallBudget}};
};

TEST_F(HotSetTest, SurvivesACompaction) {
  const double before = HitRate(1000);
  ASSERT_GT(before, 0.85);
  ASSERT_OK(rig.store->Compact("t"));
  EXPECT_GT(HitRate(1000), before - 0.05);
}

TEST_F(HotSetTest, SurvivesALongScan) {
  const double before = HitRate(1000);
  EXPECT_EQ(CountRows(rig.At().Scan(0)), kRows);
  EXPECT_GT(HitRate(1000), before - 0.05);
}

}  // namespace
}  // namespace tidemark::test
