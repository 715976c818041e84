// A short job that does a bit of everything, with its nth allocation failed, for every n.
//
// A call may give RESOURCE_EXHAUSTED, and must then work when it is repeated; or it may stop the
// store with UNKNOWN. Every answer is right, nothing hangs, and reopening gives a whole commit.
#include <gtest/gtest.h>

#include <iostream>
#include <map>

#include "admin/inspect/verify.h"
#include "engine/runtime/environment.h"
#include "tests/support/failing_allocations.h"
#include "tests/support/model.h"
#include "tests/support/simulated_file_system.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"
#include "tests/support/tiny.h"

#ifdef TIDEMARK_WITH_S3
#include "tests/s3/fake_s3.h"
#endif

namespace tidemark::test {
namespace {

using internal::Cat;

// Allocations fail within `call` alone.
template <typename Call>
auto InStore(Call call) {
  const AllocationScope scope(/*may_fail=*/true);
  return call();
}

class HungryJob {
 public:
  HungryJob(std::string location, Options options, std::function<void()> await)
      : location_(std::move(location)), options_(std::move(options)), await_(std::move(await)) {}
  HungryJob(const HungryJob&) = delete;
  HungryJob& operator=(const HungryJob&) = delete;
  ~HungryJob() { LetGo(); }

  void Run(bool is_brief) {
    try {
      is_brief ? WorkBriefly() : Work();
    } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): the store is judged below.
    }
    LetGo();
    has_struck_ = has_struck_ || allocation_faults.has_struck();
    allocation_faults.Heal();

    Options options = options_;
    const auto store = Must(Store::Open(location_, options));
    const Epoch epoch = store->LastCommit().epoch;
    ASSERT_TRUE(epoch == committed_ || epoch == in_doubt_) << epoch << " after " << committed_;
    if (epoch > 0) Agree(Drain(Must(Must(store->NewSnapshot()).Read("t")).Scan(all_)), epoch);
    ASSERT_OK(store->WaitForIdle());
  }

  bool has_struck() const { return has_struck_; }

 private:
  struct Stopped {};
  using Rows = std::map<std::pair<Vnode, std::string>, std::string>;

  void WorkBriefly() {
    Begin();
    Write(30, 20);
    Seal(1);
    Commit(1);
    Read(*writer_, written_);
    Do([&] { return store_->Close(); });
  }

  void Work() {
    Begin();
    Write(4, 4);  // Into the journal.
    Seal(1);
    Commit(1);
    Write(20, 150);  // Spills.
    Read(*writer_, written_);
    Write(3, 4);
    Seal(2);
    Write(12, 40);  // A large commit.
    Seal(3);
    CommitInBackground(3);
    Write(3, 4);
    Seal(4);
    Commit(4);
    Do([&] { return store_->Compact("t"); });

    Make(snapshot_, [&] { return store_->NewSnapshot(); });
    Make(reader_, [&] { return snapshot_->Read("t"); });
    Read(*reader_, sealed_[4]);
    Do([&] {
      TM_ASSIGN_OR_RETURN(ChangeIterator changes, snapshot_->Changes("t", 3, all_));
      while (changes.Valid()) changes.Next();
      return changes.status();
    });
    const std::string backup = location_ + "-backup";
    Do([&] { return snapshot_->Export(backup, all_); });
    Seal(5);
    CommitAsFilesAndAssemble(5);
    InStore([&] { writer_.reset(); });
    Do([&] { return store_->AlterTable("t", {.vnode_count = 2}); });
    in_doubt_ = 4;
    Do([&] { return store_->Rollback(4); });
    committed_ = 4;
    Do([&] { return store_->WaitForIdle(); });
    Do([&] { return store_->Close(); });
  }

  void Begin() {
    Make(store_, [&] { return Store::Open(location_, options_); });
    const TableOptions table{
        .vnode_count = 2, .prefix_length = 1, .compression = Compression::kZstd};
    Do([&] { return store_->CreateTable("t", table); });
    const WriterOptions options;
    Make(writer_, [&] { return store_->NewWriter("t", options); });
  }

