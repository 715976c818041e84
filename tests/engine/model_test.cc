// The store against the model, under each kind of surroundings.
#include <gtest/gtest.h>

#include "engine/runtime/environment.h"
#include "tests/support/simulated_file_system.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"
#include "tests/support/tiny.h"
#include "tests/support/watched_storage.h"
#include "tests/support/workload.h"

namespace tidemark::test {
namespace {

struct Surroundings {
  const char* name;
  size_t memory_bytes;
  bool is_remote = false;
  size_t file_block_bytes = 256;
  bool fails_speculation = false;
  bool is_tiny = true;
};

void PrintTo(const Surroundings& surroundings, std::ostream* out) { *out << surroundings.name; }

// Knows when a task of the read lane is running. On one thread, those that read are speculative.
class SpeculationSpy final : public internal::Executor {
 public:
  explicit SpeculationSpy(std::shared_ptr<SteppingExecutor> inner) : inner_(std::move(inner)) {}

  void Post(internal::Lane lane, internal::Task task) override {
    inner_->Post(lane, [this, lane, task = std::move(task)] {
      is_speculating = lane == internal::Lane::kRead;
      task();
      is_speculating = false;
    });
  }
  void PostAfter(internal::Duration delay, internal::Lane lane, internal::Task task) override {
    inner_->PostAfter(delay, lane, std::move(task));
  }
  size_t Width(internal::Lane lane) const override { return inner_->Width(lane); }
  void Wait(internal::Mutex& mutex, std::condition_variable& changed) override TM_REQUIRES(mutex) {
    is_speculating = false;
    inner_->Wait(mutex, changed);
  }
  void Shutdown() override { inner_->Shutdown(); }

  bool is_speculating = false;

 private:
  std::shared_ptr<SteppingExecutor> inner_;
};

// On one thread, with background tasks stepped at random, so a failure replays from its seed.
// Returns how many reads it made fail.
int RunAgainstModel(const Surroundings& surroundings, uint64_t seed) {
  const auto clock = std::make_shared<FakeClock>();
  const auto executor = std::make_shared<SteppingExecutor>(seed, clock);
  const auto spy = std::make_shared<SpeculationSpy>(executor);
  const auto watch = std::make_shared<ReadWatch>(surroundings.is_remote);
  internal::Tuning tuning = surroundings.is_tiny ? TinyTuning() : internal::Tuning();
  tuning.file_block_bytes = surroundings.file_block_bytes;
  SeededRandom random(seed);
  int failures = 0;
  // Flushes and merges stop here, so commits, rollbacks and drops happen in their midst.
  watch->SetCreateHook([&] {
    executor->Yield();
    return absl::OkStatus();
  });
  watch->SetHook([&](const WatchedRead&) {
    if (!surroundings.fails_speculation || !spy->is_speculating || random.OneIn(3))
      return absl::OkStatus();
    ++failures;
    return absl::UnavailableError("no luck");
  });
  const auto runtime =
      Must(internal::NewRuntime({.memory_bytes = surroundings.memory_bytes},
                                {.file_system = std::make_shared<SimulatedFileSystem>(seed),
                                 .clock = clock,
                                 .random = std::make_shared<SeededRandom>(seed),
                                 .executor = spy,
                                 .wrap_storage = watch->Wrapper(),
                                 .tuning = tuning}));
  RandomWorkload(seed, "/store", {.runtime = runtime}, [&] {
    while (random.OneIn(2)) executor->Step();
  }).Run(1000);
  return failures;
}

class ModelTest : public testing::TestWithParam<Surroundings> {};

TEST_P(ModelTest, AgreesWithTheModel) {
  int failures = 0;
  for (int i = 0; i < Scaled(5, 1); ++i) {
    failures +=
        RunAgainstModel(GetParam(), internal::Hash(GetParam().name, BaseSeed()) % 1'000'000 + i);
  }
  EXPECT_EQ(failures > 0, GetParam().fails_speculation);
}

INSTANTIATE_TEST_SUITE_P(
    All, ModelTest,
    testing::Values(
        Surroundings{"Roomy", 4 << 20}, Surroundings{"TinyBudget", 48 << 10},
        Surroundings{"Remote", 256 << 10, true},
        Surroundings{"RemoteWithFailingSpeculation", 64 << 10, true, 256, true},
        Surroundings{"RemoteWithNoCaches", 1, true, 0},
        Surroundings{.name = "UsualSizesOfEverything", .memory_bytes = 16 << 20, .is_tiny = false}),
    testing::PrintToStringParamName());

TEST(ThreadedModelTest, AgreesWithTheModel) {
  for (int i = 0; i < Scaled(2, 1); ++i) {
    const TempDir dir;
    const auto watch = std::make_shared<ReadWatch>(i % 2 == 0);
    const auto runtime = Must(internal::NewRuntime(
        {.memory_bytes = 128 << 10}, {.wrap_storage = watch->Wrapper(), .tuning = TinyTuning()}));
    RandomWorkload(BaseSeed() * 1000 + i, dir / "store", {.runtime = runtime}).Run(800);
  }
}

}  // namespace
}  // namespace tidemark::test
