// Stores on one runtime hold up nobody but themselves. All runs on one thread, in simulated time.
#include <gtest/gtest.h>

#include <deque>
#include <future>

#include "engine/runtime/write_pool.h"
#include "storage/s3/client.h"
#include "tests/s3/fake_s3.h"
#include "tests/s3/world.h"
#include "tests/support/store_rig.h"

namespace tidemark::test {
namespace {

using internal::Cat;
using internal::kKiB;
using internal::kMiB;
using std::chrono::hours;

struct Tenant {
  Tenant(std::string_view location, const Options& options)
      : store(Must(Store::Open(location, options))), writer(NewTable(*store)) {}

  static Writer NewTable(Store& store) {
    ThrowIfError(store.CreateTable("t", {.vnode_count = 1, .compression = Compression::kNone}));
    return Must(store.NewWriter("t"));
  }
  absl::Status Put(size_t bytes, size_t value_bytes = kKiB) {
    const std::string value(value_bytes, 'v');
    for (size_t i = 0; i < bytes / value_bytes; ++i)
      TM_RETURN_IF_ERROR(writer.Put(0, NumberKey(internal::Mix(++rows)), value));
    return absl::OkStatus();
  }
  Epoch Seal() {
    ThrowIfError(writer.Seal(++epoch));
    return epoch;
  }
  absl::Status Commit() { return store->Commit(Seal()); }

  std::unique_ptr<Store> store;
  Writer writer;
  uint64_t rows = 0;
  Epoch epoch = 0;
};

// Each lane has one turn, and the budget is 8 MiB.
class Neighbours : public testing::Test {
 protected:
  Neighbours() {
    options.s3 = OptionsFor(kUnusedEndpoint);
    options.runtime = Must(internal::NewRuntime(
        {.memory_bytes = 8 * kMiB}, {.file_system = disk,
                                     .clock = clock,
                                     .random = std::make_shared<SeededRandom>(BaseSeed()),
                                     .executor = executor,
                                     .http = wire}));
  }

  void HangBucket() {
    wire->SetHandler(
        [this, end = clock->Steady() + hours(1)](const HttpRequest& request, HttpClient& server) {
          if (clock->Steady() < end) executor->Pause(end - clock->Steady());
          return server.Send(request);
        });
  }
  void BreakBucket() {
    wire->SetHandler([](const HttpRequest&, HttpClient&) {
      return HttpResponse{.failure = internal::HttpFailure::kNotSent, .failure_text = "refused"};
    });
  }
  absl::Status Await(std::future<absl::Status> future) {
    while (future.wait_for(Duration()) != std::future_status::ready) executor->StepOrSleep();
    return future.get();
  }
  // As another thread of the host.
  std::future<absl::Status> Beside(std::function<absl::Status()> work) {
    const auto task = std::make_shared<std::packaged_task<absl::Status()>>(std::move(work));
    executor->Post(internal::Lane::kRead, [task] { (*task)(); });
    return task->get_future();
  }

