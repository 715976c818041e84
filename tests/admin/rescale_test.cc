// Exports and merges between directories. tests/s3 has those that involve a bucket.

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "engine/runtime/environment.h"
#include "tests/admin/stores.h"
#include "tests/support/simulated_file_system.h"
#include "tests/support/temp_dir.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

using internal::Cat;

std::set<ino_t> InodesOf(const std::string& store) {
  std::set<ino_t> inodes;
  for (const auto& file : std::filesystem::directory_iterator(store + "/sst")) {
    struct stat about{};
    EXPECT_EQ(stat(file.path().c_str(), &about), 0);
    inodes.insert(about.st_ino);
  }
  return inodes;
}

class RescaleTest : public testing::Test {
 protected:
  std::unique_ptr<Store> Open(std::string_view name) { return Must(Store::Open(dir / name)); }
  absl::Status Merge(std::string_view name, std::vector<MergeSource> sources,
                     std::optional<std::string> metadata = std::nullopt) {
    for (MergeSource& source : sources) source.location = dir / source.location;
    return Store::Merge(dir / name, sources, std::move(metadata));
  }
  void Split() {
    ASSERT_OK(ExportLast(*store, dir / "low", kLow));
    ASSERT_OK(ExportLast(*store, dir / "high", kHigh));
  }

  static inline const VnodeSet kLow = VnodeSet::Range(0, 4);
  static inline const VnodeSet kHigh = VnodeSet::Range(4, 8);
  TempDir dir;
  std::unique_ptr<Store> store = Open("store");
};

class UnlikeTablesTest : public RescaleTest {
 protected:
  void SetUp() override {
    for (const auto& [name, count] : {std::pair{"small", 256U}, {"large", 1024U}, {"single", 1U}}) {
      ASSERT_OK(store->CreateTable(name, {.vnode_count = count}));
      Writer writer = Must(store->NewWriter(name));
      for (const Vnode vnode : VnodeSet::Range(0, count)) ASSERT_OK(writer.Put(vnode, "k", name));
      ASSERT_OK(writer.Seal(1));
    }
    ASSERT_OK(store->Commit(1, {.metadata = "first"}));
  }

  absl::Status Rescale(std::string_view name, std::vector<std::string> sources, uint32_t index,
                       uint32_t count) {
    for (std::string& source : sources) source = dir / source;
    return Store::Rescale(dir / name, sources, index, count);
  }
};

TEST_F(UnlikeTablesTest, AreNotSplitByVnodeNumbers) {
  const VnodeSet half = VnodeSet::Range(0, 128);
  for (const absl::Status& status :
       {Merge("part", {{"store", half}}), ExportLast(*store, dir / "part", half)}) {
    EXPECT_CODE(status, kInvalidArgument, "single has 1, small has 256, large has 1024");
    EXPECT_CODE(status, kInvalidArgument, "rescale");
  }
  EXPECT_FALSE(std::filesystem::exists(dir / "part"));
}

TEST_F(UnlikeTablesTest, EachWorkerGetsItsShareOfEveryTableAndOfLaterOnes) {
  for (const uint32_t i : {0, 1}) ASSERT_OK(Rescale(Cat("half-", i), {"store"}, i, 2));
  ASSERT_OK(Rescale("whole", {"half-1", "half-0"}, 0, 1));
  EXPECT_EQ(RowsAt(dir / "whole"), RowsIn(*store));
  EXPECT_TRUE(Open("whole")->HeldVnodes().is_all());

  ASSERT_OK(Rescale("middle", {"half-0", "half-1"}, 1, 3));
  const auto middle = Open("middle");
  EXPECT_EQ(middle->LastCommit(), store->LastCommit());
  ASSERT_OK(middle->CreateTable("later", {.vnode_count = 9}));
  for (const auto& [table, held] :
       {std::pair{"small", "86-170"}, {"large", "342-682"}, {"single", "none"}, {"later", "3-5"}}) {
    EXPECT_EQ(Must(middle->VnodesOf(table)).ToString(), held);
  }

  // A table of which it holds nothing takes part in commits like any other.
  Writer idle = Must(middle->NewWriter("single"));
  EXPECT_CODE(idle.Put(0, "k", "v"), kInvalidArgument, "none");
  for (const ScanOptions& scan : {ScanOptions{}, {.reverse = true}, {.by_key = true}}) {
    const Iterator rows = idle.Scan(VnodeSet::All(), scan);
    EXPECT_TRUE(!rows.Valid() && rows.status().ok());
  }
  ASSERT_OK(idle.Seal(2, {{{VnodeSet::All(), "w"}}}));
  EXPECT_OK(middle->Commit(2));
  EXPECT_OK(middle->Compact("single"));
  EXPECT_FALSE(Must(Must(middle->NewSnapshot()).Changes("single", 1)).Valid());
}

