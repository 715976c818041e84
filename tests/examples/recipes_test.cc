// Each recipe against a plain computation of what it should give, across restarts.
#include <gtest/gtest.h>

#include <array>
#include <future>
#include <limits>
#include <map>
#include <random>
#include <set>
#include <tuple>
#include <vector>

#include "examples/recipes/interval_join.h"
#include "examples/recipes/participant.h"
#include "examples/recipes/session_windows.h"
#include "examples/recipes/timers.h"
#include "examples/recipes/window_sums.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace tidemark::recipes {
namespace {

using test::Must;

class RecipeTest : public testing::Test {
 protected:
  void Reopen() {
    store_.reset();
    store_ = Must(Store::Open(dir_ / "store"));
  }
  Writer NewWriter(std::string_view table, const TableOptions& options) {
    test::ThrowIfError(store_->CreateTable(table, options));
    return Must(store_->NewWriter(table));
  }
  size_t CountRows(std::string_view table) {
    Iterator rows = Must(Must(store_->NewSnapshot()).Read(table)).Scan(VnodeSet::All());
    size_t count = 0;
    for (; rows.Valid(); rows.Next()) ++count;
    test::ThrowIfError(rows.status());
    return count;
  }
  int64_t Between(int64_t low, int64_t high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random_);
  }
  std::string SomeKey() { return "k" + std::to_string(Between(0, 11)); }

  test::TempDir dir_;
  std::unique_ptr<Store> store_;
  std::mt19937_64 random_{7};
};

constexpr EventTime kFirstTime = std::numeric_limits<EventTime>::min();
constexpr EventTime kLastTime = std::numeric_limits<EventTime>::max();

TEST_F(RecipeTest, WindowsReachBothEndsOfTime) {
  Reopen();
  WindowSums sums(NewWriter("w", WindowSums::kTable), 10);
  std::map<EventTime, int64_t> emitted;
  const auto emit = [&](EventTime window, std::string_view, int64_t sum) {
    emitted[window] += sum;
  };
  ASSERT_OK(sums.Seal(1, kFirstTime, emit));
  for (int i = 0; i < 1000; ++i) ASSERT_OK(sums.Add(SomeKey(), i % 10, 1));
  for (const EventTime time : {kFirstTime, kLastTime - 10}) ASSERT_OK(sums.Add("k", time, 1));
  ASSERT_OK(sums.Seal(2, kLastTime, emit));
  EXPECT_EQ(emitted,
            (std::map<EventTime, int64_t>{{kFirstTime, 1}, {0, 1000}, {kLastTime - 17, 1}}));
}

TEST_F(RecipeTest, JoinsReachBothEndsOfTime) {
  Reopen();
  IntervalJoin join(NewWriter("l", IntervalJoin::kTable), NewWriter("r", IntervalJoin::kTable), 5);
  int matches = 0;
  const auto emit = [&](std::string_view, std::string_view) { ++matches; };
  ASSERT_OK(join.Seal(1, kFirstTime));
  for (uint64_t id = 0; id < 1000; ++id) ASSERT_OK(join.AddLeft({"k", 0, id, ""}, emit));
  ASSERT_OK(join.AddRight({"k", 5, 0, ""}, emit));
  EXPECT_EQ(matches, 1000);
  for (const EventTime time : {kFirstTime, kLastTime}) {
    ASSERT_OK(join.AddLeft({"k", time, UINT64_MAX, ""}, emit));
    ASSERT_OK(join.AddRight({"k", time, 0, ""}, emit));
  }
  EXPECT_EQ(matches, 1002);
  EXPECT_OK(join.Seal(2, kLastTime));
}

TEST_F(RecipeTest, TimersReachBothEndsOfTime) {
  Reopen();
  Timers timers(NewWriter("t", Timers::kTable));
  std::vector<EventTime> fired;
  const auto note = [&](EventTime when, std::string_view) {
    fired.push_back(when);
    return absl::OkStatus();
  };
  ASSERT_OK(timers.Fire(kFirstTime, note));
  ASSERT_OK(timers.Seal(1));
  for (const EventTime when : {kLastTime - 1, kFirstTime}) EXPECT_TRUE(Must(timers.Set("k", when)));
  ASSERT_OK(timers.Fire(kLastTime, note));
  EXPECT_EQ(fired, (std::vector{kFirstTime, kLastTime - 1}));
}

