// What the budget counts stays within it, whatever the rows and whoever holds them.
#include <gtest/gtest.h>

#include "tests/costs/shape.h"

namespace tidemark::test {
namespace {

constexpr uint64_t kBudget = 32 * kMiB;

uint64_t Accounted(const Job& job) {
  const MemoryStats memory = job.rig.store->GetStats().memory;
  return memory.write_buffer_bytes + memory.block_cache_bytes + memory.pinned_block_bytes +
         memory.open_file_bytes + memory.prefetch_bytes + memory.compaction_bytes;
}

std::string Parts(const Job& job) {
  std::string text;
  for (const Metric& metric : job.rig.store->GetStats().ToMetrics()) {
    if (metric.name.starts_with("tidemark_memory"))
      text +=
          metric.name.substr(16) + "=" + std::to_string(static_cast<uint64_t>(metric.value)) + " ";
  }
  return text;
}

TEST(BudgetTest, HoldsForRowsOfAnySizeWrittenMergedAndScanned) {
  for (const uint64_t seed : Seeds(6, 1)) {
    Shape shape(seed + 400, {.live_bytes = 3 * kBudget, .rows = 100'000});
    SCOPED_TRACE(shape.ToString());
    // A file's entry holds two keys, and each writer has a few files.
    const uint64_t budget =
        std::max<uint64_t>(kBudget, 24 * shape.KeyOf(0).size() * shape.tables * shape.writers);
    Job job(shape, {.memory_bytes = budget});
    const uint64_t bound = budget + 4 * shape.rare_value;
    const uint64_t commit_every = shape.rows / shape.OneOf({1, 10}) + 1;
    for (uint64_t row = 0; row < shape.rows; ++row) {
      job.Put(row * 7919 % shape.rows, 0);
      if (row % commit_every == commit_every - 1) job.Commit();
      if (row % (shape.rows / 16) == 0) {
        ASSERT_LE(Accounted(job), bound) << Parts(job);
      }
    }
    job.Commit();
    job.CatchUp();
    uint64_t rows = 0;
    const Snapshot snapshot = Must(job.rig.store->NewSnapshot());
    for (const TableInfo& table : job.rig.store->ListTables()) {
      Iterator scan = Must(snapshot.Read(table.name)).Scan(VnodeSet::All(), {.by_key = true});
      for (; scan.Valid(); scan.Next()) {
        if (rows++ % (shape.rows / 16) == 0) {
          ASSERT_LE(Accounted(job), bound) << Parts(job);
        }
      }
      ASSERT_OK(scan.status());
    }
    EXPECT_EQ(rows, shape.rows);
    EXPECT_LE(job.CatchUp().memory.open_file_bytes, budget * 3 / 4);
  }
}

TEST(BudgetTest, AScanByKeyHoldsOneLargeValueAtATime) {
  StoreRig rig({.table = {.vnode_count = 40}, .memory_bytes = 8 * kMiB});
  for (uint64_t i = 0; i < 80; ++i)
    rig.Put(i / 2 % 40, NumberKey(i * 7 % 80), Noise(i * 7 % 80, i % 2 * kMiB + 9));
  rig.Commit();
  rig.Settle();
  for (const bool reverse : {false, true}) {
    uint64_t seen = 0;
    for (Iterator scan = rig.At().Scan(VnodeSet::All(), {.reverse = reverse, .by_key = true});
         scan.Valid(); scan.Next(), ++seen) {
      const uint64_t i = reverse ? 79 - seen : seen;
      ASSERT_EQ(scan.key(), NumberKey(i));
      ASSERT_TRUE(scan.value() == Noise(i, i % 2 * kMiB + 9));
      ASSERT_LE(rig.store->GetStats().memory.prefetch_bytes, 4 * kMiB);
    }
    EXPECT_EQ(seen, 80);
  }
}

TEST(BudgetTest, SnapshotsLetGoOfWhatWasFlushedAndStillGiveTheirRows) {
  for (const uint64_t seed : Seeds(3, 1)) {
    Shape shape(seed + 500, {.live_bytes = kMiB, .largest_value = 3000, .writers = 4});
    SCOPED_TRACE(shape.ToString());
    Job job(shape, {.memory_bytes = 8 * kMiB});
    std::vector<Snapshot> snapshots;
    std::vector<Reader> readers;
    for (uint64_t version = 0; job.written_bytes < 24 * kMiB && version < 600; ++version) {
      job.Put(0, version);
      for (uint64_t i = 0; i < shape.rows / 16; ++i) job.Put(1 + shape.Below(shape.rows), version);
      job.Commit();
      snapshots.push_back(Must(job.rig.store->NewSnapshot()));
      readers.push_back(Must(snapshots.back().Read("t")));
      ASSERT_LE(job.CatchUp().memory.write_buffer_bytes, 6 * kMiB);
    }
    for (uint64_t version = 0; version < snapshots.size(); ++version) {
      for (const Reader& reader : {readers[version], Must(snapshots[version].Read("t"))})
        ASSERT_TRUE(ValueOf(reader, shape.VnodeOf(0), shape.KeyOf(0)) == shape.ValueOf(0, version));
    }
    snapshots.clear();
    readers.clear();
    EXPECT_EQ(job.rig.Settle().storage.pinned_bytes, 0);
  }
}

}  // namespace
}  // namespace tidemark::test
