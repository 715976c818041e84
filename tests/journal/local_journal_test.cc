#include "journal/local_journal.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/coding.h"
#include "journal/local_layout.h"
#include "tests/support/simulated_file_system.h"
#include "tests/support/status_matchers.h"

namespace tidemark::internal {
namespace {

using test::Call;
using test::Must;
using test::Outcome;
using test::SystemCall;
using Disk = std::shared_ptr<test::SimulatedFileSystem>;

constexpr std::string_view kJournalRoot = "/data/store";

Disk NewDisk(uint64_t seed = 0) { return std::make_shared<test::SimulatedFileSystem>(seed); }
std::string InStore(std::string_view name) { return Cat(kJournalRoot, "/", name); }

std::unique_ptr<LocalJournal> JournalOn(const Disk& disk, uint64_t seed = 1) {
  Tuning tuning;
  tuning.journal_volume_bytes = 16 * kKiB;
  tuning.journal_bytes = 128 * kKiB;
  tuning.journal_reserve_bytes = 1 * kKiB;
  return std::make_unique<LocalJournal>(
      LocalFolder(std::make_shared<DescriptorCache>(disk, 4), kJournalRoot),
      std::make_shared<test::SeededRandom>(seed), tuning);
}

std::unique_ptr<LocalJournal> OpenedJournalOn(const Disk& disk) {
  auto journal = JournalOn(disk);
  test::ThrowIfError(journal->OpenForWriting("manifest 0").status());
  return journal;
}

RecordNumber LastNumber(const JournalContents& contents) {
  return contents.records.empty() ? contents.manifest.number : contents.records.back().number;
}

// Appends, syncs and checkpoints at random, and knows what a reader may find afterwards.
class JournalDriver {
 public:
  explicit JournalDriver(uint64_t seed) : random_(seed) {}

  absl::Status Open(const Disk& disk) {
    journal_ = nullptr;
    auto journal = JournalOn(disk, random_.Next());
    TM_ASSIGN_OR_RETURN(const JournalContents contents, journal->OpenForWriting("manifest 0"));
    Check(contents);
    payloads_.resize(LastNumber(contents));
    synced_ = payloads_.size();
    journal_ = std::move(journal);
    return absl::OkStatus();
  }

