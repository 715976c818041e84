// Storage faults that users of other state stores have met, one story to a test.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/coding.h"
#include "tests/durability/machine.h"
#include "tests/support/status_matchers.h"

namespace tidemark::test {
namespace {

using internal::Cat;
using internal::Errno;

class StorageFault : public testing::Test {
 protected:
  // Rows enough for a journal record, and for spills.
  static constexpr int kFew = 10;
  static constexpr int kMany = 400;

  StorageFault() {
    Restart(disk);
    ThrowIfError(store->CreateTable("t", {.vnode_count = 1}));
  }
  ~StorageFault() override { disk->SetHook(nullptr); }

  void Restart(Disk image) {
    writer.reset();
    store = nullptr;
    disk = std::move(image);
    machine.emplace(disk, ++openings_, SmallTuning(0));
    store = Must(machine->Open());
  }

  Writer& TheWriter() { return writer ? *writer : writer.emplace(Must(store->NewWriter("t"))); }

  // Of about 100 bytes each, which do not compress. Keys rise with the epoch.
  absl::Status PutRows(Epoch epoch, int rows) {
    for (int i = 0; i < rows; ++i) {
      std::string value;
      while (value.size() < 90) internal::AppendFixed(value, random_.Next());
      TM_RETURN_IF_ERROR(TheWriter().Put(0, Key().Uint64(epoch).Int64(i), value));
    }
    return absl::OkStatus();
  }

  absl::Status CommitRows(Epoch epoch, int rows) {
    TM_RETURN_IF_ERROR(PutRows(epoch, rows));
    TM_RETURN_IF_ERROR(TheWriter().Seal(epoch));
    return store->Commit(epoch);
  }

  static int CountRows(const Snapshot& snapshot) {
    int rows = 0;
    Iterator row = Must(snapshot.Read("t")).Scan(0);
    for (; row.Valid(); row.Next()) ++rows;
    ThrowIfError(row.status());
    return rows;
  }
  int CountRows() const { return CountRows(Must(store->NewSnapshot())); }

  void FailCalls(Call call, const std::string& path_end, Errno error) const {
    disk->SetHook([=](const SystemCall& made) {
      return made.call == call && made.path.ends_with(path_end) ? Outcome{error} : Outcome();
    });
  }

  std::set<std::string> Ssts() const {
    std::set<std::string> paths;
    for (const auto& [path, bytes] : disk->Files()) {
      if (path.ends_with(".sst")) paths.insert(path);
    }
    return paths;
  }

  // Commits until the disk refuses one. Gives the last epoch that it took.
  Epoch FillTheDisk() {
    ThrowIfError(store->SetRetention({.commits = 1}));
    for (Epoch epoch = 1; epoch <= 3; ++epoch) ThrowIfError(CommitRows(epoch, kMany));
    ThrowIfError(store->WaitForIdle());
    disk->SetCapacity(disk->used_bytes());
    absl::Status status;
    while (status.ok()) status = CommitRows(store->LastCommit().epoch + 1, kFew);
    EXPECT_CODE(status, kResourceExhausted, "No space left");
    return store->LastCommit().epoch;
  }

  Disk disk = std::make_shared<SimulatedFileSystem>();
  std::optional<Machine> machine;
  std::unique_ptr<Store> store;
  std::optional<Writer> writer;