TEST_F(RecipeTest, WindowsAreEmittedOnceInOrderWithoutLateEventsOrDeletes) {
  constexpr EventTime kWidth = 10;
  std::map<std::pair<EventTime, std::string>, int64_t> expected;
  std::vector<std::pair<const std::pair<EventTime, std::string>, int64_t>> emitted;
  const auto emit = [&](EventTime window, std::string_view key, int64_t sum) {
    emitted.emplace_back(std::pair(window, std::string(key)), sum);
  };
  EventTime watermark = std::numeric_limits<EventTime>::min();
  int late = 0;
  for (Epoch epoch = 1; epoch <= 20; ++epoch) {
    Reopen();
    WindowSums sums(NewWriter("sums", WindowSums::kTable), kWidth);
    const EventTime now = static_cast<EventTime>(epoch) * 7 - 70;  // Through zero.
    for (int i = 0; i < 100; ++i) {
      const EventTime time = now + Between(-25, 5);
      const EventTime window = (time + 1000) / kWidth * kWidth - 1000;
      const std::string key = SomeKey();
      ASSERT_OK(sums.Add(key, time, i));
      if (window + kWidth <= watermark) {
        ++late;
      } else {
        expected[{window, key}] += i;
      }
    }
    watermark = epoch == 20 ? 1000 : now - 5;
    ASSERT_OK(sums.Seal(epoch, watermark, emit));
    ASSERT_OK(store_->Commit(epoch));
    EXPECT_EQ(store_->GetStats().write.deletes, 0);
  }
  EXPECT_GT(late, 0);
  EXPECT_EQ(emitted, decltype(emitted)(expected.begin(), expected.end()));
  EXPECT_EQ(CountRows("sums"), 0);
}

TEST_F(RecipeTest, TimersScanNothingWhileNoneIsDue) {
  Reopen();
  Timers timers(NewWriter("t", Timers::kTable));
  for (int i = 0; i < 5000; ++i) ASSERT_TRUE(Must(timers.Set(std::to_string(i), 1000 + i)));
  int fired = 0;
  const auto count = [&](EventTime, std::string_view) {
    ++fired;
    return absl::OkStatus();
  };
  ASSERT_OK(timers.Fire(0, count));
  const uint64_t scans = store_->GetStats().read.scans;
  for (EventTime now = 1; now <= 1000; ++now) ASSERT_OK(timers.Fire(now, count));
  EXPECT_EQ(store_->GetStats().read.scans, scans);
  ASSERT_OK(timers.Fire(1003, count));
  EXPECT_EQ(fired, 3);
}

TEST_F(RecipeTest, SessionsHoldEachEventOnceAndLeaveNothing) {
  constexpr EventTime kGap = 6;
  using Sessions =
      std::map<std::tuple<std::string, EventTime, EventTime>, std::multiset<std::string>>;
  Sessions emitted;
  const auto emit = [&](std::string_view key, EventTime first, EventTime last,
                        const std::vector<std::string>& events) {
    emitted[{std::string(key), first, last}].insert(events.begin(), events.end());
  };
  std::map<std::string, std::multimap<EventTime, std::string>> added;
  EventTime watermark = -100;
  for (Epoch epoch = 1; epoch <= 20; ++epoch) {
    Reopen();
    SessionWindows sessions(NewWriter("sessions", SessionWindows::kSessions),
                            NewWriter("events", SessionWindows::kEvents),
                            Timers(NewWriter("timers", Timers::kTable)), kGap);
    for (int i = 0; i < 30; ++i) {
      const std::string key = SomeKey();
      const auto event =
          added[key].emplace(watermark + Between(0, 30), std::to_string(epoch * 100 + i));
      ASSERT_TRUE(Must(sessions.Add(key, event->first, event->second)));
    }
    watermark += epoch == 20 ? 1000 : 10;
    ASSERT_OK(sessions.Seal(epoch, watermark, emit));
    EXPECT_FALSE(Must(sessions.Add("late", watermark - kGap - 1, "")));
    ASSERT_OK(store_->Commit(epoch));
  }

  Sessions expected;
  for (const auto& [key, events] : added) {
    for (auto at = events.begin(); at != events.end();) {
      const EventTime first = at->first;
      EventTime last = first;
      std::multiset<std::string> members;
      for (; at != events.end() && at->first <= last + kGap; ++at) {
        last = at->first;
        members.insert(at->second);
      }
      expected[{key, first, last}] = members;
    }
  }
  EXPECT_GT(expected.size(), 100);
  EXPECT_EQ(emitted, expected);
  for (const char* table : {"sessions", "events", "timers"}) EXPECT_EQ(CountRows(table), 0);
}