  absl::Status Step() {
    if (random_.OneIn(8)) return Checkpoint();
    const uint64_t size = random_.Below(random_.OneIn(20) ? 70'000 : random_.OneIn(2) ? 6000 : 50);
    payloads_.emplace_back(size, static_cast<char>(random_.Below(3)));
    const bool sync = random_.OneIn(2);
    absl::Status status = journal_->Append(payloads_.back(), {.sync = sync});
    if (status.ok() && sync) synced_ = payloads_.size();
    if (!status.ok() && !absl::IsUnknown(status)) payloads_.pop_back();
    return status;
  }

  // A copy of what is known, without the journal.
  JournalDriver Fork(uint64_t seed) const {
    JournalDriver fork(seed);
    fork.payloads_ = payloads_;
    fork.synced_ = synced_;
    fork.keep_from_ = keep_from_;
    return fork;
  }

  void Check(const JournalContents& contents) const {
    ASSERT_GE(LastNumber(contents), synced_);
    ASSERT_LE(LastNumber(contents), payloads_.size());
    ASSERT_EQ(contents.manifest.payload, Cat("manifest ", contents.manifest.number));
    RecordNumber number = LastNumber(contents) + 1 - contents.records.size();
    ASSERT_LE(number, keep_from_);
    for (const JournalEntry& record : contents.records) {
      ASSERT_EQ(record.number, number++);
      ASSERT_TRUE(record.payload == payloads_[record.number - 1]) << "record " << record.number;
    }
  }

  void Close() { journal_ = nullptr; }
  size_t appended() const { return payloads_.size(); }

 private:
  absl::Status Checkpoint() {
    TM_RETURN_IF_ERROR(journal_->Sync());
    synced_ = payloads_.size();
    keep_from_ = std::max(keep_from_, synced_ + 1 - std::min(synced_, random_.Below(4)));
    return journal_->Checkpoint(Cat("manifest ", synced_), synced_, keep_from_);
  }

  test::SeededRandom random_;
  std::unique_ptr<LocalJournal> journal_;
  std::vector<std::string> payloads_;
  RecordNumber synced_ = 0;
  RecordNumber keep_from_ = 1;
};

// Recovers from `image` and writes on. If `again`, the power fails at each step of that, too.
void RecoverJournal(const JournalDriver& before, const Disk& image, uint64_t seed, bool again) {
  JournalDriver driver = before.Fork(seed);
  uint64_t calls = 0;
  if (again) {
    image->SetHook([&](const SystemCall& call) {
      if (Mutates(call.call))
        RecoverJournal(driver, image->AfterPowerLoss(seed + ++calls), seed, false);
      return Outcome();
    });
  }
  ASSERT_OK(driver.Open(image));
  for (int i = 0; i < 3; ++i) ASSERT_OK(driver.Step());
  driver.Close();
  image->SetHook(nullptr);
  driver.Check(Must(JournalOn(image)->Read()));
}

// The manifest and the volumes.
std::map<std::string, std::string> VitalFiles(const Disk& disk) {
  auto files = disk->Files();
  for (const char* name : {"lock", "synced"}) files.erase(InStore(name));
  return files;
}

TEST(LocalJournal, SurvivesPowerLossAndAKillAtEveryCallAlsoInRecovery) {
  const Disk disk = NewDisk();
  JournalDriver driver(7);
  uint64_t points = 0;
  disk->SetHook([&](const SystemCall& call) {
    if (!Mutates(call.call) || HasFailure()) return Outcome();
    SCOPED_TRACE(Cat("before call ", ++points, ": ", NameOf(call.call), " ", call.path));
    for (uint64_t i = 0; i < 3; ++i) {
      RecoverJournal(driver, disk->AfterPowerLoss(points * 3 + i), points, i + points % 4 == 0);
    }
    RecoverJournal(driver, disk->AfterKill(), points, points % 4 == 1);
    return Outcome();
  });
  ASSERT_OK(driver.Open(disk));
  for (int i = 0; i < 80; ++i) ASSERT_OK(driver.Step());
  driver.Close();
  EXPECT_GT(points, 200);
}

// Whether the run got as far as the fault.
bool RunJournalWithFault(uint64_t nth, Errno error, uint64_t failures) {
  SCOPED_TRACE(Cat("call ", nth, " fails with ", static_cast<int>(error), " ", failures, " times"));
  const Disk disk = NewDisk(nth);
  uint64_t calls = 0;
  disk->SetHook([&](const SystemCall& call) {
    ++calls;
    if (calls < nth || calls > nth + failures) return Outcome();
    if (calls == nth) return Outcome{.max_bytes = std::max<uint64_t>(1, call.bytes - nth % 60)};
    return Outcome{error};
  });
  JournalDriver driver(3);
  while (!driver.Open(disk).ok()) continue;
  for (int i = 0; i < 30; ++i) {
    const absl::Status status = driver.Step();
    if (absl::IsUnknown(status)) {
      while (!driver.Open(disk).ok()) continue;
    } else if (!status.ok()) {
      EXPECT_EQ(status.code(), FileError(error, "", "").code()) << status;
    }
  }
  driver.Close();
  driver.Check(Must(JournalOn(disk->AfterPowerLoss(nth))->Read()));
  const JournalContents contents = Must(JournalOn(disk->AfterKill())->Read());
  driver.Check(contents);
  EXPECT_EQ(LastNumber(contents), driver.appended());
  return calls >= nth;
}

TEST(LocalJournal, KeepsItsPromisesWhicheverCallFails) {
  for (uint64_t nth = 1; !HasFailure() && RunJournalWithFault(nth, Errno::io_error, 1); ++nth) {
    RunJournalWithFault(nth, Errno::no_space_on_device, 1);
    RunJournalWithFault(nth, Errno::io_error, 7);
  }
}

TEST(LocalJournal, AReaderBesideAWriterSeesNoDamageAndNeverGoesBack) {
  const Disk disk = NewDisk();
  JournalDriver driver(11);
  ASSERT_OK(driver.Open(disk));
  test::SeededRandom random(5);
  bool writing = false;
  disk->SetHook([&](const SystemCall& call) {
    if (std::exchange(writing, true)) return Outcome();
    for (uint64_t steps = random.OneIn(20) ? random.Below(30) : 0; steps > 0; --steps) {
      EXPECT_OK(driver.Step());
    }
    writing = false;
    return Outcome{.max_bytes = std::max<uint64_t>(4096, call.bytes / 2)};
  });
  for (int i = 0; i < 300 && !HasFailure(); ++i) {
    const size_t before = driver.appended();
    EXPECT_GE(LastNumber(Must(JournalOn(disk)->Read())), before);
  }
  disk->SetHook(nullptr);
}

TEST(LocalJournal, ASmallSyncedRecordIsOneWriteAndOneSyncOnceVolumesGoRound) {
  const Disk disk = NewDisk();
  const auto journal = OpenedJournalOn(disk);
  std::map<Call, int> calls;
  disk->SetHook([&](const SystemCall& call) {
    calls[call.call] += call.path.ends_with(".journal");
    return Outcome();
  });
  for (RecordNumber number = 1; number <= 2000; ++number) {
    if (number == 1001) calls.clear();
    ASSERT_OK(journal->Append(std::string(200, 'x'), {}));
    if (const auto cut = journal->WantedCut()) {
      ASSERT_OK(journal->Checkpoint("", number, *cut));
    }
    ASSERT_LE(disk->used_bytes(), 128 * kKiB);
  }
  const int volumes = calls[Call::kRename];
  EXPECT_LT(volumes, 20);
  EXPECT_EQ(calls[Call::kCreate], 0);
  // Each volume adds its header and its link.
  EXPECT_EQ(calls[Call::kWrite], 1000 + 2 * volumes);
  EXPECT_EQ(calls[Call::kSync], 1000 + 2 * volumes);
  disk->SetHook(nullptr);
}

TEST(LocalJournal, OtherWorkIsDoneBetweenARecordsWriteAndItsSync) {
  const Disk disk = NewDisk();
  const auto journal = OpenedJournalOn(disk);
  for (int i = 0; i < 20; ++i) ASSERT_OK(journal->Append(std::string(100, 'x'), {}));
  std::string order;
  disk->SetHook([&](const SystemCall& call) {
    if (call.call == Call::kWrite) order += call.path.ends_with("/synced") ? " mark" : "write ";
    if (call.call == Call::kSync) order += "sync";
    return Outcome();
  });
  ASSERT_OK(journal->Append("x", {.meanwhile = [&] { order += "work "; }}));
  disk->SetHook(nullptr);
  EXPECT_TRUE(order.ends_with("write work sync mark")) << order;
}

TEST(LocalJournal, AWidenedJournalWritesOverItsLargeVolumes) {
  const Disk disk = NewDisk();
  const auto journal = OpenedJournalOn(disk);
  journal->SetLimits(512 * kKiB, 0);
  int created = 0;
  disk->SetHook([&](const SystemCall& call) {
    created += call.call == Call::kCreate && call.path.ends_with(".journal");
    return Outcome();
  });
  for (RecordNumber number = 1; number <= 100; ++number) {
    ASSERT_OK(journal->Append(std::string(40 * kKiB, 'x'), {}));
    if (const auto cut = journal->WantedCut()) {
      ASSERT_OK(journal->Checkpoint("", number, *cut));
    }
    ASSERT_LE(disk->used_bytes(), 512 * kKiB);
  }
  disk->SetHook(nullptr);
  EXPECT_LE(created, 12);
}

TEST(LocalJournal, OnAFullDiskItOpensAndTheReserveTakesRecords) {
  const Disk disk = NewDisk();
  auto journal = OpenedJournalOn(disk);
  disk->SetCapacity(disk->used_bytes() + 6000);
  absl::Status status;
  while (status.ok()) status = journal->Append(std::string(100, 'x'), {});
  EXPECT_CODE(status, kResourceExhausted, "No space left");

  journal = nullptr;
  journal = OpenedJournalOn(disk);
  for (int i = 0; i < 5; ++i)
    EXPECT_OK(journal->Append(std::string(99, 'r'), {.use_reserve = true}));
  EXPECT_CODE(journal->Append(std::string(9000, 'r'), {.use_reserve = true}), kResourceExhausted);
  disk->SetCapacity(UINT64_MAX);
  EXPECT_OK(journal->Append("after", {}));
  EXPECT_EQ(Must(journal->Read()).records.back().payload, "after");
}

TEST(LocalJournal, ARecordWhoseSyncFailedIsDurableOnceAnOpenHasShownIt) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Disk disk = NewDisk(seed);
    auto journal = OpenedJournalOn(disk);
    ASSERT_OK(journal->Append("first", {}));
    disk->SetHook([](const SystemCall& call) {
      return Outcome{call.call == Call::kSync ? Errno::io_error : kNoError};
    });
    EXPECT_CODE(journal->Append("second", {}), kUnknown, "reopen");
    disk->SetHook(nullptr);
    EXPECT_CODE(journal->Append("third", {}), kUnknown);
    EXPECT_CODE(journal->Checkpoint("", 1, 1), kUnknown);
    EXPECT_CODE(journal->ConfirmOwner(), kUnknown);
    journal = nullptr;
    EXPECT_EQ(LastNumber(Must(JournalOn(disk)->OpenForWriting(std::nullopt))), 2);
    EXPECT_EQ(LastNumber(Must(JournalOn(disk->AfterPowerLoss(seed))->Read())), 2);
  }
}

// Manifests and deletions rest on Sync, so it must not pass over what the opening left undone.
TEST(LocalJournal, SyncMakesTheRepairsThatAnOpeningHadNoRoomFor) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const Disk disk = NewDisk(seed);
    auto journal = OpenedJournalOn(disk);
    ASSERT_OK(journal->Append("first", {}));
    disk->SetHook([](const SystemCall& call) {
      return Outcome{call.call == Call::kSync ? Errno::io_error : kNoError};
    });
    EXPECT_CODE(journal->Append("second", {}), kUnknown);
    journal = nullptr;
    disk->SetHook([](const SystemCall& call) {
      return Outcome{call.call == Call::kWrite ? Errno::no_space_on_device : kNoError};
    });
    journal = OpenedJournalOn(disk);
    EXPECT_CODE(journal->Sync(), kResourceExhausted);
    disk->SetHook(nullptr);
    EXPECT_OK(journal->Sync());
    EXPECT_EQ(LastNumber(Must(JournalOn(disk->AfterPowerLoss(seed))->Read())), 2);
  }
}

