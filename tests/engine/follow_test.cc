// A read-only store beside its writer, on a local disk.
#include <gtest/gtest.h>

#include <filesystem>

#include "engine/runtime/environment.h"
#include "tests/support/simulated_file_system.h"
#include "tests/support/status_matchers.h"
#include "tests/support/tiny.h"
#include "tests/support/workload.h"

namespace tidemark::test {
namespace {

using internal::Cat;
using std::chrono::milliseconds;

class FollowTest : public testing::Test {
 protected:
  Options On(const internal::Tuning& tuning, size_t memory_bytes = size_t{256} << 20) {
    return {.runtime = Must(internal::NewRuntime(
                {.memory_bytes = memory_bytes},
                {.file_system = disk,
                 .clock = clock,
                 .random = std::make_shared<SeededRandom>(++runtimes),
                 .executor = executor = std::make_shared<SteppingExecutor>(BaseSeed(), clock),
                 .tuning = tuning}))};
  }
  void OpenWriter(const internal::Tuning& tuning) {
    writer = Must(Store::Open("/store", On(tuning)));
    ThrowIfError(writer->CreateTable("t", {.vnode_count = 1}));
    ThrowIfError(writer->SetRetention({.commits = 10}));
  }
  std::unique_ptr<Store> Follow(const internal::Tuning& tuning,
                                size_t memory_bytes = size_t{256} << 20) {
    Options options = On(tuning, memory_bytes);
    options.read_only = true;
    return Must(Store::Open("/store", options));
  }
  void Commit(Epoch epoch, std::string_view stem, int rows, std::string_view value) {
    Writer table = Must(writer->NewWriter("t"));
    for (int i = 0; i < rows; ++i) ThrowIfError(table.Put(0, Cat(stem, 10000 + i), value));
    ThrowIfError(table.Seal(epoch));
    ThrowIfError(writer->Commit(epoch, {.time = WallTime(std::chrono::seconds(1'700'000'000))}));
  }
  uint64_t BytesReadBy(const std::function<void()>& work) {
    uint64_t bytes = 0;
    disk->SetHook([&](const SystemCall& call) {
      if (call.call == Call::kRead) bytes += call.bytes;
      return Outcome();
    });
    work();
    disk->SetHook({});
    return bytes;
  }

  std::shared_ptr<SimulatedFileSystem> disk = std::make_shared<SimulatedFileSystem>();
  std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>();
  std::shared_ptr<SteppingExecutor> executor;  // The latest runtime's.
  uint64_t runtimes = 0;
  std::unique_ptr<Store> writer;
};

TEST_F(FollowTest, ACopyEqualsItsTableOrIsToldThatItLostItsPlace) {
  Consumer::Tally sum;
  for (int i = 0; i < Scaled(6, 2); ++i) {
    RandomWorkload workload(BaseSeed() * 100 + i, Cat("/store", i), On(TinyTuning(), 1 << 20),
                            [&] { executor->Step(); });
    workload.Run(1000);
    sum.batches += workload.consumer().tally().batches;
    sum.losses += workload.consumer().tally().losses;
  }
  EXPECT_GT(sum.batches, 10);
  EXPECT_GT(sum.losses, 0);
}

TEST_F(FollowTest, ARollbackIsToldEvenWhereItsEpochAndTimeAreUsedAgain) {
  OpenWriter({});
  Commit(1, "a", 1, "1");
  Commit(2, "ghost", 1, "1");
  const auto follower = Follow({});
  const CommitInfo seen = follower->LastCommit();
  ASSERT_OK(writer->Rollback(1));
  Commit(2, "b", 1, "1");
  EXPECT_EQ(Must(follower->WaitForCommit(seen, milliseconds(0))).epoch, 2);
  const Snapshot snapshot = Must(follower->NewSnapshot());
  EXPECT_CODE(snapshot.ChangesSince("t", seen), kOutOfRange, "rolled back");
  const auto changes = Drain(Must(snapshot.ChangesSince("t", follower->ListCommits()[1])));
  ASSERT_EQ(changes.size(), 1);
  EXPECT_EQ(changes[0].key, "b10000");
}

TEST_F(FollowTest, WaitingEndsAtItsDeadline) {
  OpenWriter({});
  const auto follower = Follow({});
  const internal::Duration start = clock->Steady();
  EXPECT_CODE(follower->WaitForCommit(follower->LastCommit(), milliseconds(300)),
              kDeadlineExceeded);
  EXPECT_EQ(clock->Steady() - start, milliseconds(300));
}

TEST_F(FollowTest, RefreshReadsOnlyWhatIsNew) {
  OpenWriter({});
  for (Epoch epoch = 1; epoch <= 40; ++epoch)
    Commit(epoch, Cat(epoch), 100, std::string(1000, 'v'));
  const auto follower = Follow({});
  EXPECT_LE(BytesReadBy([&] { EXPECT_OK(follower->Refresh()); }), 16 << 10);
  Commit(41, "new", 1, "v");
  EXPECT_LE(BytesReadBy([&] { EXPECT_OK(follower->Refresh()); }), 128 << 10);
  EXPECT_EQ(follower->LastCommit().epoch, 41);
}

TEST_F(FollowTest, AJournalLargerThanTheFollowersMemoryStaysWithinIt) {
  constexpr size_t kMemory = size_t{8} << 20;
  disk->PutFile(Cat(std::filesystem::temp_directory_path().string(), "/other"), "");
  OpenWriter({});
  for (Epoch epoch = 1; epoch <= 120; ++epoch)
    Commit(epoch, Cat(epoch, "-"), 100, std::string(1000, 'v'));
  ASSERT_EQ(writer->GetStats().tables[0].files, 0);
  const auto follower = Follow(internal::Tuning::ForBudget(kMemory), kMemory);
  const auto files = disk->Files().size();
  EXPECT_EQ(Drain(Must(Must(follower->NewSnapshot()).Read("t")).Scan(0)).size(), 12000);
  const MemoryStats memory = follower->GetStats().memory;
  EXPECT_LE(memory.write_buffer_bytes + memory.block_cache_bytes + memory.prefetch_bytes, kMemory);
  EXPECT_EQ(disk->Files().size(), files);
}

TEST_F(FollowTest, AScanOutlivesTheWritersMergesWhileItsCommitIsRetained) {
  OpenWriter(TinyTuning());
  Commit(1, "k", 2000, "first");
  ASSERT_OK(writer->Compact("t"));
  const auto follower = Follow(TinyTuning(), 64 << 10);
  const Reader reader = Must(Must(follower->NewSnapshot()).Read("t"));
  Iterator row = reader.Scan(0);
  Iterator late = reader.Scan(0);
  int count = 0;
  for (Epoch epoch = 2; row.Valid(); row.Next(), ++count) {
    ASSERT_EQ(Cat(row.key(), row.value()), Cat("k", 10000 + count, "first"));
    if (count % 400 != 0) continue;
    Commit(epoch++, "k", 2000, "later");
    ASSERT_OK(writer->Compact("t"));
    ASSERT_OK(writer->WaitForIdle());
  }
  EXPECT_OK(row.status());
  EXPECT_EQ(count, 2000);

  ASSERT_OK(writer->SetRetention({.commits = 1}));
  ASSERT_OK(writer->Compact("t"));
  ASSERT_OK(writer->WaitForIdle());
  while (late.Valid()) late.Next();
  EXPECT_CODE(late.status(), kOutOfRange, "retains only");
}

}  // namespace
}  // namespace tidemark::test
