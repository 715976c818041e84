// Whole stores that lose their ownership: at each request in turn, and at random.

#include "absl/strings/str_split.h"
#include "tests/s3/world.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

// Small and large commits, flushes, merges and deletions, ending with a close.
absl::Status RunUntilDeposed(const SimulatedHost& host, Epoch& acknowledged) {
  TM_ASSIGN_OR_RETURN(const auto store, Store::Open(kStoreOnS3, host.options));
  for (Epoch epoch = 1; epoch <= 5; ++epoch) {
    TM_RETURN_IF_ERROR(CommitKeys(*store, epoch, 0, epoch % 2 == 0 ? 200 : 10, Cat("old-", epoch)));
    acknowledged = epoch;
    TM_RETURN_IF_ERROR(epoch == 3 ? store->Compact("t") : store->WaitForIdle());
  }
  return store->Close();
}

void CommitAsSuccessor(Store& store, bool collects) {
  for (Epoch epoch = 100; epoch < (collects ? 110 : 101); ++epoch) {
    EXPECT_OK(CommitKeys(store, epoch, 5, 10, "new"));
    if (collects) {
      EXPECT_OK(store.Compact("t"));
    }
  }
  EXPECT_OK(store.WaitForIdle());
}

// The old writer stands still just before one of its requests arrives. Meanwhile a successor takes
// over, and either collects all that it found, or keeps it.
TEST(TakeoverTest, FenceOutlastsAnyPauseAndAnyCollection) {
  int aborted = 0;
  bool paused = true;
  for (int point = 0; paused && !HasFailure(); ++point) {
    SCOPED_TRACE(point);
    const bool collects = point % 2 == 0;
    const auto server = std::make_shared<FakeS3>();
    const SimulatedHost old_host(server, 1);
    const SimulatedHost new_host(server, 2);
    std::unique_ptr<Store> successor;
    Epoch inherited = 0;
    int requests_left = point / 2;
    old_host.wire->SetHandler([&](const HttpRequest& request, HttpClient& real) {
      if (requests_left-- == 0) {
        successor = new_host.Open();
        inherited = successor->LastCommit().epoch;
        CommitAsSuccessor(*successor, collects);
      }
      return real.Send(request);
    });
    Epoch acknowledged = 0;
    const absl::Status status = RunUntilDeposed(old_host, acknowledged);
    paused = successor != nullptr;
    if (!paused) {
      EXPECT_OK(status);
    } else if (inherited > 0 || acknowledged == 0) {  // Or else the "old" one opened last.
      EXPECT_LE(acknowledged, inherited);
      if (acknowledged < 5 && inherited > 0) {
        EXPECT_CODE(status, kAborted);
      }
      aborted += absl::IsAborted(status) ? 1 : 0;
      if (inherited > 0) {
        EXPECT_OK(CommitKeys(*successor, 200, 0, 3, "last"));
      }
      EXPECT_EQ(RowsAt(kStoreOnS3, SimulatedHost(server, 3).options), RowsIn(*successor));
    }
  }
  EXPECT_GT(aborted, 40);
}

// Jobs keep opening one store and committing to it, through a network that loses replies, delivers
// requests late, and pauses callers. Each commit's metadata lists all commits so far, by a number
// that says what they wrote.
class StoreSimulation {
 public:
  explicit StoreSimulation(uint64_t seed) : random_(seed), host_(server_, seed) {}

  void Run(std::map<absl::StatusCode, int>& tally) {
    host_.wire->SetHandler(
        [this](const HttpRequest& request, HttpClient&) { return Carry(request); });
    int running = 2;
    for (int job = 0; job < running; ++job) {
      host_.executor->Post(internal::Lane::kRead, [&] {
        for (int life = 0; life < 4; ++life) {
          host_.Pause(std::chrono::milliseconds(random_.Below(3000)));
          ++tally[Live().code()];
        }
        --running;
      });
    }
    while (running > 0) host_.executor->StepOrSleep();
    host_.Pause(std::chrono::minutes(1));
    host_.wire->SetHandler({});

    const auto store = host_.Open();
    EXPECT_OK(CheckRows(*store));
    for (const std::string& history : seen_) {
      EXPECT_THAT(store->LastCommit().metadata, testing::StartsWith(history));
    }
    EXPECT_OK(store->WaitForIdle());
    uint64_t bytes = 0;
    for (const auto& [key, object] : server_->objects()) {
      if (key.ends_with(".sst")) bytes += object.size();
    }
    EXPECT_EQ(bytes, store->GetStats().storage.live_bytes) << "garbage is left";
  }

 private:
  static int RowCountOf(int write) { return write % 3 == 0 ? 200 : 10; }
  static std::string KeyOf(int write, int i) { return Cat((write * 37 + i) % 300); }
  static std::string ValueOf(int write) { return Cat("written by ", write); }

