#include "version/commit_times.h"

#include <algorithm>

#include "base/keys.h"

namespace tidemark::internal {
namespace {

using std::chrono::seconds;

constexpr seconds kSmallStep = std::chrono::minutes(1);
constexpr seconds kLeap = std::chrono::hours(24);

// What a new reading comes to. Times are 0 or more, so no difference overflows.
struct Timing {
  WallTime time;
  ClockDoubt doubt = {};
  WallTime ceiling = WallTime::max();  // Earlier commits are lowered to it.
};

// How many different times above `floor` the commits have, counted up to `most`.
uint64_t TimesAbove(const History<CommitInfo>& commits, WallTime floor, uint64_t most) {
  uint64_t count = 0;
  for (size_t end = commits.size(); end > 0 && commits[end - 1].time > floor && count < most;
       ++count) {
    const WallTime time = commits[end - 1].time;
    end = PartitionPoint(0, end, [&](size_t i) { return commits[i].time < time; });
  }
  return count;
}

Timing TimingOf(WallTime reading, const History<CommitInfo>& commits, const ClockDoubt& doubt) {
  const WallTime last = commits.back().time;
  if (last - reading <= kSmallStep) return {std::max(reading, last)};
  const uint64_t votes = doubt.commits + 1;
  if (doubt.commits > 0 && TimesAbove(commits, doubt.last_reading, votes) < votes)
    return {.time = std::max(reading, doubt.last_reading), .ceiling = doubt.last_reading};
  return {last, {votes, reading}};
}

}  // namespace

void AddCommit(CommitInfo commit, History<CommitInfo>& commits, ClockDoubt& doubt) {
  const Timing timing = TimingOf(commit.time, commits, doubt);
  if (timing.ceiling < commits.back().time) {
    const History<CommitInfo> before = commits;
    commits.Narrow(0, PartitionPoint(0, before.size(),
                                     [&](size_t i) { return before[i].time <= timing.ceiling; }));
    for (size_t i = commits.size(); i < before.size(); ++i)
      commits.PushBack({before[i].epoch, timing.ceiling, before[i].metadata, before[i].id});
  }
  commit.time = timing.time;
  commits.PushBack(std::move(commit));
  doubt = timing.doubt;
}

Epoch OldestKept(const Retention& rule, const History<CommitInfo>& commits, const ClockDoubt& doubt,
                 const CommitInfo* next) {
  const size_t count = commits.size() + (next != nullptr ? 1 : 0);
  if (count < rule.commits) return 0;
  size_t oldest = count - rule.commits;
  if (rule.age.count() > 0) {
    const Timing timing =
        next != nullptr ? TimingOf(next->time, commits, doubt) : Timing{commits.back().time, doubt};
    const auto time_of = [&](size_t i) {
      return i < commits.size() ? std::min(commits[i].time, timing.ceiling) : timing.time;
    };
    // What is let go never comes back, so the span does not end at a time that is in doubt, nor at
    // one that has leapt, until another commit bears it out.
    WallTime now = timing.time;
    if (timing.doubt.commits > 0) {
      now = timing.doubt.last_reading;
    } else if (count > 1 && now - time_of(count - 2) > kLeap) {
      now = time_of(count - 2);
    }
    const size_t young = PartitionPoint(0, count, [&](size_t i) {
      return std::chrono::ceil<seconds>(now - time_of(i)) > rule.age;
    });
    // Unless one was made just then, the commit in force at the start is the one before.
    const bool is_at_start = std::chrono::floor<seconds>(now - time_of(young)) == rule.age;
    if (young == 0 && !is_at_start) return 0;
    oldest = std::min(oldest, is_at_start ? young : young - 1);
  }
  return oldest < commits.size() ? commits[oldest].epoch : next->epoch;
}

}  // namespace tidemark::internal