// Three volumes, and no checkpoint: what a crash leaves.
class DamagedLocalJournal : public testing::Test {
 protected:
  static constexpr RecordNumber kRecords = 40;

  DamagedLocalJournal() {
    for (RecordNumber i = 1; i <= kRecords; ++i) {
      test::ThrowIfError(journal->Append(Cat("record ", i, std::string(900, '.')), {}));
    }
  }

  absl::StatusOr<JournalContents> ReadWith(const std::string& path, std::string_view bytes) const {
    const Disk copy = disk->AfterKill();
    copy->PutFile(path, bytes);
    return JournalOn(copy)->Read();
  }

  Disk disk = NewDisk();
  std::unique_ptr<LocalJournal> journal = OpenedJournalOn(disk);
  const std::string last_volume = InStore(VolumeName(3));
};

TEST_F(DamagedLocalJournal, OnlyTheLastWriteCanPassForATornTailAndOnlyWithoutTheMark) {
  std::string cut = disk->Files().at(last_volume);
  cut[cut.rfind("........")] ^= 1;
  EXPECT_CODE(ReadWith(last_volume, cut), kDataLoss, "was synced");

  disk->EraseFile(InStore("synced"));
  std::set<RecordNumber> ends;
  for (const auto& [path, bytes] : disk->Files()) {
    for (size_t offset = 0; offset < bytes.size(); ++offset) {
      if (bytes.compare(offset, 8, "........") == 0 && offset % 301 != 0) continue;
      std::string damaged = bytes;
      damaged[offset] ^= 1;
      const auto contents = ReadWith(path, damaged);
      if (!contents.ok()) {
        ASSERT_TRUE(test::HasCode(contents.status(), absl::StatusCode::kDataLoss, path)) << offset;
        continue;
      }
      ends.insert(LastNumber(*contents));
      if (LastNumber(*contents) < kRecords) {
        ASSERT_NE(contents->torn_tail.find(last_volume), std::string::npos) << offset;
      }
    }
  }
  EXPECT_EQ(ends, (std::set{kRecords - 1, kRecords}));
}