TEST_F(UnlikeTablesTest, SourcesThatOverlapOrLackAPartAreRefused) {
  ASSERT_OK(Rescale("half", {"store"}, 0, 2));
  ASSERT_OK(Rescale("third", {"store"}, 1, 3));
  EXPECT_CODE(Rescale("new", {"half", "third"}, 0, 4), kInvalidArgument,
              "overlap in vnodes 86-127");
  EXPECT_CODE(Rescale("new", {"half", "store"}, 0, 4), kInvalidArgument, "overlap");
  EXPECT_CODE(Rescale("new", {"half"}, 1, 3), kInvalidArgument, "no source holds vnodes 128-170");
  EXPECT_CODE(Rescale("new", {"half"}, 3, 3), kInvalidArgument, "3/3");
  EXPECT_CODE(Rescale("new", {}, 0, 1), kInvalidArgument);
  EXPECT_FALSE(std::filesystem::exists(dir / "new"));
  EXPECT_CODE(Rescale("third", {"half"}, 0, 4), kAlreadyExists);
  EXPECT_OK(Rescale("new", {"half"}, 0, 4));
}

TEST_F(RescaleTest, ExportIsOneCommitThatNeedsNoOtherStore) {
  ASSERT_OK(store->SetRetention({.commits = 5}));
  ASSERT_OK(CommitKeys(*store, 3, 0, 100, "flushed"));
  ASSERT_OK(store->Flush());
  ASSERT_OK(CommitKeys(*store, 5, 50, 100, "in the journal"));
  ASSERT_OK(CommitKeys(*store, 6, 0, 70, "too new"));
  const CommitInfo commit = store->ListCommits().at(2);
  const std::string rows = RowsIn(*store, VnodeSet::All(), 5);
  EXPECT_CODE(Must(store->NewSnapshot(4)).Export(dir / "copy"), kOutOfRange, "commit");
  ASSERT_OK(Must(store->NewSnapshot(5)).Export(dir / "copy"));
  store.reset();
  std::filesystem::remove_all(dir / "store");

  const auto copy = Open("copy");
  EXPECT_EQ(RowsIn(*copy), rows);
  EXPECT_EQ(copy->ListCommits(), std::vector{commit});
  EXPECT_EQ(copy->SafeEpoch(), 5);
  EXPECT_EQ(copy->GetRetention().commits, 5);
  EXPECT_TRUE(copy->HeldVnodes().is_all());
}

TEST_F(RescaleTest, RowsAboveTheExportedEpochStayHiddenWhenItIsUsedAgain) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 10, "one"));
  ASSERT_OK(CommitKeys(*store, 2, 0, 10, "two"));
  ASSERT_OK(store->Flush());
  ASSERT_OK(Must(store->NewSnapshot(1)).Export(dir / "copy"));
  const auto copy = Open("copy");
  ASSERT_OK(CommitKeys(*copy, 2, 0, 0, ""));
  EXPECT_EQ(RowsIn(*copy), RowsIn(*store, VnodeSet::All(), 1));
}

TEST_F(RescaleTest, EmptyStoreExportsAndMerges) {
  ASSERT_OK(store->CreateTable("t", {.vnode_count = 8}));
  Split();
  ASSERT_OK(Merge("whole", {{"low"}, {"high"}}));
  EXPECT_EQ(Open("whole")->ListTables().size(), 1);
}

TEST_F(RescaleTest, PartHoldsOnlyItsVnodes) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "v"));
  Split();
  const auto high = Open("high");
  EXPECT_EQ(high->HeldVnodes(), kHigh);
  EXPECT_EQ(RowsIn(*high), RowsIn(*store, kHigh));
  EXPECT_CODE(high->NewWriter("t", {.vnodes = kLow}), kInvalidArgument);
  EXPECT_CODE(ExportLast(*high, dir / "no", VnodeSet::Range(3, 5)), kInvalidArgument, "4-7");
  EXPECT_CODE(ExportLast(*store, dir / "no", VnodeSet::Range(0, 9)), kInvalidArgument, "0-7");
  EXPECT_CODE(ExportLast(*store, dir / "no", VnodeSet()), kInvalidArgument, "no vnodes");
  EXPECT_FALSE(std::filesystem::exists(dir / "no"));
}

