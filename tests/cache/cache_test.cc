#include <gtest/gtest.h>

#include <fstream>

#include "cache/prefetch_ranges.h"
#include "engine/engine.h"
#include "engine/runtime/access.h"
#include "tests/support/store_rig.h"

namespace tidemark::test {
namespace {

using internal::Admission;
using internal::Blocking;
using internal::BlockRef;
using internal::Extent;

constexpr uint64_t kBlock = 64 << 10;
constexpr uint64_t kSize = 3 * kBlock + 100;

// A file of noise on storage where every read waits.
class CachedFileTest : public testing::Test {
 protected:
  CachedFileTest() {
    std::ofstream(rig.location() + "/sst/noise") << bytes;
    file = std::make_shared<internal::CachedFile>(io, "sst/noise", kSize, io->cache.NewFileId());
  }

  void ExpectRead(Extent extent, internal::PrefetchRanges* ranges = nullptr) {
    std::string got;
    EXPECT_OK(file->Read(extent, Blocking::kAllowed, ranges, [&](std::string_view part) {
      got = part;
      return absl::OkStatus();
    }));
    EXPECT_TRUE(got == bytes.substr(extent.offset, extent.size));
  }
  // Range hits, file block hits and misses; and then the reads of storage, as offset+size.
  std::string Tally() {
    const CacheStats stats = rig.store->GetStats().cache;
    EXPECT_EQ(stats.reads, stats.range_hits + stats.file_block_hits + stats.misses);
    std::string text =
        internal::Cat(stats.range_hits, "/", stats.file_block_hits, "/", stats.misses);
    for (const WatchedRead& read : rig.watch->Take())
      text += internal::Cat(" ", read.offset, "+", read.size);
    return text;
  }
  void FailReadsOf(size_t size) {
    rig.watch->SetHook([size](const WatchedRead& read) {
      return read.size == size ? absl::UnavailableError("no luck") : absl::OkStatus();
    });
  }

  Gate gate;
  StoreRig rig{{.is_remote = true}};
  const std::shared_ptr<internal::IoContext> io =
      internal::Access::StateOf(rig.store->NewSnapshot().value()).context->io;
  const std::string bytes = Noise(1, kSize);
  std::shared_ptr<internal::CachedFile> file;
};

TEST_F(CachedFileTest, FileBlocksAreAlignedToTheEnd) {
  ExpectRead({kSize - 10, 10});
  ExpectRead({kSize - kBlock, 10});
  ExpectRead({90, 10});
  EXPECT_EQ(Tally(), "0/3/0 131172+65536 0+100");
}

TEST_F(CachedFileTest, ManyReadersShareOneFetch) {
  rig.watch->SetHook([&](const WatchedRead&) {
    gate.Pass();
    return absl::OkStatus();
  });
  std::vector<std::jthread> readers;
  readers.reserve(8);
  for (uint64_t i = 0; i < 8; ++i)
    readers.emplace_back([this, i] { ExpectRead({200 + 10 * i, 10}); });
  EXPECT_TRUE(gate.AwaitArrivals(1));
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  gate.Open();
  readers.clear();
  EXPECT_EQ(Tally(), "0/8/0 100+65536");
}

TEST_F(CachedFileTest, ReadThatStraddlesFallsThrough) {
  ExpectRead({95, 10});
  EXPECT_EQ(Tally(), "0/0/1 95+10");
}

TEST_F(CachedFileTest, ReadThatFindsNoRoomFallsThrough) {
  const internal::MemoryCharge others(io->budget, internal::MemoryUse::kWriteBuffer,
                                      io->budget.limit() - 1000);
  ExpectRead({200, 10});
  EXPECT_EQ(Tally(), "0/0/1 200+10");
}

TEST_F(CachedFileTest, ReadThatMeetsAFailedFetchFallsThrough) {
  FailReadsOf(kBlock);
  ExpectRead({200, 10});
  EXPECT_EQ(Tally(), "0/0/1 100+65536 200+10");
  EXPECT_EQ(rig.store->GetStats().cache.failed_fetches, 1);
}

TEST_F(CachedFileTest, RangesComeFirstAndFileBlocksOutliveThem) {
  internal::PrefetchRanges ranges(file);
  ranges.Add({1000, 500});
  ExpectRead({1100, 10}, &ranges);
  ExpectRead({1495, 10}, &ranges);
  ranges.Clear();
  ExpectRead({1100, 10}, &ranges);
  EXPECT_EQ(Tally(), "1/2/0 1000+500 100+65536");
}

TEST_F(CachedFileTest, FailedRangeFallsThrough) {
  FailReadsOf(500);
  internal::PrefetchRanges ranges(file);
  ranges.Add({1000, 500});
  ExpectRead({1100, 10}, &ranges);
  EXPECT_EQ(Tally(), "0/1/0 1000+500 100+65536");
}

TEST(BlockCacheTest, BlocksUsedOnceDoNotDisplaceThoseUsedAgain) {
  internal::MemoryBudget budget(1 << 20);
  internal::BlockCache cache(budget);
  const internal::CacheFileId file = cache.NewFileId();
  for (uint64_t i = 0; i < 20'000; ++i) {
    cache.Insert({file, i}, BlockRef(budget, 1000), Admission::kProbation);
    if (i < 500) cache.Find({file, i});
    ASSERT_LE(budget.used(), budget.limit());
  }
  for (uint64_t i = 0; i < 500; ++i) EXPECT_TRUE(cache.Peek({file, i}));

  const internal::MemoryCharge others(budget, internal::MemoryUse::kWriteBuffer, 900 << 10);
  EXPECT_LE(budget.used(), budget.limit());
  const internal::CacheFileId kept = cache.NewFileId();
  cache.Insert({kept, 0}, BlockRef(budget, 1000), Admission::kHot);
  cache.EraseFiles({cache.NewFileId(), file});
  EXPECT_EQ(budget.used(), others.bytes() + cache.Peek({kept, 0}).charge());
  cache.EraseFiles({kept});
  EXPECT_EQ(budget.used(), others.bytes());
}

}  // namespace
}  // namespace tidemark::test
