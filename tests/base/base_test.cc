#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bitset>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <random>

#include "base/block_heap.h"
#include "base/counters.h"
#include "base/executor.h"
#include "base/keys.h"
#include "base/process.h"
#include "base/text.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"
#include "tidemark/tidemark.h"

namespace tidemark::test {
namespace {

using std::string_literals::operator""s;
using testing::HasSubstr;

TEST(UsableCoresTest, FollowTheTightestQuotaOfTheGroupAndItsAncestors) {
  const auto cores_with = [](const std::map<std::string, std::string>& files) {
    const TempDir root;
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories(std::filesystem::path(root / name).parent_path());
      std::ofstream(root / name) << text;
    }
    return internal::UsableCores(root.path());
  };
  const unsigned all = cores_with({});
  EXPECT_EQ(cores_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}),
            all);
  EXPECT_EQ(
      cores_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "150000 100000\n"}}),
      std::min(all, 2U));
  EXPECT_EQ(cores_with({{"proc/self/cgroup", "0::/pod/job\n"},
                        {"sys/fs/cgroup/pod/job/cpu.max", "max 100000\n"},
                        {"sys/fs/cgroup/pod/cpu.max", "50000 100000\n"}}),
            1);
  for (const auto& [quota, cores] : {std::pair{"100000\n", 1U}, {"-1\n", all}}) {
    EXPECT_EQ(cores_with({{"proc/self/cgroup", "5:cpuset:/x\n4:cpu,cpuacct:/docker/job\n"},
                          {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota},
                          {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
              cores);
  }
}

TEST(KeyTest, EncodingNeverChanges) {
  EXPECT_EQ(Key().Uint64(0x0102).view(), "\0\0\0\0\0\0\x01\x02"s);
  EXPECT_EQ(Key().Int64(-2).view(), "\x7f\xff\xff\xff\xff\xff\xff\xfe"s);
  EXPECT_EQ(Key().Double(1).view(), "\xbf\xf0\0\0\0\0\0\0"s);
  EXPECT_EQ(Key("x").String("a\0z"s).view(), "xa\0\xffz\0\x01"s);
  EXPECT_EQ(VnodeOf("", 32768), 0x2d06800538d394c2 % 32768);  // XXH3-64 of no bytes.
}

TEST(KeyTest, ByteOrderIsFieldOrderAndFieldsComeBack) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<std::string> keys;
  for (const std::string& text :
       {""s, "\0"s, "\0\0"s, "a"s, "a\0"s, "a\x01"s, std::string(50, 'b'), "\xff"s}) {
    for (const int64_t number : {INT64_MIN, int64_t{-1}, int64_t{0}, INT64_MAX}) {
      for (const double real : {-kInfinity, -1e-300, 0.0, 2.5, kInfinity}) {
        keys.push_back(Key().String(text).Int64(number).Double(real).Uint64(7).ToString());
        KeyReader reader(keys.back());
        EXPECT_EQ(Must(reader.String()), text);
        EXPECT_EQ(Must(reader.Int64()), number);
        EXPECT_EQ(Must(reader.Double()), real);
        EXPECT_EQ(Must(reader.Uint64()), 7);
        EXPECT_TRUE(reader.done());
      }
    }
  }
  EXPECT_EQ(std::ranges::adjacent_find(keys, std::greater_equal()), keys.end());
  EXPECT_EQ(Key().Double(-0.0).view(), Key().Double(0.0).view());
  EXPECT_GT(Key().Double(-std::nan("")).view(), Key().Double(kInfinity).view());
}

TEST(KeyTest, MissingFieldIsAnErrorAndConsumesNothing) {
  KeyReader reader("short");
  EXPECT_CODE(reader.Int64(), kInvalidArgument, "5 are left");
  EXPECT_CODE(reader.String(), kInvalidArgument);
  EXPECT_EQ(reader.rest(), "short");
}

TEST(VnodeSetTest, AgreesWithABitset) {
  std::mt19937 random(1);
  const auto any = [&] {
    std::pair<VnodeSet, std::bitset<40>> set;
    for (uint32_t i = random() % 6; i > 0; --i) {
      const uint32_t begin = random() % 32;
      const uint32_t end = begin + random() % 8;
      set.first.Add(begin, end);
      for (uint32_t v = begin; v < end; ++v) set.second.set(v);
    }
    return set;
  };
  const auto from_bits = [](const std::bitset<40>& bits) {
    std::vector<Vnode> vnodes;
    for (Vnode v = 40; v-- > 0;) vnodes.insert(vnodes.end(), bits[v] ? 2 : 0, v);
    return VnodeSet::Of(vnodes);
  };
  for (int i = 0; i < 2000; ++i) {
    const auto [a, x] = any();
    const auto [b, y] = any();
    EXPECT_EQ(a | b, from_bits(x | y));
    EXPECT_EQ(a & b, from_bits(x & y));
    EXPECT_EQ(a - b, from_bits(x & ~y));
    EXPECT_EQ(a.Contains(i % 40), x[i % 40]);
    EXPECT_EQ(std::ranges::distance(a), x.count());
    EXPECT_EQ(Must(VnodeSet::Parse(a.ToString())), a);
    EXPECT_EQ(a & VnodeSet::All(), a);
  }
}

TEST(VnodeSetTest, SharesAndText) {
  EXPECT_EQ(VnodeSet::Share(1, 3, 256).ToString(), "86-170");
  EXPECT_TRUE(VnodeSet::Share(3, 3, 256).empty());
  EXPECT_TRUE(Must(VnodeSet::Parse("all")).is_all());
  for (const char* bad : {"", "1,", "3-1", "-1", "1-2-3", "32768", "x"})
    EXPECT_CODE(VnodeSet::Parse(bad), kInvalidArgument);
}

TEST(TextTest, ControlsAndBrokenUtf8AreSpelledOut) {
  EXPECT_EQ(internal::Quote("a/b:1"), "a/b:1");
  EXPECT_EQ(internal::Quote("é \"\\\x1b\xc2\x9b\xed\xa0\x80\xc3"),
            R"("é \"\\\x1b\xc2\x9b\xed\xa0\x80\xc3")");
}

TEST(StatsTest, PrometheusTextHasTypesBucketsAndSafeLabels) {
  Stats stats;
  stats.write.late_writes = 3;
  internal::Observe(stats.write.commit_latency, std::chrono::microseconds(3));
  stats.tables.push_back({.name = "a\"\n\xff", .rows = 7, .vnodes = {{2, 10, 7}}});
  const std::string text = stats.ToPrometheus();
  EXPECT_THAT(
      text,
      HasSubstr(
          "# TYPE tidemark_write_late_writes_total counter\ntidemark_write_late_writes_total 3\n"));
  EXPECT_THAT(text, HasSubstr("commit_seconds_bucket{le=\"0.000002\"} "
                              "0\ntidemark_write_commit_seconds_bucket{le=\"0.000004\"} 1\n"));
  EXPECT_THAT(text, testing::Not(HasSubstr("tidemark_vnode_")));
  EXPECT_THAT(stats.ToPrometheus({.vnodes = true}),
              HasSubstr(R"(vnode_rows{table="a\"\\x0a\\xff",table_escaped="true",vnode="2"} 7)"));
}

TEST(StatsTest, StoresAreJoinedUnderTheirLabelsAndABackslashStaysOne) {
  Stats stats;
  stats.tables.push_back({.name = R"(CORP\ada)", .rows = 7, .vnodes = {}});
  const std::string text = ToPrometheus(
      {{stats, {.labels = {{"job-id", "a"}}}}, {stats, {.labels = {{"job-id", "b"}}}}});
  EXPECT_THAT(text, HasSubstr(R"(# HELP tidemark_table_rows Stored versions, dead ones included.
# TYPE tidemark_table_rows gauge
tidemark_table_rows{job_id="a",table="CORP\\ada"} 7
tidemark_table_rows{job_id="b",table="CORP\\ada"} 7
)"));
}

TEST(BlockHeapTest, PiecesNeverOverlapAndAreJoinedWhenFreed) {
  internal::BlockHeap heap(4 << 20);
  const char* const first = heap.Allocate(1).get();
  std::mt19937 random(1);
  std::vector<std::pair<internal::BlockHeap::Bytes, size_t>> pieces(400);  // More than fit.
  for (int i = 0; i < 5000; ++i) {
    const size_t place = random() % pieces.size();
    auto& [bytes, size] = pieces[place];
    const auto mark = static_cast<char>(place);
    ASSERT_EQ(std::string_view(bytes.get(), size).find_first_not_of(mark), std::string_view::npos);
    size = 1 + random() % (i % 2 == 0 ? 300 : 50'000);
    bytes = heap.AllocateUpTo(size, size / (1 + i % 3));
    std::memset(bytes.get(), mark, size);
  }
  pieces.clear();
  EXPECT_EQ(heap.Allocate((4 << 20) - 64).get(), first);
}

TEST(BlockHeapTest, PreparingPagesChangesNoByteAndOnlyALargeHeapAsksForIt) {
  for (const size_t mebibytes : {32, 128}) {
    internal::BlockHeap heap(mebibytes << 20);
    int calls = 0;
    heap.OnGrowth([&] {
      ++calls;
      heap.PreparePages();
    });
    constexpr size_t kBytes = 1 << 20;
    std::vector<internal::BlockHeap::Bytes> pieces;
    for (char fill = 1; fill <= 9; ++fill)
      std::memset(pieces.emplace_back(heap.Allocate(kBytes)).get(), fill, kBytes);
    heap.PreparePages();
    EXPECT_EQ(calls, mebibytes == 32 ? 0 : 4);
    char fill = 0;
    for (const auto& piece : pieces)
      EXPECT_TRUE(std::string_view(piece.get(), kBytes) == std::string(kBytes, ++fill));
  }
}

TEST(ExecutorTest, ForEachFinishesEvenIfNoThreadIsFree) {
  const auto executor = internal::NewThreadExecutor(2);
  std::atomic<int> sum = 0;
  executor->ForEach(internal::Lane::kFlush, 8, [&](size_t) {
    executor->ForEach(internal::Lane::kFlush, 10, [&](size_t i) { sum += static_cast<int>(i); });
  });
  EXPECT_EQ(sum, 8 * 45);
}

TEST(KeyTest, ShareBeforeLooksPastWhatTheEndsHaveInCommon) {
  using internal::ShareBefore;
  EXPECT_EQ(ShareBefore("b", "a", "e"), 0.25);
  EXPECT_EQ(ShareBefore("a long prefix/d", "a long prefix/a", "a long prefix/e"), 0.75);
}

TEST(KeyTest, ShareBeforeStaysWithinZeroAndOne) {
  using internal::ShareBefore;
  EXPECT_EQ(ShareBefore("", "b", "d"), 0);
  EXPECT_EQ(ShareBefore("z", "b", "d"), 1);
  EXPECT_EQ(ShareBefore("", "", ""), 0);
  EXPECT_EQ(ShareBefore("one long key", "one long key", "one long key"), 0);
}

}  // namespace
}  // namespace tidemark::test
