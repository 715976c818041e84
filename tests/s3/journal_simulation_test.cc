// Writers that keep taking one journal from each other, and a reader, on a hostile network.
//
// A record is a word: "+f" adds the file f to the store and "-f" releases it. A manifest is all the
// words so far. Writers collect files as the engine does. After every change to the bucket:
//
//   - the journal can be read, and its history has only grown;
//   - every file that it names is there.
//
// And whatever a process reads or is acknowledged is part of that history, and no older than the
// history was when it asked.

#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "journal/object_journal.h"
#include "tests/s3/network.h"
#include "tests/s3/rig.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

std::string HistoryIn(const internal::JournalContents& contents) {
  std::string history = contents.manifest.payload;
  for (const internal::JournalEntry& record : contents.records) {
    if (record.number > contents.manifest.number) history += record.payload;
  }
  return history;
}

std::set<std::string> FilesNamedBy(const std::string& history) {
  std::set<std::string> files;
  for (const absl::string_view word : absl::StrSplit(history, ' ', absl::SkipEmpty())) {
    if (word[0] == '+') files.emplace(word.substr(1));
    if (word[0] == '-') files.erase(std::string(word.substr(1)));
  }
  return files;
}

// What the server's own errors come to.
bool IsRefusal(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::StrContains(status.message(), "Trouble");
}

class JournalSimulation {
 public:
  using Tally = std::map<absl::StatusCode, int>;

  JournalSimulation(uint64_t seed, Tally& tally)
      : random_(seed), tally_(tally), network_(seed, server_, [this] { Audit(); }) {
    tuning_.journal_objects = 1 + random_.Below(5);
    if (seed % 4 != 0) tuning_.manifest_life = {};
  }

  void Run() {
    for (uint64_t writers = 2 + random_.Below(2); writers > 0; --writers) {
      network_.Spawn([this](const auto& http) {
        for (int life = 0; life < 4; ++life) {
          const absl::Status status = Write(http);
          ++tally_[IsRefusal(status) && !absl::IsUnknown(status) ? absl::StatusCode::kUnavailable
                                                                 : status.code()];
        }
      });
    }
    network_.Spawn([this](const auto& http) {
      for (int i = 0; i < 12; ++i) Read(http);
    });
    network_.Run();
    for (const std::string& word : refused_) EXPECT_THAT(truth_, Not(HasSubstr(word)));
  }

 private:
  struct Process {
    std::shared_ptr<internal::ObjectStorage> storage;
    std::unique_ptr<internal::Journal> journal;
    std::string history = {};
    internal::RecordNumber number = 0;
    bool was_denied = false;
  };

  Process Start(std::shared_ptr<HttpClient> http) {
    const auto storage = Must(internal::NewS3Storage(
        "s3://bucket/store", OptionsFor(kUnusedEndpoint),
        {std::move(http), std::make_shared<FakeClock>(),
         std::make_shared<SeededRandom>(random_.Next()), MadeUpSurroundings()}));
    return {storage, NewObjectJournal(storage, executor_, clock_, random_, tuning_)};
  }

  void Audit() {
    const auto contents = Start(server_).journal->Read();
    if (truth_.empty() && absl::IsNotFound(contents.status())) return;
    ASSERT_OK(contents);
    ASSERT_THAT(HistoryIn(*contents), testing::StartsWith(truth_));
    truth_ = HistoryIn(*contents);
    for (const std::string& file : FilesNamedBy(truth_)) {
      ASSERT_EQ(server_->Keys("bucket/store/sst/" + file).size(), 1) << file << " in " << truth_;
    }
  }

  void ExpectBetween(const std::string& earlier, const std::string& seen) const {
    EXPECT_THAT(seen, testing::StartsWith(earlier));
    EXPECT_THAT(truth_, testing::StartsWith(seen));
  }

  void Read(const std::shared_ptr<HttpClient>& http) {
    const std::string before = truth_;
    const auto contents = Start(http).journal->Read();
    if (IsRefusal(contents.status())) return;
    if (before.empty() && absl::IsNotFound(contents.status())) return;
    ASSERT_OK(contents);
    ExpectBetween(before, HistoryIn(*contents));
  }

