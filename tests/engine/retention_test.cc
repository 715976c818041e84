// What `age` keeps and EpochAt finds, under clocks that are right and wrong.
#include <gtest/gtest.h>

#include "tests/support/store_rig.h"

namespace tidemark::test {
namespace {

using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::years;

class WrongClock : public testing::TestWithParam<int> {
 protected:
  static WallTime TimeOf(Epoch epoch) { return WallTime(years(50) + minutes(epoch)); }

  // A commit each minute. That of epoch 100 is wrong by years.
  void RunThrough(Epoch last) {
    while (++rig.epoch <= last) {
      ASSERT_OK(rig.writer->Seal(rig.epoch));
      const WallTime time = TimeOf(rig.epoch) + years(rig.epoch == 100 ? GetParam() : 0);
      ASSERT_OK(rig.store->Commit(rig.epoch, {.sync = false, .time = time}));
      if (rig.epoch == 101) rig.Reopen();
    }
    rig.epoch = last;
  }

  StoreRig rig;
};
INSTANTIATE_TEST_SUITE_P(, WrongClock, testing::Values(1, -1),
                         [](const auto& error) { return error.param > 0 ? "Ahead" : "Behind"; });

TEST_P(WrongClock, OneCommitDoesNoLastingHarm) {
  ASSERT_OK(rig.store->SetRetention({.commits = 2, .age = hours(1)}));
  RunThrough(102);
  EXPECT_EQ(rig.store->SafeEpoch(), 42);
  for (const Epoch epoch : {42, 98, 101, 102})
    EXPECT_EQ(Must(rig.store->EpochAt(TimeOf(epoch))), epoch);
  RunThrough(700);
  EXPECT_EQ(rig.store->ListCommits().size(), 61);
  EXPECT_EQ(Must(rig.store->EpochAt(TimeOf(670))), 670);
}

TEST(Leap, OfLessThanTheAgeCostsNoHistory) {
  StoreRig rig;
  ASSERT_OK(rig.store->SetRetention({.commits = 2, .age = hours(168)}));
  for (Epoch epoch = 1; epoch <= 182; ++epoch) {
    ASSERT_OK(rig.writer->Seal(epoch));
    const WallTime time(years(50) + minutes(epoch) + hours(epoch == 180 ? 167 : 0));
    ASSERT_OK(rig.store->Commit(epoch, {.sync = false, .time = time}));
  }
  EXPECT_LE(rig.store->SafeEpoch(), 1);
}

TEST_P(WrongClock, NorWhereOneCommitIsKept) {
  RunThrough(102);
  EXPECT_EQ(rig.store->LastCommit().time, TimeOf(102));
}

}  // namespace
}  // namespace tidemark::test