  HttpResponse Carry(const HttpRequest& request) {
    const auto up_to = [&](uint64_t most) {
      return std::chrono::milliseconds(random_.Below(most));
    };
    const bool writes = request.method != "GET";
    host_.Pause(up_to(random_.OneIn(writes ? 20 : 80) ? 6000 : 20));
    if (outage_left_ == 0 && random_.OneIn(30)) outage_left_ = random_.OneIn(8) ? 24 : 1;
    if (outage_left_ == 0) return server_->Send(request);
    --outage_left_;
    if (random_.OneIn(3)) return S3Error(503, "SlowDown");
    if (random_.OneIn(2) || !writes) return LoseReply(request, *server_);
    host_.executor->PostAfter(up_to(6000), internal::Lane::kRead,
                              [this, late = request, body = std::string(request.body)]() mutable {
                                late.body = body;
                                server_->Send(late);
                              });
    return NoReply();
  }

  absl::Status Live() {
    TM_ASSIGN_OR_RETURN(const auto store, Store::Open(kStoreOnS3, host_.options));
    seen_.push_back(store->LastCommit().metadata);
    TM_RETURN_IF_ERROR(store->CreateTable("t", {.vnode_count = 1}));
    TM_RETURN_IF_ERROR(CheckRows(*store));
    TM_ASSIGN_OR_RETURN(Writer writer, store->NewWriter("t"));
    for (uint64_t commits = random_.Below(25); commits > 0; --commits) {
      const int write = ++writes_;
      for (int i = 0; i < RowCountOf(write); ++i) {
        TM_RETURN_IF_ERROR(writer.Put(0, KeyOf(write, i), ValueOf(write)));
      }
      const CommitInfo last = store->LastCommit();
      const std::string history = Cat(last.metadata, write, " ");
      TM_RETURN_IF_ERROR(writer.Seal(last.epoch + 1));
      TM_RETURN_IF_ERROR(store->Commit(last.epoch + 1, {.metadata = history}));
      seen_.push_back(history);
      if (random_.OneIn(8)) TM_RETURN_IF_ERROR(store->Compact("t"));
    }
    return store->Close();
  }

  static absl::Status CheckRows(const Store& store) {
    std::map<std::string, std::string> expected;
    const std::string history = store.LastCommit().metadata;
    for (const absl::string_view word : absl::StrSplit(history, ' ', absl::SkipEmpty())) {
      const int write = std::stoi(std::string(word));
      for (int i = 0; i < RowCountOf(write); ++i) expected[KeyOf(write, i)] = ValueOf(write);
    }
    if (expected.empty()) return absl::OkStatus();
    TM_ASSIGN_OR_RETURN(const Snapshot snapshot, store.NewSnapshot());
    TM_ASSIGN_OR_RETURN(const Reader reader, snapshot.Read("t"));
    std::map<std::string, std::string> found;
    Iterator row = reader.Scan(0);
    for (; row.Valid(); row.Next()) found.emplace(row.key(), row.value());
    TM_RETURN_IF_ERROR(row.status());
    EXPECT_EQ(found, expected) << "after " << history;
    return absl::OkStatus();
  }

  SeededRandom random_;
  const std::shared_ptr<FakeS3> server_ = std::make_shared<FakeS3>();
  const SimulatedHost host_;
  std::vector<std::string> seen_;  // Histories that were acknowledged or opened.
  int writes_ = 0;
  int outage_left_ = 0;
};

TEST(TakeoverTest, RivalJobsOnABadNetworkLoseNothingAcknowledged) {
  std::map<absl::StatusCode, int> tally;
  for (int i = 0; i < Scaled(30, 3) && !HasFailure(); ++i) {
    SCOPED_TRACE(Cat("TIDEMARK_SEED=", BaseSeed() + i));
    StoreSimulation(BaseSeed() + i).Run(tally);
    for (const auto& [code, count] : tally) {
      using enum absl::StatusCode;
      EXPECT_THAT(code, testing::AnyOf(kOk, kAborted, kUnknown, kUnavailable));
      RecordProperty(absl::StatusCodeToString(code), count);
    }
  }
  EXPECT_GT(tally[absl::StatusCode::kAborted], 0);
}

// The successor owes the old writer's readers nothing, but they are told the truth.
TEST(TakeoverTest, FileThatASuccessorCollectedIsNotCalledLost) {
  const auto server = std::make_shared<FakeS3>();
  const SimulatedHost old_host(server, 1);
  ASSERT_OK(CommitKeys(*old_host.Open(), 1, 0, 300, "old rows"));
  const auto old = old_host.Open();
  const SimulatedHost new_host(server, 2);
  const auto successor = new_host.Open();
  ASSERT_OK(successor->DropTable("t"));
  ASSERT_OK(successor->WaitForIdle());
  EXPECT_CODE(Must(Must(old->NewSnapshot()).Read("t")).Scan(0).status(), kAborted, "taken over");
}

}  // namespace
}  // namespace tidemark::test