TEST_F(DamagedLocalJournal, AfterACheckpointTheLastWriteIsNoException) {
  ASSERT_OK(journal->Checkpoint("", kRecords, 1));
  std::string bytes = disk->Files().at(last_volume);
  bytes[bytes.find("record 40")] ^= 1;
  EXPECT_CODE(ReadWith(last_volume, bytes), kDataLoss, "the manifest reaches record 40");
}

TEST_F(DamagedLocalJournal, ACutFileNeverPassesForAShorterJournal) {
  for (const auto& [path, bytes] : disk->Files()) {
    for (size_t size = 0; size < bytes.size(); size += size < 100 ? 1 : 56) {
      const auto contents = ReadWith(path, bytes.substr(0, size));
      if (contents.ok()) {
        ASSERT_EQ(LastNumber(*contents), kRecords) << size;
      } else {
        ASSERT_TRUE(test::HasCode(contents.status(), absl::StatusCode::kDataLoss, path)) << size;
      }
    }
  }
}

TEST_F(DamagedLocalJournal, AMissingOrMisplacedFileIsNamed) {
  const auto files = VitalFiles(disk);
  ASSERT_EQ(files.size(), 4);
  for (const auto& [path, bytes] : files) {
    const Disk copy = disk->AfterKill();
    copy->EraseFile(path);
    EXPECT_CODE(JournalOn(copy)->OpenForWriting("new"), kDataLoss, path + " is missing");
    for (const auto& [other_path, other] : files) {
      if (other_path != path) {
        EXPECT_CODE(ReadWith(path, other), kDataLoss, path);
      }
    }
  }
}

