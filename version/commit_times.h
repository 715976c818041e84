// The times of commits, which never fall, from the readings of a clock that may be wrong.
//
// A reading below the last commit's time is raised to it. If it is far below, then either it or
// that commit is wrong, and only later readings can tell. Once more readings in a row speak against
// the newest times than there are such times, those are lowered. So one reading that is behind is
// forgotten at the next commit, and one that is ahead at the second.
#pragma once

#include <cstdint>

#include "tidemark/commit.h"
#include "version/history.h"

namespace tidemark::internal {

// The newest commits, as far back as their readings were all far below the time that they got.
struct ClockDoubt {
  uint64_t commits = 0;
  WallTime last_reading = {};
};

// `commit.time` is the reading.
void AddCommit(CommitInfo commit, History<CommitInfo>& commits, ClockDoubt& doubt);

// The oldest commit that `rule` keeps, after `next` is added if there is one. 0 if it would keep
// one that has already gone.
Epoch OldestKept(const Retention& rule, const History<CommitInfo>& commits, const ClockDoubt& doubt,
                 const CommitInfo* next);

}  // namespace tidemark::internal
