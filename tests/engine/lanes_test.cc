#include "engine/runtime/lanes.h"

#include <gtest/gtest.h>

#include <string>

#include "tests/support/stepping_executor.h"

namespace tidemark::test {
namespace {

using internal::Lane;

class LanesTest : public testing::Test {
 protected:
  ~LanesTest() override { lanes.Shutdown(); }

  // Three steps of work, which note `name`.
  internal::Task LongWork(internal::Executor& executor, char name) {
    return [this, &executor, name] {
      for (int step = 0; step < 3; ++step) {
        order += name;
        executor.OfferTurn();
      }
    };
  }

  SteppingExecutor threads{1, std::make_shared<FakeClock>(), /*width=*/1};
  internal::Lanes lanes{threads};
  const std::shared_ptr<internal::Executor> a = lanes.NewExecutor();
  const std::shared_ptr<internal::Executor> b = lanes.NewExecutor();
  std::string order;
};

TEST_F(LanesTest, TurnsGoRoundTheStoresHoweverMuchOneHasQueued) {
  for (int i = 0; i < 4; ++i) a->Post(Lane::kFlush, [&] { order += 'a'; });
  for (int i = 0; i < 2; ++i) b->Post(Lane::kFlush, [&] { order += 'b'; });
  threads.RunUntilIdle();
  EXPECT_EQ(order, "ababaa");
}

TEST_F(LanesTest, LongTasksTakeStepsInTurn) {
  a->Post(Lane::kCompaction, LongWork(*a, 'a'));
  b->Post(Lane::kCompaction, LongWork(*b, 'b'));
  while (threads.pending() > 0) threads.StepOrSleep();
  EXPECT_EQ(order, "ababab");
}

TEST_F(LanesTest, ATaskThatStandsAsideHoldsUpItsOwnStoreAlone) {
  a->Post(Lane::kFlush, [&] {
    const internal::Lanes::Aside aside;
    threads.Pause(std::chrono::hours(1));
  });
  a->Post(Lane::kFlush, [&] { order += 'a'; });
  b->Post(Lane::kFlush, [&] { order += 'b'; });
  threads.RunUntilIdle();
  EXPECT_EQ(order, "b");
  while (threads.pending() > 0) threads.StepOrSleep();
  EXPECT_EQ(order, "ba");
}

}  // namespace
}  // namespace tidemark::test