  const std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>();
  const std::shared_ptr<SteppingExecutor> executor =
      std::make_shared<SteppingExecutor>(BaseSeed(), clock, /*width=*/1);
  const std::shared_ptr<SimulatedFileSystem> disk = std::make_shared<SimulatedFileSystem>();
  const std::shared_ptr<Interceptor> wire =
      std::make_shared<Interceptor>(std::make_shared<FakeS3>());
  Options options;
};

TEST_F(Neighbours, ABucketThatHangsHoldsUpNoLocalStore) {
  Tenant first("s3://bucket/first", options);
  Tenant second("s3://bucket/second", options);
  Tenant local("/local", options);
  HangBucket();
  const Duration start = clock->Steady();
  // Their commits and spills hang, and their rows fill the buffers' share.
  std::vector<std::future<absl::Status>> hung;
  for (Tenant* remote : {&first, &second}) {
    ASSERT_OK(remote->Put(kMiB));
    hung.push_back(remote->store->CommitAsync(remote->Seal()));
    hung.push_back(Beside([remote] { return remote->Put(8 * kMiB); }));
  }
  executor->RunUntilIdle();

  for (int i = 0; i < 4; ++i) {
    ASSERT_OK(local.Put(4 * kMiB));
    ASSERT_OK(Await(local.store->CommitAsync(local.Seal())));
    EXPECT_LE(local.store->GetStats().memory.write_buffer_bytes, 7 * kMiB);
  }
  ASSERT_OK(local.store->Compact("t"));
  EXPECT_LT(clock->Steady() - start, std::chrono::seconds(1));
  for (auto& call : hung) {
    ASSERT_NE(call.wait_for(Duration()), std::future_status::ready);
  }
  for (auto& call : hung) EXPECT_OK(Await(std::move(call)));
}

TEST_F(Neighbours, ALongMergeLetsAnotherStoresMergeGoBetween) {
  Tenant large("/large", options);
  Tenant small("/small", options);
  for (int i = 0; i < 2; ++i) {
    ASSERT_OK(large.Put(12 * kMiB));
    ASSERT_OK(small.Put(10 * kKiB));
    for (Tenant* tenant : {&large, &small}) {
      ASSERT_OK(tenant->Commit());
      ASSERT_OK(tenant->store->Flush());
      ASSERT_OK(tenant->store->WaitForIdle());
    }
  }
  uint64_t merged = 0;
  std::optional<uint64_t> merged_at_its_turn;
  std::future<absl::Status> small_merge;
  disk->SetHook([&](const SystemCall& call) {
    if (call.call == Call::kWrite && call.path.starts_with("/large/sst")) {
      if (std::exchange(merged, merged + call.bytes) == 0) {
        small_merge = Beside([&] { return small.store->Compact("t"); });
      }
      executor->Yield();
    }
    if (call.call == Call::kCreate && call.path.starts_with("/small/sst"))
      merged_at_its_turn = merged;
    return Outcome();
  });
  ASSERT_OK(large.store->Compact("t"));
  ASSERT_OK(Await(std::move(small_merge)));
  disk->SetHook({});
  EXPECT_GE(merged, 24 * kMiB);
  EXPECT_LE(merged_at_its_turn.value_or(merged), 4 * kMiB);
}

TEST_F(Neighbours, CallbacksCanFillEachOthersStores) {
  std::deque<Tenant> tenants;
  std::deque<Writer> extras;
  for (const char* location : {"/a", "/b"}) {
    Store& store = *tenants.emplace_back(location, options).store;
    ASSERT_OK(store.CreateTable("extra"));
    extras.push_back(Must(store.NewWriter("extra", {.first_epoch = 2})));
  }
  int ended = 0;
  for (size_t i = 0; i < 2; ++i) {
    tenants[i].store->CommitAsync(tenants[i].Seal(), {}, [&, i](const absl::Status& status) {
      EXPECT_OK(status);
      for (uint64_t row = 0; row < 20'000; ++row)
        EXPECT_OK(extras[1 - i].Put(0, NumberKey(row), std::string(kKiB, 'v')));
      ++ended;
    });
  }
  while (ended < 2) executor->StepOrSleep();
  for (const Tenant& tenant : tenants) EXPECT_GT(tenant.store->GetStats().write.spills, 2);
}

TEST_F(Neighbours, ASlowLogHoldsUpNoOtherStore) {
  Options logging = options;
  logging.log = [&, calls = 0](std::string_view) mutable {
    if (calls++ == 0) executor->Pause(hours(1));
  };
  Tenant failing("/failing", logging);
  Tenant other("/other", options);
  disk->SetHook([](const SystemCall& call) {
    const bool fails = call.call == Call::kCreate && call.path.starts_with("/failing/sst");
    return Outcome{fails ? internal::Errno::io_error : internal::kNoError};
  });
  ASSERT_OK(failing.Put(1500 * kKiB));
  executor->RunUntilIdle();
  ASSERT_EQ(failing.store->GetStats().compaction.background_failures, 1);
  const Duration start = clock->Steady();
  ASSERT_OK(other.Put(16 * kMiB));
  EXPECT_LT(clock->Steady() - start, std::chrono::seconds(1));
  disk->SetHook({});
}

TEST_F(Neighbours, AFullPoolLeavesAnotherWritersRowsToThatStoresOwnTask) {
  std::deque<Tenant> idle;
  for (int i = 0; i < 3; ++i)
    ASSERT_OK(idle.emplace_back(Cat("/idle", i), options).Put(1100 * kKiB));
  Tenant busy("/busy", options);
  executor->RunUntilIdle();
  // Sorting rows takes memory for their order, so a put that did that for another would show.
  const auto held = [&] { return busy.store->GetStats().memory.write_buffer_bytes; };
  ASSERT_OK(busy.Put(64 * kKiB));
  uint64_t largest_step = 0;
  while (executor->pending() == 0) {
    const uint64_t before = held();
    ASSERT_OK(busy.Put(kKiB));
    largest_step = std::max(largest_step, held() - before);
  }
  EXPECT_LE(largest_step, 70 * kKiB);
  executor->RunUntilIdle();
  uint64_t spills = 0;
  for (const Tenant& tenant : idle) spills += tenant.store->GetStats().write.spills;
  EXPECT_GT(spills, 0);
}

TEST_F(Neighbours, CloseTakesAboutOneDeadlineHoweverMuchIsQueued) {
  for (const size_t bytes : {kKiB, 1200 * kKiB}) {
    wire->SetHandler({});
    Tenant remote(Cat("s3://bucket/", bytes), options);
    ASSERT_OK(remote.Put(kKiB));
    ASSERT_OK(remote.Commit());
    ASSERT_OK(remote.store->WaitForIdle());
    BreakBucket();
    std::vector<std::future<absl::Status>> queued;
    for (int i = 0; i < 3; ++i) {
      ASSERT_OK(remote.Put(bytes));
      queued.push_back(remote.store->CommitAsync(remote.Seal()));
    }
    queued.push_back(remote.store->CommitAsync(remote.Seal()));
    const Duration start = clock->Steady();
    remote.store->Close().IgnoreError();
    EXPECT_LE(clock->Steady() - start, S3Options().retry_for * 5 / 4) << bytes;
    for (auto& commit : queued) EXPECT_CODE(commit.get(), kUnavailable);
  }
}

TEST_F(Neighbours, CloseWakesAPutThatWaits) {
  Tenant remote("s3://bucket/store", options);
  HangBucket();
  const Duration start = clock->Steady();
  std::future<absl::Status> put = Beside([&] { return remote.Put(16 * kMiB); });
  executor->RunUntilIdle();
  ASSERT_NE(put.wait_for(Duration()), std::future_status::ready);
  std::future<absl::Status> close = Beside([&] { return remote.store->Close(); });
  EXPECT_CODE(Await(std::move(put)), kFailedPrecondition, "closed");
  EXPECT_EQ(clock->Steady(), start);
  EXPECT_OK(Await(std::move(close)));
}

TEST_F(Neighbours, TheQueueOfCommitsHasABoundThatCallbacksCanPass) {
  Tenant remote("s3://bucket/store", options);
  std::vector<std::future<absl::Status>> queued;
  ASSERT_OK(remote.writer.Seal(1000));
  for (Epoch epoch = 1; epoch <= 100; ++epoch) {
    queued.push_back(remote.store->CommitAsync(epoch));
    EXPECT_LE(epoch - remote.store->LastCommit().epoch, 64);
  }
  ASSERT_OK(remote.store->Commit(101));
  remote.store->CommitAsync(102, {}, [&](const absl::Status&) {
    for (Epoch epoch = 103; epoch <= 200; ++epoch) remote.store->CommitAsync(epoch, {}, nullptr);
  });
  ASSERT_OK(remote.store->WaitForIdle());
  EXPECT_EQ(remote.store->LastCommit().epoch, 200);
}

}  // namespace
}  // namespace tidemark::test