  void LetGo() {
    InStore([&] {
      reader_.reset();
      snapshot_.reset();
      writer_.reset();
      store_.reset();
    });
  }

  // Memory comes back after two calls have failed for lack of it.
  template <typename Call>
  void Do(Call call) {
    for (int attempt = 0; attempt < 6; ++attempt) {
      const absl::Status status = InStore(call);
      if (status.ok()) return;
      has_struck_ = has_struck_ || allocation_faults.has_struck();
      if (!has_struck_) ThrowIfError(status);
      if (absl::IsUnknown(status)) throw Stopped();
      if (!absl::IsResourceExhausted(status)) ThrowIfError(status);
      if (++errors_ == 2) allocation_faults.Heal();
    }
    throw std::runtime_error("a call goes on failing after memory has come back");
  }

  template <typename Handle, typename Call>
  void Make(Handle& handle, Call call) {
    Do([&] {
      TM_ASSIGN_OR_RETURN(handle, call());
      return absl::OkStatus();
    });
  }

  void Write(int count, size_t value_bytes) {
    for (int i = 0; i < count; ++i) {
      const auto vnode = static_cast<Vnode>(++writes_ % 2);
      const std::string key = Cat(writes_ % 3, "k", writes_ * 7 % 11);
      const std::string value = Cat(writes_, std::string(value_bytes, 'v'));
      const std::string prefix = key.substr(0, 1);
      if (writes_ % 13 == 0) {
        Do([&] { return writer_->DeletePrefix(vnode, prefix); });
        std::erase_if(written_, [&](const auto& row) {
          return row.first.first == vnode && row.first.second.starts_with(prefix);
        });
      } else if (writes_ % 7 == 0) {
        Key made;
        Make(made, [&] { return writer_->Append(vnode, prefix, value); });
        written_[{vnode, made.ToString()}] = value;
      } else if (writes_ % 5 == 0) {
        Do([&] { return writer_->Delete(vnode, key); });
        written_.erase({vnode, key});
      } else {
        Do([&] { return writer_->Put(vnode, key, value); });
        written_[{vnode, key}] = value;
      }
    }
  }

  void Seal(Epoch epoch) {
    const SealOptions options{{{all_, Cat("/", epoch)}}};
    Do([&] { return writer_->Seal(epoch, options); });
    sealed_[epoch] = written_;
  }

  void Commit(Epoch epoch) {
    const CommitOptions options{.metadata = std::string(40, 'm')};
    in_doubt_ = epoch;
    Do([&] { return store_->Commit(epoch, options); });
    committed_ = epoch;
  }