TEST_F(RescaleTest, SplitAndMergeLinkFilesAndDeletedRowsDoNotReturn) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "v"));
  ASSERT_OK(store->Flush());
  Split();
  ASSERT_EQ(InodesOf(dir / "store").size(), 1);
  EXPECT_EQ(InodesOf(dir / "low"), InodesOf(dir / "store"));
  ASSERT_OK(Merge("again", {{"low"}, {"high"}}));
  EXPECT_EQ(InodesOf(dir / "again"), InodesOf(dir / "store"));

  // The low part forgets even its deletes, while the high one still has the file with those rows.
  const auto low = Open("low");
  ASSERT_OK(low->SetRetention({.commits = 1}));
  ASSERT_OK(CommitKeys(*low, 2, 0, 100, ""));
  ASSERT_OK(low->Compact("t"));
  ASSERT_OK(CommitKeys(*Open("high"), 2, 0, 0, ""));
  ASSERT_OK(Merge("whole", {{"low"}, {"high"}}));
  EXPECT_EQ(InodesOf(dir / "whole"), InodesOf(dir / "store"));
  const auto whole = Open("whole");
  EXPECT_EQ(RowsIn(*whole), RowsIn(*store, kHigh));
  ASSERT_OK(whole->Compact("t"));
  EXPECT_EQ(RowsIn(*whole), RowsIn(*store, kHigh));
}

TEST_F(RescaleTest, MergeTakesTheUnionOfTablesAndTheLatestTime) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 16, "v"));
  Split();
  const WallTime later = store->LastCommit().time + std::chrono::hours(1);
  {
    const auto low = Open("low");
    ASSERT_OK(low->CreateTable("only low"));
    ASSERT_OK(low->Commit(2, {.metadata = "a", .time = later}));
    ASSERT_OK(Open("high")->Commit(2, {.metadata = "b"}));
  }
  EXPECT_CODE(Merge("whole", {{"low"}, {"high"}}), kInvalidArgument, "metadata");
  ASSERT_OK(Merge("whole", {{"high", VnodeSet::Of({7})}, {"low"}}, "a+b"));
  const auto whole = Open("whole");
  EXPECT_EQ(whole->ListTables().size(), 2);
  EXPECT_EQ(whole->HeldVnodes().ToString(), "0-3,7");
  EXPECT_EQ(whole->ListCommits(), (std::vector<CommitInfo>{{2, later, "a+b"}}));
}

TEST_F(RescaleTest, MergeRefusesSourcesThatDoNotFitAndLeavesNothing) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 16, "v"));
  Split();
  EXPECT_CODE(Merge("no", {}), kInvalidArgument, "source");
  EXPECT_CODE(Merge("no", {{"low"}, {"absent"}}), kNotFound, "absent");
  EXPECT_CODE(Merge("no", {{"low"}, {"store", VnodeSet::Range(3, 8)}}), kInvalidArgument,
              "vnodes 3");
  EXPECT_CODE(Merge("no", {{"low", kHigh}}), kInvalidArgument, "low");
  EXPECT_CODE(Merge("no", {{"low"}}, std::string(kMaxMetadataBytes + 1, 'x')), kInvalidArgument);
  EXPECT_CODE(Merge("low", {{"low"}, {"high"}}), kAlreadyExists, "low");
  ASSERT_OK(Open("low")->CreateTable("u", {.vnode_count = 8}));
  ASSERT_OK(Open("high")->CreateTable("u", {.vnode_count = 16}));
  EXPECT_CODE(Merge("no", {{"low"}, {"high"}}), kInvalidArgument, "table u");
  ASSERT_OK(store->Commit(2, {.metadata = "at 1"}));
  EXPECT_CODE(Merge("no", {{"low"}, {"store", kHigh}}), kInvalidArgument, "epoch");
  EXPECT_FALSE(std::filesystem::exists(dir / "no"));
  EXPECT_FALSE(std::filesystem::exists(dir / "absent"));
}

TEST_F(RescaleTest, ExportReplacesOnlyAnUnchangedExportOfTheSameStore) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "one"));
  ASSERT_OK(ExportLast(*store, dir / "backup"));
  ASSERT_OK(Open("backup")->Compact("t"));  // Changes no answer.
  ASSERT_OK(CommitKeys(*store, 2, 0, 50, "two"));
  ASSERT_OK(store->Compact("t"));
  ASSERT_OK(ExportLast(*store, dir / "backup"));
  ASSERT_OK(store->WaitForIdle());
  EXPECT_EQ(RowsAt(dir / "backup"), RowsIn(*store));
  EXPECT_EQ(InodesOf(dir / "backup"), InodesOf(dir / "store"));

  EXPECT_CODE(ExportLast(*store, dir / "store"), kAlreadyExists);
  EXPECT_CODE(ExportLast(*Open("other"), dir / "backup"), kAlreadyExists, "another store");
  auto backup = Open("backup");
  EXPECT_CODE(ExportLast(*store, dir / "backup"), kFailedPrecondition, "locked");
  ASSERT_OK(backup->Commit(3));
  backup.reset();
  EXPECT_CODE(ExportLast(*store, dir / "backup"), kAlreadyExists, "changed");

  std::filesystem::create_directory(dir / "papers");
  std::ofstream(dir / "papers/thesis") << "mine";
  EXPECT_CODE(ExportLast(*store, dir / "papers"), kFailedPrecondition);
}

