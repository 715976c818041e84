// A writer's short scans from the heads of its queues, which mostly read copies of the next rows.
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "tests/support/store_rig.h"
#include "tests/support/tiny.h"

namespace tidemark::test {
namespace {

// Two queues, under prefixes, in each of two vnodes; and a map that says what they hold.
class QueueJob {
 public:
  QueueJob(uint64_t seed, WatermarkKind kind, std::optional<internal::Tuning> tuning)
      : rig_({.table = {.vnode_count = 2, .watermark = kind}, .tuning = tuning}),
        has_times_(kind == WatermarkKind::kTime),
        random_(seed) {}

  void Step() {
    const auto vnode = static_cast<Vnode>(Below(2));
    const std::string queue = Below(2) == 0 ? "a" : "b";
    const uint64_t dice = Below(1000);
    ++now_;
    if (dice < 450) {
      Put(vnode, queue + NumberKey(Below(50) == 0 ? Below(now_) : now_ + Below(600)));
    } else if (dice < 520) {
      const auto it = rows_.lower_bound({vnode, queue + NumberKey(now_ - 300 + Below(900))});
      if (it == rows_.end()) return;
      const auto [in, key] = Place(it->first);
      Below(2) == 0 ? Delete(in, key) : Put(in, key);
    } else if (dice < 996) {
      Pop(vnode, queue);
    } else if (dice < 999) {
      Commit();
    } else {
      rig_.writer->Discard();
      rows_ = sealed_;
    }
  }

 private:
  using Place = std::pair<Vnode, std::string>;
  using Rows = std::map<Place, std::pair<std::string, EventTime>>;
  using Listed = std::vector<std::pair<std::string, std::string>>;

  uint64_t Below(uint64_t bound) { return random_() % bound; }

  void Put(Vnode vnode, const std::string& key) {
    const std::string value = Noise(now_, Below(200) == 0 ? 9000 : Below(20));
    const auto time = static_cast<EventTime>(has_times_ ? now_ - Below(500) : 0);
    rig_.Put(vnode, key, value, has_times_ ? std::optional(time) : std::nullopt);
    rows_[{vnode, key}] = {value, time};
  }
  void Delete(Vnode vnode, const std::string& key) {
    rig_.Delete(vnode, key);
    rows_.erase({vnode, key});
  }
  void Commit() {
    if (has_times_) {
      min_time_ = static_cast<EventTime>(now_ - 900);
      rig_.CommitWithWatermark(min_time_);
    } else {
      min_key_ = "a" + NumberKey(now_ - 900);
      rig_.CommitWithWatermark(min_key_);
    }
    sealed_ = rows_;
  }

  Listed Expected(Vnode vnode, const std::string& from, const ScanOptions& options) const {
    Listed rows;
    for (auto it = rows_.lower_bound({vnode, std::max(from, min_key_)});
         it != rows_.end() && rows.size() < options.limit; ++it) {
      const auto& [in, key] = it->first;
      const auto& [value, time] = it->second;
      if (in != vnode || !key.starts_with(options.prefix.view())) break;
      if (options.to && key >= options.to->view()) break;
      if (time >= std::max(min_time_, options.since.value_or(0))) rows.emplace_back(key, value);
    }
    return rows;
  }
  static Listed Drain(Iterator& it) {
    Listed rows;
    for (; it.Valid(); it.Next()) rows.emplace_back(it.key(), it.value());
    ThrowIfError(it.status());
    return rows;
  }

  void Pop(Vnode vnode, const std::string& queue) {
    ScanOptions options{.prefix = queue, .limit = 1 + Below(4)};
    if (Below(4) == 0) options.to = queue + NumberKey(now_ - Below(300));
    if (has_times_ && Below(8) == 0) options.since = static_cast<EventTime>(now_ - Below(900));
    const std::string far = queue + NumberKey(Below(2) * now_);
    const Listed first = Expected(vnode, queue, options);
    const Listed after_seek = Expected(vnode, far, options);
    Iterator it = rig_.writer->Scan(vnode, options);
    // The scan must not see these.
    if (!first.empty() && Below(4) != 0) Delete(vnode, first[0].first);
    if (first.size() > 1 && Below(4) == 0) Put(vnode, first[1].first);
    ASSERT_EQ(Drain(it), first);
    if (Below(8) != 0) return;
    it.Seek(vnode, far);
    ASSERT_EQ(Drain(it), after_seek);
  }

