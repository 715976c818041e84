#include <gtest/gtest.h>

#include "sst/data_block.h"
#include "sst/filter.h"
#include "sst/format.h"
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
