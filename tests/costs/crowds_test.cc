// Many writers, tables and queues cost each what a few do.
#include <gtest/gtest.h>

#include "tests/costs/shape.h"

namespace tidemark::test {
namespace {

TEST(CrowdsTest, IdleWritersGiveUpTheirMemoryBeforeABusyOneSpillsSmallFiles) {
  constexpr uint64_t kBudget = 32 * kMiB;
  for (const uint64_t seed : Seeds(3, 1)) {
    Shape shape(seed + 600, {.live_bytes = 14 * kMiB, .largest_value = 3000});
    shape.tables = shape.OneOf({4, 30, 200});
    shape.writers = 1;
    SCOPED_TRACE(shape.ToString());
    Job job(shape, {.memory_bytes = kBudget});
    // A get makes each writer keep its rows, even after their flush.
    for (uint64_t row = 0; row < shape.rows; ++row) {
      job.Put(row, 0);
      ValueOf(job.WriterOf(row), shape.VnodeOf(row), shape.KeyOf(row));
    }
    job.Commit();
    ASSERT_OK(job.rig.store->CreateTable("busy", {1}));
    Writer busy = Must(job.rig.store->NewWriter("busy"));
    const Stats before = job.CatchUp();
    for (uint64_t i = 0; i < 40'000; ++i) ASSERT_OK(busy.Put(0, NumberKey(i), Noise(i, 1000)));
    EXPECT_LE(job.CatchUp().write.spills - before.write.spills, 40 * kMiB / (kBudget / 16));
  }
}

TEST(CrowdsTest, RecordsAndFilesAreLinearInTheTablesAndWriters) {
  for (const uint64_t seed : Seeds(4, 1)) {
    Shape shape(seed + 700, {.live_bytes = 2 * kMiB, .largest_value = 3000});
    (shape.tables > 1 ? shape.tables : shape.writers) =
        std::min<uint32_t>(shape.OneOf({100, 1000}), shape.table.vnode_count);
    SCOPED_TRACE(shape.ToString());
    Job job(shape, {});
    const Stats before = job.CatchUp();
    for (uint64_t row = 0; row < shape.rows; ++row) job.Put(row, 0);
    job.Commit({{{VnodeSet::All(), shape.BoundBelow(0)}}});
    const Stats after = job.CompactAll();
    EXPECT_LE(after.journal.records - before.journal.records, 4 * shape.tables + 4);
    EXPECT_LE(after.storage.files_written, 4 * shape.tables + 4);
    EXPECT_LE(after.journal.bytes_written - before.journal.bytes_written,
              2 * job.written_bytes + shape.tables * (8 * shape.KeyOf(0).size() + 16'000) +
                  40 * shape.rows);
  }
}

TEST(CrowdsTest, APopPassesOverFewDeletesHoweverManyWentBefore) {
  for (const uint64_t seed : Seeds(6, 1)) {
    Shape shape(seed + 800,
                {.live_bytes = 4 * kMiB, .rows = 4000, .largest_value = 50'000, .writers = 1});
    shape.table.vnode_count = std::min<uint32_t>(shape.table.vnode_count, 256);
    SCOPED_TRACE(shape.ToString());
    Job job(shape, {});
    for (uint64_t row = 0; row < shape.rows; ++row) job.Put(row, 0);
    job.Commit();
    const ScanOptions first{
        .reverse = shape.Below(2) == 0, .by_key = shape.Below(2) == 0, .limit = 1};
    for (uint64_t pop = 0; pop < shape.rows; ++pop) {
      const Iterator row = job.writers[0].Scan(VnodeSet::All(), first);
      ASSERT_TRUE(row.Valid());
      ASSERT_OK(job.writers[0].Delete(row.vnode(), row.key()));
      if (pop % 500 == 499) job.Commit();
    }
    EXPECT_LE(job.CatchUp().read.rows_skipped, 8 * shape.rows);
  }
}

}  // namespace
}  // namespace tidemark::test