TEST_F(RescaleTest, RestoredStoreTakesOverItsBackup) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "one"));
  ASSERT_OK(ExportLast(*store, dir / "backup"));
  const auto restore = [&](std::string_view name, const VnodeSet& vnodes) {
    ThrowIfError(
        ExportLast(*Must(Store::Open(dir / "backup", {.read_only = true})), dir / name, vnodes));
    return Open(name);
  };
  const auto part = restore("part", kLow);
  const auto first = restore("first", VnodeSet::All());
  const auto second = restore("second", VnodeSet::All());
  EXPECT_CODE(ExportLast(*part, dir / "backup"), kAlreadyExists);
  for (const Epoch epoch : {2, 3}) {
    ASSERT_OK(CommitKeys(*first, epoch, 0, 10, Cat(epoch)));
    ASSERT_OK(ExportLast(*first, dir / "backup"));
  }
  EXPECT_CODE(ExportLast(*second, dir / "backup"), kAlreadyExists);
  EXPECT_CODE(ExportLast(*store, dir / "backup"), kAlreadyExists);
  EXPECT_EQ(RowsAt(dir / "backup"), RowsIn(*first));
}

TEST_F(RescaleTest, DamagedSourceFileDoesNotReplaceAGoodExport) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "one"));
  ASSERT_OK(ExportLast(*store, dir / "backup"));
  const std::string rows = RowsIn(*store);
  const std::set<ino_t> files = InodesOf(dir / "backup");
  ASSERT_OK(CommitKeys(*store, 2, 0, 100, "two"));
  ASSERT_OK(store->Flush());
  const std::filesystem::path file = *std::filesystem::directory_iterator(dir / "store/sst");
  std::filesystem::resize_file(file, 100);
  EXPECT_CODE(ExportLast(*store, dir / "backup"), kDataLoss, file.filename().string());
  std::filesystem::remove(file);
  EXPECT_CODE(ExportLast(*store, dir / "backup"), kDataLoss, file.filename().string());
  EXPECT_EQ(RowsAt(dir / "backup"), rows);
  EXPECT_EQ(InodesOf(dir / "backup"), files);
}

TEST_F(RescaleTest, ExportMendsABackupThatLostAFile) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "one"));
  ASSERT_OK(store->Flush());
  ASSERT_OK(ExportLast(*store, dir / "backup"));
  std::filesystem::remove(*std::filesystem::directory_iterator(dir / "backup/sst"));
  ASSERT_OK(ExportLast(*store, dir / "backup"));
  EXPECT_EQ(RowsAt(dir / "backup"), RowsIn(*store));
}

TEST_F(RescaleTest, SnapshotExportsWhatIsGoneButAReadOnlyOneCannot) {
  ASSERT_OK(CommitKeys(*store, 1, 0, 100, "one"));
  ASSERT_OK(store->Flush());
  const std::string rows = RowsIn(*store);
  const auto follower = Must(Store::Open(dir / "store", {.read_only = true}));
  std::optional<Snapshot> snapshot = Must(store->NewSnapshot());
  ASSERT_OK(store->DropTable("t"));
  ASSERT_OK(store->WaitForIdle());
  ASSERT_OK(snapshot->Export(dir / "copy"));
  EXPECT_EQ(RowsAt(dir / "copy"), rows);

  snapshot = Must(store->NewSnapshot());
  ASSERT_OK(store->WaitForIdle());
  EXPECT_CODE(ExportLast(*follower, dir / "late"), kOutOfRange, "refresh");
  ASSERT_OK(store->Close());
  EXPECT_CODE(snapshot->Export(dir / "closed"), kFailedPrecondition, "closed");
}