  // It may fail after its commit, and so is tried once.
  void CommitAsFilesAndAssemble(Epoch epoch) {
    in_doubt_ = epoch;
    std::promise<absl::StatusOr<CommitFiles>> promise;
    std::function<void(absl::StatusOr<CommitFiles>)> done = [&](absl::StatusOr<CommitFiles> files) {
      const AllocationScope scope(/*may_fail=*/false);
      promise.set_value(std::move(files));
    };
    auto future = promise.get_future();
    InStore([&] { store_->CommitAsFiles(epoch, {}, std::move(done)); });
    while (await_ && future.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      await_();
    const absl::StatusOr<CommitFiles> commit = future.get();
    if (!commit.ok()) {
      EXPECT_TRUE(has_struck_ || allocation_faults.has_struck()) << commit.status();
      throw Stopped();
    }
    committed_ = epoch;
    const std::vector<StorePart> parts = {{std::string(commit->manifest()), location_}};
    const std::string assembled = location_ + "-assembled";
    Do([&] {
      const absl::Status status = Store::Assemble(assembled, parts, {}, options_);
      return absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
    });
  }

  void CommitInBackground(Epoch epoch) {
    in_doubt_ = epoch;
    Do([&] {
      const AllocationScope scope(/*may_fail=*/false);
      std::promise<absl::Status> promise;
      std::function<void(absl::Status)> done = [&](absl::Status status) {
        const AllocationScope inner(/*may_fail=*/false);
        promise.set_value(std::move(status));
      };
      std::future<absl::Status> future = promise.get_future();
      InStore([&] { store_->CommitAsync(epoch, {}, std::move(done)); });
      while (await_ && future.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
        await_();
      return future.get();
    });
    committed_ = epoch;
  }

  void Read(const Reader& reader, const Rows& expected) {
    std::vector<RowKey> keys;
    for (const auto& [place, value] : expected) keys.push_back({place.first, place.second});
    std::vector<std::optional<Row>> rows(keys.size());
    Do([&] { return reader.MultiGet(keys, rows); });
    auto row = rows.begin();
    for (const auto& [place, value] : expected) EXPECT_EQ(*row++, Row{value});
    std::string value;
    Do([&] { return reader.Get(keys[0].vnode, keys[0].key, &value).status(); });
    EXPECT_EQ(value, expected.begin()->second);

    for (const ScanOptions& scan :
         {ScanOptions{.prefix = "1"}, {.reverse = true, .by_key = true}}) {
      const VnodeSet vnodes = scan.by_key ? all_ : VnodeSet::Of({1});
      Rows found;
      Do([&] {
        found.clear();
        Iterator it = reader.Scan(vnodes, scan);
        for (; it.Valid(); it.Next()) {
          const AllocationScope scope(/*may_fail=*/false);
          found[{it.vnode(), std::string(it.key())}] = it.value();
        }
        return it.status();
      });
      Rows wanted = expected;
      std::erase_if(wanted, [&](const auto& one) {
        return !vnodes.Contains(one.first.first) ||
               !one.first.second.starts_with(scan.prefix.view());
      });
      EXPECT_EQ(found, wanted);
    }
  }

  void Agree(const std::vector<ScannedRow>& scanned, Epoch epoch) {
    Rows found;
    for (const auto& [vnode, key, row] : scanned) found[{vnode, key}] = row.value;
    EXPECT_EQ(found, sealed_[epoch]);
  }

  const std::string location_;
  const Options options_;
  const std::function<void()> await_;
  const VnodeSet all_ = VnodeSet::All();
  std::unique_ptr<Store> store_;
  std::optional<Writer> writer_;
  std::optional<Snapshot> snapshot_;
  std::optional<Reader> reader_;

  Rows written_;
  std::map<Epoch, Rows> sealed_;
  int writes_ = 0;
  int errors_ = 0;
  Epoch committed_ = 0;
  Epoch in_doubt_ = 0;
  bool has_struck_ = false;
};

internal::Tuning HungryTuning() {
  internal::Tuning tuning = TinyTuning();
  tuning.block_bytes = 400;
  tuning.file_bytes = tuning.slice_bytes = tuning.parallel_flush_bytes = 2000;
  tuning.spill_bytes = 2500;
  tuning.journal_volume_bytes = 2048;
  tuning.journal_reserve_bytes = 256;
  tuning.check_versions = false;
  return tuning;
}

// `run` is called with the faults armed, and says whether one struck. Each allocation fails alone,
// and also together with all that follow it.
void FailEvery(uint64_t stride, const std::function<bool()>& run) {
  allocation_faults.Heal();
  run();  // What is made once in a process is made now, so that a number means the same in each
          // run.
  uint64_t runs = 0;
  for (uint64_t nth = 1 + BaseSeed() % stride, struck = 1; struck > 0; nth += stride) {
    for (const uint64_t last : {nth, UINT64_MAX}) {
      SCOPED_TRACE(Cat("allocation ", nth, last == nth ? "" : " and all after it"));
      allocation_faults.Arm(nth, last);
      ASSERT_NO_THROW(struck = run());
      ASSERT_FALSE(testing::Test::HasFailure());
      runs += struck;
    }
  }
  EXPECT_GT(runs * stride, 1000);
  std::cout << "tally failed-allocations " << runs << "\n";
}

bool RunSimulated(const std::string& location, Options options,
                  std::shared_ptr<internal::HttpClient> http = {}) {
  const auto clock = std::make_shared<FakeClock>();
  const auto executor = std::make_shared<SteppingExecutor>(BaseSeed(), clock);
  const bool is_brief = http != nullptr;
  options.runtime = Must(internal::NewRuntime(
      {.memory_bytes = 64 << 10}, {.file_system = std::make_shared<SimulatedFileSystem>(),
                                   .clock = clock,
                                   .random = std::make_shared<SeededRandom>(BaseSeed()),
                                   .executor = executor,
                                   .tuning = HungryTuning(),
                                   .http = std::move(http)}));
  HungryJob job(location, options, [&] { executor->StepOrSleep(); });
  job.Run(is_brief);
  EXPECT_TRUE(Must(internal::VerifyStore(location, options)).damage.empty());
  return job.has_struck();
}

TEST(FailingAllocation, AnywhereGivesAStatusAndLosesNothing) {
  FailEvery(Scaled(1, 13), [] { return RunSimulated("/store", {}); });
}

TEST(FailingAllocation, OnRealThreadsAndFilesToo) {
  // Threads take the mark of the store's allocations from their tasks.
  class Marking final : public internal::Executor {
   public:
    void Post(internal::Lane lane, internal::Task task) override {
      PostAfter({}, lane, std::move(task));
    }
    void PostAfter(internal::Duration delay, internal::Lane lane, internal::Task task) override {
      inner_->PostAfter(delay, lane, [task = std::move(task)] { InStore(std::cref(task)); });
    }
    size_t Width(internal::Lane lane) const override { return inner_->Width(lane); }
    void Wait(internal::Mutex& mutex, std::condition_variable& changed) override
        TM_REQUIRES(mutex) {
      inner_->Wait(mutex, changed);
    }
    void Shutdown() override { inner_->Shutdown(); }

   private:
    std::shared_ptr<internal::Executor> inner_ = internal::NewThreadExecutor(2);
  };
  FailEvery(Scaled(97, 499), [] {
    const TempDir dir;
    const auto runtime = Must(
        internal::NewRuntime({.memory_bytes = 64 << 10},
                             {.executor = std::make_shared<Marking>(), .tuning = HungryTuning()}));
    HungryJob job(dir / "store", {.runtime = runtime}, nullptr);
    job.Run(/*is_brief=*/false);
    return job.has_struck();
  });
}

TEST(FailingAllocation, InMakingARuntime) {
  absl::Status status = absl::UnknownError("");
  for (uint64_t nth = 1; !status.ok(); ++nth) {
    allocation_faults.Arm(nth, UINT64_MAX);
    status = InStore([] { return Runtime::Create().status(); });
    allocation_faults.Heal();
    ASSERT_TRUE(nth > 5 ? status.ok() || absl::IsResourceExhausted(status)
                        : absl::IsResourceExhausted(status))
        << status;
  }
}

#ifdef TIDEMARK_WITH_S3
TEST(FailingAllocation, InABucket) {
  FailEvery(Scaled(1, 101), [] {
    const auto server = std::make_shared<Interceptor>(std::make_shared<FakeS3>());
    class Outside final : public HttpClient {
     public:
      explicit Outside(std::shared_ptr<HttpClient> inner) : inner_(std::move(inner)) {}
      HttpResponse Send(const HttpRequest& request) override {
        const AllocationScope scope(/*may_fail=*/false);
        return inner_->Send(request);
      }

     private:
      std::shared_ptr<HttpClient> inner_;
    };
    return RunSimulated("s3://bucket/store", {.s3 = OptionsFor("http://127.0.0.1:1")},
                        std::make_shared<Outside>(server));
  });
}
#endif

}  // namespace
}  // namespace tidemark::test