  absl::Status Write(const std::shared_ptr<HttpClient>& http) {
    Process self = Start(http);
    const std::string before = truth_;
    TM_ASSIGN_OR_RETURN(const auto contents, self.journal->OpenForWriting("begin "));
    self.history = HistoryIn(contents);
    self.number = contents.records.empty() ? 0 : contents.records.back().number;
    ExpectBetween(before, self.history);
    TM_RETURN_IF_ERROR(Collect(self));
    for (uint64_t steps = random_.Below(10); steps > 0; --steps) {
      const absl::Status status = Step(self);
      if (absl::IsUnknown(status) || (!status.ok() && !IsRefusal(status))) return status;
    }
    return absl::OkStatus();
  }

  absl::Status Step(Process& self) {
    const std::set<std::string> files = FilesNamedBy(self.history);
    const std::string file = Cat(++files_made_, ".sst");
    TM_RETURN_IF_ERROR(WriteObject(*self.storage, "sst/" + file, "rows"));
    const bool releases = !files.empty() && random_.OneIn(2);
    const std::string words = Cat("+", file, " ", releases ? Cat("-", *files.begin(), " ") : "");

    const bool installs = random_.OneIn(6);
    const absl::Status status =
        installs ? self.journal->Install(self.history + words) : self.journal->Append(words, {});
    // The last owner never finds its number taken, but by a record of its own that was denied.
    if (!std::exchange(self.was_denied,
                       absl::IsPermissionDenied(status) || (self.was_denied && !status.ok()))) {
      EXPECT_THAT(status.ToString(), Not(HasSubstr("holds another record")));
    }
    if (IsRefusal(status) && !absl::IsUnknown(status) && !absl::IsPermissionDenied(status))
      refused_.push_back(words);
    if (self.was_denied) Collect(self).IgnoreError();  // Its file must stay if the record is there.
    TM_RETURN_IF_ERROR(status);
    self.history += words;
    self.number = installs ? 0 : self.number + 1;
    EXPECT_THAT(truth_, testing::StartsWith(self.history));

    if (const auto cut = self.journal->WantedCut()) {
      const uint64_t keep_from = *cut + random_.Below(self.number + 2 - *cut);
      TM_RETURN_IF_ERROR(self.journal->Checkpoint(self.history, self.number, keep_from));
    }
    return releases ? Collect(self) : absl::OkStatus();
  }

  static absl::Status Collect(Process& self) {
    TM_ASSIGN_OR_RETURN(const auto listed, self.storage->List("sst"));
    const std::set<std::string> named = FilesNamedBy(self.history);
    std::vector<std::string> garbage;
    for (const internal::StoredFile& file : listed) {
      if (!named.contains(file.name)) garbage.push_back("sst/" + file.name);
    }
    TM_RETURN_IF_ERROR(self.journal->Sync());
    TM_RETURN_IF_ERROR(self.journal->ConfirmOwner());
    return self.storage->Remove(garbage);
  }

  SeededRandom random_;
  Tally& tally_;
  const std::shared_ptr<FakeS3> server_ = std::make_shared<FakeS3>();
  SimulatedNetwork network_;
  CallerExecutor executor_;
  FakeClock clock_;
  internal::Tuning tuning_;
  std::string truth_;
  std::vector<std::string> refused_;
  int files_made_ = 0;
};

// Here the server answers 412 to the first manifest, and does not have it.
TEST(JournalSimulationTest, CreatingAStoreNeverSaysThatThereIsNone) {
  JournalSimulation::Tally tally;
  JournalSimulation(669211707, tally).Run();
  EXPECT_EQ(tally[absl::StatusCode::kNotFound], 0);
}

TEST(JournalSimulationTest, HistoryOnlyGrowsAndKeepsItsFiles) {
  JournalSimulation::Tally tally;
  for (int i = 0; i < Scaled(60, 8) && !HasFailure(); ++i) {
    SCOPED_TRACE(Cat("TIDEMARK_SEED=", BaseSeed() + i));
    JournalSimulation(BaseSeed() + i, tally).Run();
  }
  std::cout << "tally bucket-histories " << Scaled(60, 8) << "\n";
  EXPECT_GT(tally[absl::StatusCode::kOk], 0);
  EXPECT_GT(tally[absl::StatusCode::kAborted], 0);
  for (const auto& [code, count] : tally) {
    using enum absl::StatusCode;
    EXPECT_THAT(code, testing::AnyOf(kOk, kAborted, kUnknown, kUnavailable));
    RecordProperty(absl::StatusCodeToString(code), count);
  }
}

}  // namespace
}  // namespace tidemark::test
