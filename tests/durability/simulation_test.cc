#include "tests/durability/simulation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

#include "tests/support/status_matchers.h"

namespace tidemark::test {
namespace {

// Soak runs add these lines up.
void Report(std::string_view what, uint64_t count) {
  std::cout << "tally " << what << " " << count << "\n";
}

TEST(PowerLoss, AtEveryCallTheStoreReopensToOneWholeCommit) {
  SimulationResult sum;
  bool has_unsynced_commit = false;
  const auto covered = [&] {
    return has_unsynced_commit &&
           std::min({sum.spills, sum.flushes, sum.merges, sum.manifests, sum.rollbacks}) > 0;
  };
  for (int i = 0; i < Scaled(2, 1) || !covered(); ++i) {
    ASSERT_LT(i, 50) << "the scripts do not reach every kind of work";
    const SimulationOptions options{
        .seed = BaseSeed() + i, .losses_per_call = Scaled(2, 1), .recrash_one_in = Scaled(20, 100)};
    const Script script = RandomScript(options.seed, Scaled(30, 12), Weather::kCalm);
    const SimulationResult result = Simulate(script, options);
    ASSERT_TRUE(result.status.ok()) << ExplainFailure(script, options);
    has_unsynced_commit |= result.transcript.find("without a sync") != std::string::npos;
    for (const auto counter :
         {&SimulationResult::crash_points, &SimulationResult::recoveries, &SimulationResult::spills,
          &SimulationResult::flushes, &SimulationResult::merges, &SimulationResult::manifests,
          &SimulationResult::rollbacks}) {
      sum.*counter += result.*counter;
    }
  }
  Report("crash-points", sum.crash_points);
  Report("recoveries", sum.recoveries);
}

class FailingIo : public testing::TestWithParam<FaultKind> {};

INSTANTIATE_TEST_SUITE_P(, FailingIo, testing::ValuesIn(kFaultKinds),
                         [](const auto& kind) { return std::string(NameOf(kind.param)); });

TEST_P(FailingIo, AtEveryCallOnceOrForGoodGivesItsStatusAndLosesNothing) {
  const SimulationOptions options{.seed = BaseSeed(), .steps_after_fault = 25};
  Script script = RandomScript(options.seed, 12, Weather::kCalm);
  script.insert(script.end(), {step::Compact{"a"}, step::Reopen{}, step::Commit{}});
  script.insert(script.begin(), step::Fail{});
  const uint64_t stride = Scaled(1, 23);
  uint64_t faults = 0;
  for (uint64_t nth = 1 + options.seed % stride, strikes = 1; strikes > 0; nth += stride) {
    for (const bool persistent : {false, true}) {
      script.front() = step::Fail{GetParam(), nth, persistent};
      const SimulationResult result = Simulate(script, options);
      ASSERT_TRUE(result.status.ok()) << ExplainFailure(script, options);
      strikes = result.strikes;
      faults += strikes > 0;
    }
  }
  EXPECT_GT(faults, 0);
  Report("faults", faults);
}

TEST(Simulation, RandomWorkFaultsAndCrashesAgreeWithTheLedger) {
  const uint64_t seeds = Scaled(100, 8);
  for (uint64_t i = 0; i < seeds; ++i) {
    const SimulationOptions options{.seed = BaseSeed() + i};
    const Script script = RandomScript(options.seed, 60, Weather::kFaultsAndCrashes);
    ASSERT_TRUE(Simulate(script, options).status.ok()) << ExplainFailure(script, options);
  }
  Report("seeds", seeds);
}

TEST(Simulation, ASeedReplaysExactly) {
  for (uint64_t seed = BaseSeed(); seed < BaseSeed() + Scaled(5, 1); ++seed) {
    const Script script = RandomScript(seed, 40, Weather::kFaultsAndCrashes);
    const SimulationResult first = Simulate(script, {.seed = seed});
    const SimulationResult again = Simulate(script, {.seed = seed});
    EXPECT_EQ(first.trace, again.trace) << "seed " << seed;
    EXPECT_TRUE(first.transcript == again.transcript) << "seed " << seed;
    EXPECT_TRUE(first.disk->Files() == again.disk->Files()) << "seed " << seed;
    EXPECT_NE(first.trace, Simulate(script, {.seed = seed + 1}).trace);
  }
}

struct Omission {
  std::string name;
  Call call;
  std::string path_end;
};

void PrintTo(const Omission& omission, std::ostream* out) { *out << omission.name; }

class ForgottenSync : public testing::TestWithParam<Omission> {};

INSTANTIATE_TEST_SUITE_P(, ForgottenSync,
                         testing::Values(Omission{"Sst", Call::kSync, ".sst"},
                                         Omission{"Volume", Call::kSync, ".journal"},
                                         Omission{"Manifest", Call::kSync, ".tmp"},
                                         Omission{"SstFolder", Call::kSyncFolder, "/sst"},
                                         Omission{"JournalFolder", Call::kSyncFolder, "/journal"},
                                         Omission{"ManifestFolder", Call::kSyncFolder, "/manifest"},
                                         Omission{"StoreFolder", Call::kSyncFolder, "/store"},
                                         Omission{"ParentFolder", Call::kSyncFolder, "/data"}),
                         [](const auto& omission) { return omission.param.name; });

TEST_P(ForgottenSync, IsCaught) {
  const SimulationOptions options{.seed = 1, .losses_per_call = 1, .omit = [](const auto& call) {
                                    return call.call == GetParam().call &&
                                           call.path.ends_with(GetParam().path_end);
                                  }};
  EXPECT_FALSE(Simulate(RandomScript(1, 30, Weather::kCalm), options).status.ok());
}

TEST(Simulation, AFailureShrinksToAShortScript) {
  const SimulationOptions options{.seed = 1, .omit = [](const SystemCall& call) {
                                    return call.call == Call::kSync && call.path.ends_with(".sst");
                                  }};
  const Script script = RandomScript(1, 30, Weather::kFaultsAndCrashes);
  const auto fails = [&](const Script& part) { return !Simulate(part, options).status.ok(); };
  ASSERT_TRUE(fails(script));
  const Script shortest = Shrink(script, fails);
  EXPECT_GT(script.size(), 200);
  EXPECT_LT(shortest.size(), 20);
  EXPECT_TRUE(fails(shortest));
}

}  // namespace
}  // namespace tidemark::test