 private:
  SeededRandom random_{0};
  uint64_t openings_ = 0;
};

TEST_F(StorageFault, RecordsAfterOneThatAFullDiskToreStillOpen) {
  Epoch epoch = 0;
  for (const uint64_t written : {1, 39, 40, 41, 500}) {
    disk->SetHook([written, writes = 0](const SystemCall& call) mutable {
      // Room is made in larger pieces than this record.
      const bool record = call.bytes > 1000 && call.bytes < 1500;
      if (call.call != Call::kWrite || (writes == 0 && !record)) return Outcome();
      return ++writes == 1 ? Outcome{.max_bytes = written} : Outcome{Errno::no_space_on_device};
    });
    EXPECT_CODE(CommitRows(++epoch, kFew), kResourceExhausted);
    disk->SetHook(nullptr);
    EXPECT_EQ(Must(Machine(disk->AfterKill()).Open())->LastCommit().epoch, epoch - 1);
    ASSERT_OK(CommitRows(++epoch, 1));
    Restart(disk->AfterPowerLoss(written));
    EXPECT_EQ(store->LastCommit().epoch, epoch);
    EXPECT_EQ(CountRows(), epoch / 2 * (kFew + 1));
  }
}

TEST_F(StorageFault, ACommitRefusedForRoomKeepsItsRowsAndSucceedsOnceThereIsSome) {
  const Epoch refused = FillTheDisk() + 1;
  const int rows = CountRows();
  EXPECT_CODE(store->Commit(refused), kResourceExhausted);
  disk->SetCapacity(UINT64_MAX);
  ASSERT_OK(store->Commit(refused));
  Restart(disk->AfterPowerLoss(0));
  EXPECT_EQ(CountRows(), rows + kFew);
}

TEST_F(StorageFault, APutRefusedForRoomSucceedsOnceThereIsSome) {
  disk->SetCapacity(disk->used_bytes());
  absl::Status status;
  int rows = 0;
  for (; status.ok(); rows += status.ok()) {
    ASSERT_LT(rows, 100'000) << "memory grows without bound";
    status = TheWriter().Put(0, Key().Int64(rows), std::string(100, 'v'));
  }
  EXPECT_CODE(status, kResourceExhausted);
  disk->SetCapacity(UINT64_MAX);
  ASSERT_OK(CommitRows(1, kMany));
  EXPECT_EQ(CountRows(), rows + kMany);
}

TEST_F(StorageFault, OnAFullDiskTheStoreOpensAndAWatermarkFreesSpace) {
  const Epoch last = FillTheDisk();
  const uint64_t full = disk->used_bytes();
  const Disk image = disk->AfterKill();
  image->SetCapacity(full);
  Restart(image);
  ASSERT_OK(TheWriter().Seal(last + 1, {{{VnodeSet::All(), Key().Uint64(4).ToString()}}}));
  ASSERT_OK(store->Commit(last + 1));
  ASSERT_OK(store->WaitForIdle());
  EXPECT_LT(disk->used_bytes(), full / 2);
  EXPECT_OK(CommitRows(last + 2, kMany));
}

TEST_F(StorageFault, OnAFullDiskTheStoreClosesAndOpensAndADroppedTableFreesSpace) {
  FillTheDisk();
  const uint64_t full = disk->used_bytes();
  Restart(disk);
  ASSERT_OK(store->DropTable("t"));
  ASSERT_OK(store->WaitForIdle());
  EXPECT_LT(disk->used_bytes(), full / 2);
}

TEST_F(StorageFault, AFailedSyncIsUnknownStopsWritesAndIsSettledByReopening) {
  ASSERT_OK(store->SetRetention({.commits = 1}));
  ASSERT_OK(CommitRows(1, kMany));
  ASSERT_OK(CommitRows(2, 1));
  ASSERT_OK(store->WaitForIdle());
  const std::set<std::string> before = Ssts();
  // Had this commit counted, all those files would have gone.
  ASSERT_OK(TheWriter().Seal(3, {{{VnodeSet::All(), "\xff"}}}));
  disk->SetHook([written = false](const SystemCall& call) mutable {
    written |= call.call == Call::kWrite && call.bytes < 500;
    return written && call.call == Call::kSync ? Outcome{Errno::io_error} : Outcome();
  });
  EXPECT_CODE(store->Commit(3), kUnknown, "reopen");
  disk->SetHook(nullptr);
  EXPECT_CODE(store->Commit(3), kUnknown);
  EXPECT_CODE(store->CreateTable("u"), kUnknown);
  machine->executor->RunUntilIdle();
  EXPECT_EQ(Ssts(), before);
  EXPECT_EQ(CountRows(), kMany + 1);

  writer.reset();
  store = nullptr;
  Restart(disk);
  const Epoch settled = store->LastCommit().epoch;
  EXPECT_EQ(CountRows(), settled == 3 ? 0 : kMany + 1);
  Restart(disk->AfterPowerLoss(0));
  EXPECT_EQ(store->LastCommit().epoch, settled);
}

TEST_F(StorageFault, NoRetryRollbackOrReopeningUsesAFileNameAgain) {
  std::multiset<std::string> created;
  int syncs = 0;
  const auto hook = [&](const SystemCall& call) {
    if (!call.path.ends_with(".sst")) return Outcome();
    if (call.call == Call::kCreate) created.emplace(call.path);
    return call.call == Call::kSync && ++syncs % 2 == 1 ? Outcome{Errno::io_error} : Outcome();
  };
  for (int round = 0; round < 6; ++round) {
    disk->SetHook(hook);
    ASSERT_OK(CommitRows(1, kFew));
    while (!store->Flush().ok()) continue;
    writer.reset();
    ASSERT_OK(store->Rollback(0));
    if (round % 2 == 1) Restart(disk->AfterPowerLoss(round));
  }
  EXPECT_GE(created.size(), 12);
  EXPECT_EQ(std::set(created.begin(), created.end()).size(), created.size());
}

TEST_F(StorageFault, AnEntryPinsItsFileSoOtherBytesUnderTheNameAreRefused) {
  // Two futures of one machine, which draw the same ids for other rows.
  std::vector<Disk> futures;
  const Disk start = disk->AfterKill();
  for (const std::string value : {"one", "two"}) {
    Machine twin(futures.emplace_back(start->AfterKill()));
    const auto opened = Must(twin.Open());
    Writer rows = Must(opened->NewWriter("t"));
    ASSERT_OK(rows.Put(0, "key", value));
    ASSERT_OK(rows.Seal(1));
    ASSERT_OK(opened->Commit(1));
    ASSERT_OK(opened->Flush());
  }
  Restart(futures[0]);
  const std::string path = *Ssts().begin();
  disk->PutFile(path, futures[1]->Files().at(path));
  Restart(disk);
  EXPECT_CODE(Must(Must(store->NewSnapshot()).Read("t")).Get(0, "key", nullptr), kDataLoss, path);
}

TEST_F(StorageFault, AMergeWhoseRecordIsLostKeepsItsOutput) {
  for (Epoch epoch = 1; epoch <= 2; ++epoch) ASSERT_OK(CommitRows(epoch, kFew));
  ASSERT_OK(store->Flush());
  ASSERT_OK(store->WaitForIdle());
  const Disk before = disk->AfterKill();
  ASSERT_OK(store->Compact("t"));
  ASSERT_OK(store->WaitForIdle());
  const std::set<std::string> merged = Ssts();
  for (const auto& [path, bytes] : before->Files()) {
    if (path.ends_with(".sst")) before->EraseFile(path);
  }
  for (const std::string& path : merged) before->PutFile(path, disk->Files().at(path));
  Restart(before);
  ASSERT_OK(store->WaitForIdle());
  EXPECT_CODE(Must(Must(store->NewSnapshot()).Read("t")).Scan(0).status(), kDataLoss, "missing");
  EXPECT_EQ(Ssts(), merged);
}

TEST_F(StorageFault, PinsProtectFilesHoweverOldTheyAre) {
  ASSERT_OK(store->SetRetention({.commits = 1}));
  ASSERT_OK(CommitRows(1, kMany));
  std::optional<Snapshot> snapshot = Must(store->NewSnapshot());
  ASSERT_OK(TheWriter().Seal(2, {{{VnodeSet::All(), Key().Uint64(2).ToString()}}}));
  ASSERT_OK(store->Commit(2));
  ASSERT_OK(PutRows(3, kMany));  // These spill, and no version names the spills.

  machine->clock->Sleep(std::chrono::years(1));
  ASSERT_OK(store->Compact("t"));
  ASSERT_OK(store->WaitForIdle());
  EXPECT_GT(store->GetStats().storage.spill_bytes, 0);
  EXPECT_GT(store->GetStats().storage.pinned_bytes, 0);
  EXPECT_EQ(CountRows(*snapshot), kMany);
  ASSERT_OK(CommitRows(3, 0));
  EXPECT_EQ(CountRows(), kMany);

  snapshot.reset();
  ASSERT_OK(store->WaitForIdle());
  EXPECT_OK(CheckNoOrphans(*store, *disk));
}

TEST_F(StorageFault, WhatWasSpilledOrFlushedButNeverCommittedIsGoneAfterReopening) {
  ASSERT_OK(CommitRows(1, kFew));
  for (const bool crash : {false, true}) {
    ASSERT_OK(PutRows(2, kMany));
    ASSERT_OK(TheWriter().Seal(2, {{{VnodeSet::All(), "\xff"}}}));
    ASSERT_OK(PutRows(3, kMany));
    ASSERT_OK(store->Flush());
    ASSERT_OK(store->WaitForIdle());
    ASSERT_GT(store->GetStats().write.spills, 0);
    Restart(crash ? disk->AfterKill() : disk);
    EXPECT_EQ(CountRows(), kFew);
    ASSERT_OK(store->WaitForIdle());
    EXPECT_OK(CheckNoOrphans(*store, *disk));
  }
  ASSERT_OK(CommitRows(3, 1));
  EXPECT_EQ(CountRows(), kFew + 1);
}

TEST_F(StorageFault, BackgroundFailuresAreCountedLoggedAndRetriedUnasked) {
  FailCalls(Call::kCreate, ".sst", Errno::io_error);
  Epoch epoch = 0;
  while (store->GetStats().compaction.background_failures == 0) {
    ASSERT_OK(CommitRows(++epoch, kFew));
    machine->executor->RunUntilIdle();
  }
  EXPECT_NE(machine->log.find("Input/output error"), std::string::npos) << machine->log;
  EXPECT_CODE(store->WaitForIdle(), kUnavailable, ".sst");

  disk->SetHook(nullptr);
  machine->clock->Sleep(std::chrono::minutes(5));
  machine->executor->RunUntilIdle();
  EXPECT_FALSE(Ssts().empty());
  EXPECT_EQ(CountRows(), epoch * kFew);
}

TEST_F(StorageFault, ARefusalOfTheFileSystemIsPermissionDenied) {
  ASSERT_OK(CommitRows(1, kFew));
  FailCalls(Call::kCreate, ".sst", Errno::permission_denied);
  EXPECT_CODE(store->Flush(), kPermissionDenied, ".sst");
  FailCalls(Call::kWrite, ".journal", Errno::read_only_file_system);
  EXPECT_CODE(CommitRows(2, 1), kPermissionDenied, ".journal");
}

TEST_F(StorageFault, InputPastALimitIsRefusedBeforeAnyIo) {
  Writer& rows = TheWriter();
  ASSERT_OK(rows.Seal(1));
  machine->executor->RunUntilIdle();
  disk->SetHook([](const SystemCall& call) {
    ADD_FAILURE() << NameOf(call.call) << " of " << call.path;
    return Outcome();
  });
  const std::string bytes(kMaxValueBytes + 1, 'x');
  const auto past = [&](size_t limit) { return std::string_view(bytes).substr(0, limit + 1); };
  EXPECT_CODE(rows.Put(0, past(kMaxKeyBytes), ""), kInvalidArgument, "64 KiB");
  EXPECT_CODE(rows.Delete(0, past(kMaxKeyBytes)), kInvalidArgument, "64 KiB");
  EXPECT_CODE(rows.Put(0, "", past(kMaxValueBytes)), kInvalidArgument, "64 MiB");
  EXPECT_CODE(store->Commit(1, {std::string(past(kMaxMetadataBytes))}), kInvalidArgument, "16 MiB");
  EXPECT_CODE(store->CreateTable(past(kMaxTableNameBytes)), kInvalidArgument, "255");
  EXPECT_CODE(store->CreateTable("u", {kMaxVnodeCount + 1}), kInvalidArgument, "32768");
  machine->executor->RunUntilIdle();
  disk->SetHook(nullptr);
  ASSERT_OK(CommitRows(2, 0));
  EXPECT_EQ(CountRows(), 0);
}

TEST_F(StorageFault, ASecondHostIsKeptOutWhereFolderLocksAreLocal) {
  disk->IgnoreFolderLocks();
  EXPECT_CODE(Machine(disk, 99).Open(), kFailedPrecondition, "locked");
}

TEST_F(StorageFault, MergesGoRoundADamagedFile) {
  constexpr int kRows = 60;
  const auto commit = [&](Epoch epoch) {
    for (int i = 0; i < kRows; ++i)
      ASSERT_OK(TheWriter().Put(0, Key().Int64(i).Uint64(epoch), std::string(90, 'v')));
    ASSERT_OK(TheWriter().Seal(epoch));
    ASSERT_OK(store->Commit(epoch));
    machine->clock->Sleep(std::chrono::milliseconds(100));
    machine->executor->RunUntilIdle();
  };
  commit(1);
  ASSERT_OK(store->Flush());
  ASSERT_OK(store->Close());
  for (auto [path, bytes] : disk->Files()) {
    if (!path.ends_with(".sst")) continue;
    bytes[10] ^= 1;
    disk->PutFile(path, bytes);
    break;
  }
  Restart(disk);
  uint64_t deepest = 0;
  for (Epoch epoch = 2; epoch <= 120; ++epoch) {
    commit(epoch);
    deepest = std::max(deepest, store->GetStats().tables.at(0).depth);
  }
  const Stats stats = store->GetStats();
  EXPECT_LE(deepest, SmallTuning(0).max_patient_depth + 2);
  EXPECT_LE(stats.compaction.background_failures, 2);
  EXPECT_NE(stats.ToPrometheus().find("tidemark_table_damaged_files{table=\"t\"} 1\n"),
            std::string::npos);
  EXPECT_CODE(store->Compact("t"), kDataLoss, ".sst");
}

TEST_F(StorageFault, ACrashLoopLeavesNoFileAndNoLongManifest) {
  uint64_t early_bytes = 0;
  for (Epoch epoch = 1; epoch <= 80; ++epoch) {
    ASSERT_OK(store->Commit(epoch));
    ASSERT_OK(PutRows(epoch, kMany));
    ASSERT_OK(store->WaitForIdle());
    Restart(disk->AfterKill());
    ASSERT_OK(store->WaitForIdle());
    ASSERT_OK(CheckNoOrphans(*store, *disk));
    ASSERT_OK(store->Close());
    if (epoch == 30) early_bytes = store->GetStats().journal.manifest_bytes;
    Restart(disk);
  }
  EXPECT_LE(store->GetStats().journal.manifest_bytes, early_bytes + 16);
}

}  // namespace
}  // namespace tidemark::test
