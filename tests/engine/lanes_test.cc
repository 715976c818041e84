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

// As when the system gives no second thread.
struct OneThread final : internal::Executor {
  void Post(Lane /*lane*/, internal::Task task) override { ready.push_back(std::move(task)); }
  void PostAfter(internal::Duration /*delay*/, Lane /*lane*/, internal::Task /*task*/) override {}
  size_t Width(Lane /*lane*/) const override { return 1; }
  bool IsShortOfThreads(Lane /*lane*/) override { return !ready.empty(); }
  void Wait(internal::Mutex& /*mutex*/, std::condition_variable& /*changed*/) override {
    throw std::runtime_error("no other thread could end this wait");
  }
  void Shutdown() override {}

  std::list<internal::Task> ready;
};

TEST_F(LanesTest, ATaskKeepsItsTurnIfTheNextCanGetNoThread) {
  OneThread thread;
  internal::Lanes starved(thread);
  const auto first = starved.NewExecutor();
  const auto second = starved.NewExecutor();
  first->Post(Lane::kCompaction, LongWork(*first, 'a'));
  second->Post(Lane::kCompaction, LongWork(*second, 'b'));
  while (!thread.ready.empty()) {
    const internal::Task task = std::move(thread.ready.front());
    thread.ready.pop_front();
    task();
  }
  EXPECT_EQ(order, "aaabbb");
}

}  // namespace
}  // namespace tidemark::test