// With hard links, and without.
class InterruptedExportTest : public testing::TestWithParam<bool> {
 protected:
  // Calls `check` for a first export, and for one that replaces it, with what was there before.
  void ForBothExports(const std::function<void(const std::string& old_rows)>& check) {
    std::string old_rows = "NOT_FOUND";
    for (const Epoch epoch : {10, 20}) {
      ASSERT_OK(CommitKeys(*store, epoch, 0, 300, Cat("large commit ", epoch)));
      ASSERT_OK(store->Compact("t"));
      ASSERT_OK(CommitKeys(*store, epoch + 1, 0, 9, Cat("small commit ", epoch)));
      ASSERT_OK(store->WaitForIdle());
      check(old_rows);
      old_rows = RowsIn(*store);
    }
  }

  static absl::Status ExportWith(const Store& source, SimulatedFileSystem& its_disk,
                                 const SimulatedFileSystem::Hook& hook) {
    its_disk.SetHook([&](const SystemCall& call) {
      const bool no_link = call.call == Call::kLink && !GetParam();
      return no_link ? Outcome{internal::Errno::cross_device_link} : hook(call);
    });
    const absl::Status status = ExportLast(source, "/backup");
    its_disk.SetHook({});
    return status;
  }

  std::shared_ptr<SimulatedFileSystem> disk = std::make_shared<SimulatedFileSystem>();
  Options options = OnSimulatedDisk(disk);
  std::unique_ptr<Store> store = Must(Store::Open("/store", options));
};

TEST_P(InterruptedExportTest, CrashAtAnyPointLeavesTheOldExportOrTheNew) {
  ForBothExports([&](const std::string& old_rows) {
    const std::string new_rows = RowsIn(*store);
    std::vector<std::shared_ptr<SimulatedFileSystem>> images;
    ASSERT_OK(ExportWith(*store, *disk, [&](const SystemCall& call) {
      if (Mutates(call.call)) {
        images.push_back(disk->AfterKill());
        images.push_back(disk->AfterPowerLoss(BaseSeed() + images.size()));
      }
      return Outcome();
    }));
    EXPECT_EQ(RowsAt("/backup", OnSimulatedDisk(disk->AfterPowerLoss(0))), new_rows);
    std::set<std::string> seen;
    for (const auto& image : images) {
      const Options after = OnSimulatedDisk(image, 1);
      seen.insert(RowsAt("/backup", after));
      // Once a file is there, no job takes the place for an empty one.
      const auto has_file = [](const auto& file) { return file.first.starts_with("/backup/sst/"); };
      if (RowsAt("/backup", after) == "NOT_FOUND" &&
          std::ranges::any_of(image->Files(), has_file)) {
        EXPECT_CODE(Store::Open("/backup", after), kFailedPrecondition, "export");
      }
      ASSERT_OK(ExportLast(*Must(Store::Open("/store", after)), "/backup"));
      ASSERT_EQ(RowsAt("/backup", after), new_rows);
    }
    EXPECT_TRUE(seen == (std::set{old_rows, new_rows}));
  });
}

TEST_P(InterruptedExportTest, FailureOfAnyCallLeavesTheOldExportOrTheNew) {
  ForBothExports([&](const std::string& old_rows) {
    const std::string new_rows = RowsIn(*store);
    int failures = 0;
    while (true) {
      // On a copy, so that each round begins with the old export.
      const auto copy = disk->AfterKill();
      const auto source = Must(Store::Open("/store", OnSimulatedDisk(copy, 1)));
      ASSERT_OK(source->WaitForIdle());
      int left = failures + 1;
      const absl::Status status = ExportWith(*source, *copy, [&](const SystemCall& call) {
        return Mutates(call.call) && --left == 0 ? Outcome{internal::Errno::io_error} : Outcome();
      });
      const std::string rows = RowsAt("/backup", OnSimulatedDisk(copy->AfterPowerLoss(failures)));
      ASSERT_TRUE(rows == new_rows || (!status.ok() && rows == old_rows)) << status;
      if (left > 0) {
        ASSERT_OK(status);
        break;
      }
      ++failures;
    }
    EXPECT_GT(failures, 5);
    ASSERT_OK(ExportLast(*store, "/backup"));
  });
}

INSTANTIATE_TEST_SUITE_P(Links, InterruptedExportTest, testing::Bool());

TEST(RandomRescalingTest, EveryStoreAgreesWithTheModel) {
  for (int i = 0; i < Scaled(20, 3) && !HasFailure(); ++i) {
    const uint64_t seed = BaseSeed() + i;
    RunRandomRescaling(seed, OnSimulatedDisk(std::make_shared<SimulatedFileSystem>(), seed),
                       [](const std::string& name) { return "/" + name; });
  }
}

}  // namespace
}  // namespace tidemark::test
