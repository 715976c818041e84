// Neither a long epoch nor many that await their commit cost more than frequent commits do.
#include <gtest/gtest.h>

#include "base/hash.h"
#include "tests/costs/shape.h"

namespace tidemark::test {
namespace {

using internal::Mix;

uint64_t LooksOf(const Stats& stats) {
  return stats.read.filter_probes + stats.read.segment_searches;
}

TEST(EpochsTest, ALongOneKeepsReadsDiskAndMemoryInBounds) {
  constexpr uint64_t kBudget = 8 * kMiB;
  std::vector<uint64_t> seeds = Seeds(6, 1);
  seeds.push_back(503478846003);  // A block in each of many vnodes, and no room to cache indexes.
  for (const uint64_t seed : seeds) {
    Shape shape(seed + 100, {.live_bytes = 16 * kMiB, .largest_value = 200'000, .writers = 30});
    SCOPED_TRACE(shape.ToString());
    Job job(shape, {.memory_bytes = kBudget});
    std::vector<uint64_t> versions(shape.rows);
    for (uint64_t i = 0; i < 6 * shape.rows; ++i) {
      const uint64_t row = shape.Below(shape.rows);
      job.Put(row, ++versions[row]);
    }
    const Stats before = job.CatchUp();
    EXPECT_LE(before.memory.open_file_bytes, kBudget / 2);
    constexpr uint64_t kGets = 200;
    for (uint64_t i = 0; i < kGets; ++i) {
      const uint64_t row = shape.Below(shape.rows);
      EXPECT_TRUE(ValueOf(job.WriterOf(row), shape.VnodeOf(row), shape.KeyOf(row)) ==
                  (versions[row] == 0 ? "(none)" : shape.ValueOf(row, versions[row])));
      ValueOf(job.WriterOf(row), shape.VnodeOf(row), shape.KeyOf(row) + "absent");
    }
    EXPECT_LE(LooksOf(job.rig.store->GetStats()) - LooksOf(before), 2 * kGets * 13);
    EXPECT_LE(before.storage.bytes_read,
              1.5 * before.storage.bytes_written + before.storage.files_written * (kBudget >> 5));

    job.Commit();
    for (uint64_t row = 0; row < shape.rows / 8; ++row) job.Put(row, versions[row]);
    EXPECT_EQ(job.rig.store->GetStats().write.depth_stalls, before.write.depth_stalls);
    job.Commit();
    EXPECT_LE(before.storage.spill_bytes,
              2.5 * job.CompactAll().storage.live_bytes + job.writers.size() * kMiB);
  }
}

TEST(EpochsTest, ManySealedOnesReadAsOneAndAreStillCommittedOneByOne) {
  for (const uint64_t seed : Seeds(6, 1)) {
    Shape shape(seed + 200, {.rows = 3000, .largest_value = 3000, .writers = 4});
    SCOPED_TRACE(shape.ToString());
    Job job(shape, {.memory_bytes = shape.OneOf({8 * kMiB, 64 * kMiB})});
    constexpr uint64_t kSeals = 1500;
    const auto row_at = [&](Epoch epoch, uint64_t i) { return Mix(epoch * 4 + i) % shape.rows; };
    for (Epoch epoch = 1; epoch <= kSeals; ++epoch) {
      for (uint64_t i = 0; i < 4; ++i) job.Put(row_at(epoch, i), epoch);
      job.Seal();
      job.executor->RunUntilIdle();
    }
    const Stats before = job.CatchUp();
    // A spill has a file for each thread that wrote it.
    EXPECT_LE(job.rig.SstCount(), 14 * job.writers.size() + job.written_bytes / kMiB);
    for (uint64_t row = 0; row < 100; ++row)
      ValueOf(job.WriterOf(row), shape.VnodeOf(row), shape.KeyOf(row) + "absent");
    EXPECT_LE(LooksOf(job.rig.store->GetStats()) - LooksOf(before), 100 * (33 + 14));

    std::map<uint64_t, Epoch> versions;
    const uint64_t stride = shape.OneOf({1, 7, 400});
    for (Epoch epoch = 1; epoch <= std::min(kSeals, 200 * stride); ++epoch) {
      for (uint64_t i = 0; i < 4; ++i) versions[row_at(epoch, i)] = epoch;
      if (epoch % stride != 0) continue;
      ASSERT_OK(job.rig.store->Commit(epoch, {.sync = false}));
      const Snapshot snapshot = Must(job.rig.store->NewSnapshot());
      for (const uint64_t row : {row_at(epoch, 0), row_at(epoch + 1, 0), row_at(epoch / 2, 1)}) {
        ASSERT_TRUE(
            ValueOf(Must(snapshot.Read(job.TableOf(row))), shape.VnodeOf(row), shape.KeyOf(row)) ==
            (versions.contains(row) ? shape.ValueOf(row, versions[row]) : "(none)"));
      }
      job.executor->RunUntilIdle();
    }
    // Each row is rewritten a logarithmic number of times, and not at each commit.
    EXPECT_LE(job.CatchUp().compaction.rows_written, 20 * 4 * kSeals);
  }
}

TEST(EpochsTest, ACommitInsideASpillSplitsItByItsRowsAndNotByTheGapsBetweenEpochs) {
  StoreRig rig;
  for (uint64_t i = 1; i <= 40; ++i) {
    rig.Put(0, NumberKey(i), "v");
    ASSERT_OK(rig.writer->Seal(i << 40));
    rig.Settle();
  }
  const uint64_t before = rig.Settle().storage.files_written;
  ASSERT_GT(before, 0);
  ASSERT_OK(rig.store->Commit(uint64_t{1} << 40));
  EXPECT_LE(rig.Settle().storage.files_written - before, 2 * 6);
  EXPECT_EQ(CountRows(rig.At().Scan(0)), 1);
}

TEST(EpochsTest, AMergeOfManySlicesLeavesRoomInItsLaneForThoseOfSpills) {
  Shape shape(1, {.writers = 1});
  shape.table = {256};
  internal::Tuning tuning = FileForEachCommit();
  tuning.slice_bytes = 4096;
  tuning.max_depth = tuning.max_patient_depth = 1;
  Job job(shape, {.tuning = tuning});
  for (int commit = 0; commit < 2; ++commit) {
    for (uint64_t i = 0; i < 256; ++i) ASSERT_OK(job.writers[0].Put(i, "k", Noise(i, 3000)));
    job.Commit();
  }
  size_t longest_queue = 0;
  while (job.executor->Step()) longest_queue = std::max(longest_queue, job.executor->pending());
  EXPECT_GE(job.CatchUp().storage.files_written, 256);
  EXPECT_LE(longest_queue, 16);
}

}  // namespace
}  // namespace tidemark::test
