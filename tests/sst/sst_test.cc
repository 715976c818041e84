#include <gtest/gtest.h>

#include <random>
#include <set>

#include "sst/data_block.h"
#include "sst/filter.h"
#include "sst/format.h"
#include "sst/index_guide.h"
#include "tests/support/status_matchers.h"

namespace tidemark::internal {
namespace {

using std::string_literals::operator""s;

TEST(ColumnsTest, LayoutIsTheDocumentedOne) {
  ColumnTableBuilder<1, 1> builder;
  builder.Add({7}, {"a"});
  builder.Add({9}, {"bc"});
  builder.Add({7}, {"d"});
  ByteBuffer out;
  builder.Finish(out);
  EXPECT_EQ(out.view(), "\3\0\0\0\1\7\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0\0\2\0\1\3\4abcd"s);
  using Table = ColumnTable<1, 1>;
  out.Reserve(8);
  EXPECT_EQ(Table(out.view()).String(0, 1), "bc");
  EXPECT_EQ(Table(out.view()).Number(0, 1), 9);
  for (size_t size = 0; size <= out.size(); ++size)
    EXPECT_EQ(Table::IsWellFormed(out.view().substr(0, size), 3), size == out.size());
}

TEST(VectorTest, ChecksumsAndFiltersAreThoseOfThePortablePaths) {
  if (BestInstructions() == Instructions::kPortable) GTEST_SKIP() << "no vector instructions";
  std::string bytes;
  std::vector<KeyHash> hashes;
  for (uint64_t i = 0; i < 3000; ++i) {
    bytes += static_cast<char>(Mix(i));
    ASSERT_EQ(HashWith(BestInstructions(), bytes, i), HashWith(Instructions::kPortable, bytes, i));
    hashes.push_back(KeyHash{Mix(i)});
    if (i % 100 > 0) continue;
    ByteBuffer portable;
    ByteBuffer vector;
    Filter::Build(hashes, portable, Instructions::kPortable);
    Filter::Build(hashes, vector, BestInstructions());
    ASSERT_TRUE(portable.view() == vector.view());
  }
}

#ifdef __x86_64__
// Left in use, they make Intel processors stall at each later switch between SSE and AVX code.
TEST(VectorTest, ChecksumsLeaveTheRegistersUpperHalvesClear) {
  if (BestInstructions() != Instructions::kAvx2) GTEST_SKIP() << "this processor has no AVX2";
  const std::string bytes(4096, 'x');
  std::array<uint64_t, 32> halves{};
  uint64_t* const out = halves.data();
  Hash(bytes, 1);
  asm volatile(
      ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
      "vextractf128 $1, %%ymm\\n, 16*\\n(%0)\n"
      ".endr"
      :
      : "r"(out)
      : "memory");
  EXPECT_EQ(halves, (std::array<uint64_t, 32>{}));
}
#endif

TEST(VectorTest, ProbesAgreeWithThePortablePath) {
  std::vector<KeyHash> hashes(20'000);
  for (size_t i = 0; i < hashes.size(); ++i) hashes[i] = HashKey(0, std::to_string(i));
  ByteBuffer lines;
  Filter::Build(std::span(hashes).first(1000), lines);
  const Filter filter(lines.view());
  for (const KeyHash hash : hashes)
    ASSERT_EQ(filter.MayContain(hash), filter.MayContain(hash, Instructions::kPortable));
}

TEST(IndexGuideTest, AgreesWithTheIndexOnKeysOfAnyShape) {
  std::mt19937_64 random(1);
  const auto bytes = [&](size_t most, std::string_view letters) {
    std::string key(random() % (most + 1), '\0');
    for (char& byte : key) byte = letters[random() % letters.size()];
    return key;
  };
  for (int round = 0; round < 300; ++round) {
    const std::string prefix = std::string(round % 5 * 11, 'p');
    const std::string letters = round % 2 == 0 ? "\0\xff"s : "\0aoq\x80\xff"s;
    const uint64_t vnode_step = round % 3 == 0 ? 0 : 1 + random() % 8000;
    const auto place = [&] {
      return std::pair(static_cast<Vnode>(1 + random() % 4 * vnode_step),
                       prefix + bytes(12, letters));
    };
    std::multiset<std::pair<Vnode, std::string>> ends;
    for (uint64_t rows = 1 + random() % 130; rows > 0; --rows) ends.insert(place());
    Index::Builder builder;
    for (const auto& [vnode, key] : ends) {
      BlockHandle handle;
      handle.last_vnode = vnode;
      handle.last_key = key;
      Index::Add(handle, builder);
    }
    ByteBuffer stored;
    builder.Finish(stored);
    stored.Reserve(8);
    const Index index(stored.view());
    std::string built(IndexGuide::BytesFor(index.size()), '\0');
    IndexGuide::Build(index, built);

    std::vector<std::pair<Vnode, std::string>> wanted(ends.begin(), ends.end());
    for (int i = 0; i < 50; ++i) {
      const auto [vnode, key] = place();
      wanted.emplace_back(vnode, key);
      wanted.emplace_back(vnode + random() % 3 - 1, key);
      wanted.emplace_back(vnode, key.substr(0, random() % (key.size() + 1)) + bytes(1, letters));
    }
    for (const auto& probe : wanted) {
      ASSERT_EQ(IndexGuide(built.data()).CountEndingBefore(index, probe.first, probe.second),
                std::distance(ends.begin(), ends.lower_bound(probe)));
    }
  }
}

TEST(FilterTest, PassesEveryKeyAndUnderTwoPercentOfOthers) {
  std::vector<KeyHash> hashes(5000);
  for (int i = 0; i < 5000; ++i) hashes[i] = HashKey(1, std::to_string(i));
  ByteBuffer bytes;
  Filter::Build(hashes, bytes);
  const Filter filter(bytes.view());
  for (const KeyHash hash : hashes) ASSERT_TRUE(filter.MayContain(hash));
  int passed = 0;
  for (int i = 0; i < 50'000; ++i)
    passed += filter.MayContain(HashKey(2, std::to_string(i))) ? 1 : 0;
  EXPECT_LT(passed, 1000);
}

TEST(FrameTest, DecodesOnlyWholeAndInItsOwnPlace) {
  MemoryBudget budget(kMiB);
  const std::string decoded(300, 'x');
  for (const Codec codec : {Codec::kNone, Codec::kLz4, Codec::kZstd}) {
    ByteBuffer out;
    AppendFrame(decoded, codec, {1, 2}, 64, out);
    EXPECT_EQ(CodecOf(out.view()), codec);
    EXPECT_EQ(test::Must(DecodeFrame(out.view(), {1, 2}, 64, budget)).bytes(), decoded);
    EXPECT_CODE(DecodeFrame(out.view(), {1, 3}, 64, budget), kDataLoss);
    EXPECT_CODE(DecodeFrame(out.view(), {1, 2}, 65, budget), kDataLoss);
    for (size_t i = 0; i < out.size(); ++i) {
      std::string damaged(out.view());
      damaged[i] ^= 4;
      EXPECT_CODE(DecodeFrame(damaged, {1, 2}, 64, budget), kDataLoss);
    }
  }
  EXPECT_EQ(budget.used(), 0);
}

}  // namespace
}  // namespace tidemark::internal