TEST_F(RecipeTest, JoinFindsEveryPairInReachAndKeepsOnlyRowsInReach) {
  constexpr EventTime kReach = 8;
  struct Seen {
    std::string key;
    EventTime time;
    std::string payload;
  };
  std::array<std::vector<Seen>, 2> sides;
  std::multiset<std::pair<std::string, std::string>> emitted;
  const auto emit = [&](std::string_view a, std::string_view b) { emitted.emplace(a, b); };
  EventTime watermark = -30;
  uint64_t id = 0;
  for (Epoch epoch = 1; epoch <= 12; ++epoch) {
    Reopen();
    IntervalJoin join(NewWriter("left", IntervalJoin::kTable),
                      NewWriter("right", IntervalJoin::kTable), kReach);
    for (int i = 0; i < 80; ++i) {
      const int64_t side = Between(0, 1);
      const Seen& seen = sides[side].emplace_back(
          Seen{SomeKey(), watermark + Between(0, 15), std::to_string(++id)});
      const IntervalJoin::Event event{seen.key, seen.time, id, seen.payload};
      ASSERT_OK(side == 0 ? join.AddLeft(event, emit) : join.AddRight(event, emit));
    }
    watermark += 6;
    ASSERT_OK(join.Seal(epoch, watermark));
    ASSERT_OK(store_->Commit(epoch));
  }

  decltype(emitted) expected;
  size_t in_reach = 0;
  for (const Seen& left : sides[0]) {
    in_reach += left.time >= watermark - kReach;
    for (const Seen& right : sides[1]) {
      if (left.key == right.key && std::abs(left.time - right.time) <= kReach) {
        expected.emplace(left.payload, right.payload);
      }
    }
  }
  EXPECT_GT(expected.size(), 1000);
  EXPECT_EQ(emitted, expected);
  EXPECT_EQ(CountRows("left"), in_reach);
}

TEST_F(RecipeTest, TimersFireOnceInOrderUnlessCancelled) {
  std::set<std::pair<EventTime, std::string>> pending;
  EventTime now = -40;
  for (Epoch epoch = 1; epoch <= 12; ++epoch) {
    Reopen();
    Timers timers(NewWriter("timers", Timers::kTable));
    const auto fire = [&](EventTime when, std::string_view key) {
      EXPECT_TRUE(!pending.empty() && *pending.begin() == std::pair(when, std::string(key)));
      pending.erase({when, std::string(key)});
      EXPECT_FALSE(Must(timers.Set(key, now - 1)));
      if (when % 5 != 0) return absl::OkStatus();
      pending.emplace(now, key);
      return timers.Set(key, now).status();
    };
    if (epoch > 1) {
      EXPECT_FALSE(Must(timers.Set("before the restart", now - 1)));
    }
    for (int round = 0; round < 3; ++round) {
      for (int i = 0; i < 20; ++i) {
        const auto& [when, key] = *pending.emplace(now + Between(0, 20), SomeKey()).first;
        EXPECT_TRUE(Must(timers.Set(key, when)));
      }
      const auto cancelled = pending.extract(std::next(pending.begin(), Between(0, 9)));
      ASSERT_OK(timers.Cancel(cancelled.value().second, cancelled.value().first));
      now += 3;
      ASSERT_OK(timers.Fire(now, fire));
      ASSERT_OK(timers.Fire(now - 2, fire));
      ASSERT_GE(pending.begin()->first, now);
    }
    ASSERT_OK(timers.Seal(epoch));
    ASSERT_OK(store_->Commit(epoch));
    EXPECT_EQ(CountRows("timers"), pending.size());
  }
}

// Appends the next five input positions to one row, and commits them as checkpoint `id`.
void ProcessUpToBarrier(Participant& worker, Epoch id) {
  uint64_t offset = Must(worker.Offset());
  std::string log;
  ASSERT_OK(worker.state().Get(0, "log", &log));
  for (int i = 0; i < 5; ++i) log += std::to_string(offset++) + ",";
  ASSERT_OK(worker.state().Put(0, "log", log));
  const auto outcome = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> acknowledged = outcome->get_future();
  ASSERT_OK(worker.Checkpoint(
      id, offset, [outcome](const absl::Status& status) { outcome->set_value(status); }));
  ASSERT_OK(acknowledged.get());
}

TEST_F(RecipeTest, WorkersThatRanAheadOfTheCoordinatorProcessEachEventOnce) {
  Epoch completed = 0;
  for (int life = 0; life < 6; ++life) {
    std::array workers = {Must(Participant::Recover(dir_ / "a", completed)),
                          Must(Participant::Recover(dir_ / "b", completed))};
    std::string expected;
    for (uint64_t offset = 0; offset < completed * 5; ++offset) {
      expected += std::to_string(offset) + ",";
    }
    for (Participant& worker : workers) {
      std::string log;
      ASSERT_OK(worker.state().Get(0, "log", &log));
      EXPECT_EQ(log, expected);
      EXPECT_EQ(Must(worker.Offset()), completed * 5);
    }
    for (int i = 0; i < life; ++i) {
      ++completed;
      for (Participant& worker : workers) ProcessUpToBarrier(worker, completed);
      // The second worker never hears of it, which only keeps more history.
      ASSERT_OK(workers[0].Completed(completed));
    }
    // More checkpoints than the default retention would survive, and then both die.
    for (Epoch ahead = 1; ahead <= 4; ++ahead) ProcessUpToBarrier(workers[0], completed + ahead);
    ASSERT_OK(workers[1].state().Put(0, "log", "never sealed"));
  }
  EXPECT_CODE(Participant::Recover(dir_ / "a", completed - 1), kOutOfRange);
}

}  // namespace
}  // namespace tidemark::recipes