TEST_F(DamagedLocalJournal, AStoreThatLostAllItsFilesIsNotANewOne) {
  journal = nullptr;
  for (const auto& [path, bytes] : disk->Files()) disk->EraseFile(path);
  EXPECT_CODE(JournalOn(disk)->OpenForWriting("new"), kDataLoss, "manifest/current is missing");
}

TEST_F(DamagedLocalJournal, AVolumeOfAnotherStoreIsRefused) {
  const Disk other = NewDisk();
  ASSERT_OK(JournalOn(other, 99)->OpenForWriting(""));
  const std::string path = InStore(VolumeName(1));
  EXPECT_CODE(ReadWith(path, other->Files().at(path)), kDataLoss, "different stores");
}

TEST_F(DamagedLocalJournal, ANewerFormatIsRefusedByName) {
  for (auto [path, bytes] : VitalFiles(disk)) {
    const size_t covered = path.ends_with(".journal") ? 40 : bytes.size() - 8;
    StoreFixed(&bytes[8], kFormatVersion + 1);
    StoreFixed(&bytes[covered], Hash(bytes.substr(0, covered)));
    EXPECT_CODE(ReadWith(path, bytes), kFailedPrecondition,
                Cat(path, " has format ", kFormatVersion + 1));
  }
}

TEST(LocalJournal, ARecordBehindATornOneNeverComesBack) {
  const Disk disk = NewDisk();
  const std::string path = InStore(VolumeName(1));
  auto journal = OpenedJournalOn(disk);
  ASSERT_OK(journal->Append("torn", {.sync = false}));
  ASSERT_OK(journal->Append("stale", {.sync = false}));
  journal = nullptr;
  std::string bytes = disk->Files().at(path);
  bytes[bytes.find("torn")] = 0;
  disk->PutFile(path, bytes);

  journal = OpenedJournalOn(disk);
  // Stops short of the closing zeros, which would hide the stale record too.
  disk->SetHook([](const SystemCall& call) {
    if (call.bytes == kRecordHeadBytes) return Outcome{Errno::io_error};
    return Outcome{.max_bytes = RecordBytes(4)};
  });
  ASSERT_OK(journal->Append("anew", {}));
  const JournalContents contents = Must(JournalOn(disk->AfterKill())->Read());
  EXPECT_EQ(LastNumber(contents), 1);
  EXPECT_EQ(contents.torn_tail, "");
}