  StoreRig rig_;
  bool has_times_;
  std::mt19937_64 random_;
  uint64_t now_ = 1000;
  Rows rows_;
  Rows sealed_;
  std::string min_key_;
  EventTime min_time_ = 0;
};

TEST(QueueTest, PopsAgreeWithAMap) {
  for (const WatermarkKind kind : {WatermarkKind::kAscending, WatermarkKind::kTime}) {
    for (const auto& tuning :
         {std::optional<internal::Tuning>(), {FileForEachCommit()}, {TinyTuning()}}) {
      QueueJob job(BaseSeed(), kind, tuning);
      for (int i = Scaled(12'000, 4000); i > 0 && !HasFailure(); --i) job.Step();
    }
  }
}

TEST(QueueTest, MostPopsLookAtNoBlock) {
  StoreRig rig({.tuning = FileForEachCommit()});
  for (int run = 0; run < 3; ++run) {
    for (int i = run; i < 3000; i += 3) rig.Put(0, NumberKey(i), "v");
    rig.Commit();
  }
  for (int i = 0; i < 3000; ++i) {
    const Iterator first = rig.writer->Scan(0, {.limit = 1});
    ASSERT_EQ(first.key(), NumberKey(i));
    rig.Delete(0, first.key());
  }
  const CacheStats cache = rig.Settle().cache;
  EXPECT_LE(cache.block_hits + cache.block_misses, 600);  // 9,000 if each looked in each run.
}

uint64_t Skipped(const StoreRig& rig) { return rig.store->GetStats().read.rows_skipped; }

// Pops `rounds` rows from each queue in turn. Gives the rows that each of the last pops skipped.
double SkippedByLatePops(int queues, int rounds, uint32_t vnodes, ScanOptions pop) {
  StoreRig rig({.table = {.vnode_count = vnodes}, .memory_bytes = size_t{256} << 20});
  for (int queue = 0; queue < queues; ++queue) {
    for (int i = 0; i <= rounds; ++i) rig.Put(i % vnodes, NumberKey(queue) + NumberKey(i), "");
  }
  rig.Commit();
  pop.limit = 1;
  uint64_t before = 0;
  for (int round = 0; round < rounds; ++round) {
    if (round == rounds - 5) before = Skipped(rig);
    if (round % (rounds / 3) == 0) rig.Commit();
    for (int queue = 0; queue < queues; ++queue) {
      pop.prefix = NumberKey(queue);
      const Iterator first = rig.writer->Scan(VnodeSet::All(), pop);
      if (first.key() != NumberKey(queue) + NumberKey(pop.reverse ? rounds - round : round))
        throw std::runtime_error("a pop gave another row");
      rig.Delete(first.vnode(), first.key());
    }
  }
  return static_cast<double>(Skipped(rig) - before) / 5 / queues;
}

TEST(QueueTest, ALatePopCostsWhatAnEarlyOneDoes) {
  for (const bool reverse : {false, true}) {
    EXPECT_LE(SkippedByLatePops(10'000, Scaled(100, 15), 1, {.reverse = reverse}), 2);
    EXPECT_LE(SkippedByLatePops(9, 450, 1, {.reverse = reverse}), 2);
    EXPECT_LE(SkippedByLatePops(1, 4000, 4, {.reverse = reverse, .by_key = true}), 2);
  }
}

TEST(QueueTest, ARowThatKeepsMovingLeavesNoTrail) {
  constexpr uint64_t kMoves = 20'000;
  for (const uint32_t prefix_length : {0, 1}) {
    for (const bool at_random : {false, true}) {
      StoreRig rig({.table = {.vnode_count = 1, .prefix_length = prefix_length}});
      std::string key = "u";
      for (uint64_t i = 0; i < kMoves; ++i) {
        rig.Delete(0, key);
        key = "u" + (at_random ? Noise(i, 8) : NumberKey(kMoves - i));
        rig.Put(0, key, "v");
        ASSERT_EQ(CountRows(rig.writer->Scan(0, {.prefix = "u"})), 1);
        if (i % 5000 == 4999) rig.Commit();
      }
      EXPECT_LE(Skipped(rig), 40 * kMoves) << prefix_length << at_random;
    }
  }
}

TEST(QueueTest, AnOldScanDoesNotHideWhatWasPutSinceItBegan) {
  for (const int later_puts : {1, 1000}) {
    StoreRig rig;
    for (int i = 0; i < 100; ++i) rig.Put(0, NumberKey(i), "v");
    rig.Commit();
    for (int i = 1; i < 99; ++i) rig.Delete(0, NumberKey(i));
    Iterator old = rig.writer->Scan(0);
    rig.Put(0, NumberKey(50), "again");
    for (int i = 1; i < later_puts; ++i) rig.Put(0, "z", "v");
    EXPECT_EQ(CountRows(std::move(old)), 2);
    EXPECT_EQ(CountRows(rig.writer->Scan(0, {.to = "z"})), 3);
    rig.writer->Discard();
    EXPECT_EQ(CountRows(rig.writer->Scan(0)), 100);
  }
}

TEST(QueueTest, AScanWithSinceFindsNothingEmpty) {
  StoreRig rig({.table = {.vnode_count = 1, .watermark = WatermarkKind::kTime}});
  for (int i = 0; i < 100; ++i) rig.Put(0, NumberKey(i), "v", i);
  EXPECT_EQ(CountRows(rig.writer->Scan(0, {.since = 99})), 1);
  EXPECT_EQ(CountRows(rig.writer->Scan(0)), 100);
}

TEST(QueueTest, DeletesThatSnapshotsKeepSkippingAreMergedAway) {
  StoreRig rig;
  for (int i = 0; i < 50'000; ++i) rig.Put(0, NumberKey(i), "v");
  rig.Commit();
  ASSERT_OK(rig.store->Flush());
  for (int i = 0; i < 2000; ++i) rig.Delete(0, NumberKey(i));
  rig.Commit();
  for (int i = 0; i < 200; ++i) ASSERT_EQ(rig.At().Scan(0).key(), NumberKey(2000));
  rig.Settle();
  const uint64_t before = Skipped(rig);
  ASSERT_EQ(rig.At().Scan(0).key(), NumberKey(2000));
  EXPECT_EQ(Skipped(rig), before);
}

TEST(QueueTest, AFewSkipsPayForAFewFlushes) {
  StoreRig rig({.retained = 10});
  for (int i = 0; i < 50'000; ++i) rig.Put(0, NumberKey(i), Noise(i, 100));
  rig.Commit();
  for (int i = 0; i < 5000; ++i) rig.Delete(0, NumberKey(i));
  rig.Commit();
  for (int i = 0; i < 8; ++i) ASSERT_EQ(rig.At().Scan(0).key(), NumberKey(5000));
  for (int i = 0; i < 100; ++i) {
    rig.Put(0, "z", "v");
    rig.Commit();
    rig.Settle();
  }
  EXPECT_LE(rig.Settle().compaction.flushes, 4);
}

TEST(QueueTest, PopsReadNothingBeyondTheirPrefix) {
  StoreRig rig({.tuning = FileForEachCommit()});
  for (int i = 0; i < 400; ++i) rig.Put(0, "a" + NumberKey(i), "v");
  rig.Commit();
  rig.Put(0, "b", Noise(1, 1 << 20));
  rig.Commit();
  rig.Reopen();
  const uint64_t before = rig.Settle().storage.bytes_read;
  for (int i = 0; i < 400; ++i) {
    const Iterator first = rig.writer->Scan(0, {.prefix = "a", .limit = 1});
    ASSERT_EQ(first.key(), "a" + NumberKey(i));
    rig.Delete(0, first.key());
  }
  EXPECT_LT(rig.Settle().storage.bytes_read - before, 100'000);
}

}  // namespace
}  // namespace tidemark::test