TEST(LocalJournal, HasOneWriterAndAnyNumberOfReaders) {
  const Disk disk = NewDisk();
  auto journal = OpenedJournalOn(disk);
  EXPECT_CODE(JournalOn(disk)->OpenForWriting(std::nullopt), kFailedPrecondition, "locked");
  disk->SetHook([](const SystemCall& call) {
    EXPECT_FALSE(Mutates(call.call)) << NameOf(call.call);
    return Outcome();
  });
  EXPECT_OK(JournalOn(disk)->Read());
  disk->SetHook(nullptr);
  journal = nullptr;
  EXPECT_OK(JournalOn(disk)->OpenForWriting(std::nullopt));
}

TEST(LocalJournal, MakesAStoreOnlyWhenAskedAndOnlyInAnEmptyFolder) {
  const Disk disk = NewDisk();
  EXPECT_CODE(JournalOn(disk)->Read(), kNotFound, "no store");
  EXPECT_CODE(JournalOn(disk)->OpenForWriting(std::nullopt), kNotFound, "no store");
  EXPECT_TRUE(disk->List({"/"}).value.empty());

  for (const std::string name : {"notes.txt", ".hidden", "journal/monday.txt"}) {
    const Disk used = NewDisk();
    used->PutFile(InStore(name), "mine");
    EXPECT_CODE(JournalOn(used)->OpenForWriting(""), kFailedPrecondition, name);
    EXPECT_EQ(used->List({std::string(kJournalRoot)}).value.size(), 1);
  }
  disk->PutFile(InStore("lost+found/1"), "");
  EXPECT_OK(JournalOn(disk)->OpenForWriting(""));
}

TEST(LocalJournal, InstallReplacesAStoreAtomically) {
  const Disk disk = NewDisk();
  ASSERT_OK(OpenedJournalOn(disk)->Append("old record", {}));
  std::set<std::string> seen;
  uint64_t seed = 0;
  disk->SetHook([&](const SystemCall&) {
    for (int i = 0; i < 8; ++i) {
      const auto found = Must(JournalOn(disk->AfterPowerLoss(++seed))->OpenForWriting("empty"));
      seen.insert(Cat(found.manifest.payload, " and ", found.records.size()));
    }
    return Outcome();
  });
  const auto journal = JournalOn(disk, 2);
  EXPECT_EQ(Must(journal->Reserve())->records.size(), 1);
  ASSERT_OK(journal->Install("new"));
  disk->SetHook(nullptr);
  EXPECT_EQ(seen, (std::set<std::string>{"manifest 0 and 1", "new and 0"}));
  EXPECT_EQ(VitalFiles(disk).size(), 2);
}

}  // namespace
}  // namespace tidemark::internal
