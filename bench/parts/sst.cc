// The search in a block, the filter, and the codecs with their checksum.
#include <vector>

#include "bench/rows.h"
#include "benchmark/benchmark.h"
#include "sst/data_block.h"
#include "sst/filter.h"
#include "sst/format.h"

namespace tidemark::bench {
namespace {

using internal::ByteBuffer;
using internal::Codec;
using internal::DataBlock;

constexpr size_t kUsualBlockRows = 36;

Address BlockRow(uint64_t i) { return {0, 0, i << 32 | Mix(i) >> 32, Mix(~i)}; }

ByteBuffer BuildBlock(size_t rows, size_t value_bytes, uint64_t first_row = 0) {
  DataBlock::Builder builder;
  Values values(value_bytes);
  for (uint64_t i = first_row; i < first_row + rows; ++i) {
    builder.Add({1, 0, 0}, {BlockRow(i).key(), values.Make(i)});
  }
  ByteBuffer bytes;
  builder.Finish(bytes);
  return bytes;
}

void BlockSearch(benchmark::State& state) {
  const size_t rows = state.range(0);
  const ByteBuffer bytes = BuildBlock(rows, 8);
  internal::MemoryBudget budget(SIZE_MAX);
  const internal::BlockRef stored(budget, bytes.size());
  bytes.view().copy(stored.mutable_bytes().data(), bytes.size());
  const DataBlock block(stored);
  for (uint64_t i = 0; state.KeepRunning(); ++i) {
    const uint64_t row = Below(Mix(i), rows);
    if (block.LowerBound(BlockRow(row).key()) != row) {
      state.SkipWithError("wrong row");
      return;
    }
  }
}
BENCHMARK(BlockSearch)->ArgName("rows")->Arg(kUsualBlockRows)->Arg(170)->Arg(1000);

internal::KeyHash HashOfRow(uint64_t i) { return internal::HashKey(0, BlockRow(i).key()); }

// With the hashing of the key.
void FilterProbeOfAbsentKey(benchmark::State& state) {
  std::vector<internal::KeyHash> hashes(state.range(0));
  for (size_t i = 0; i < hashes.size(); ++i) hashes[i] = HashOfRow(i);
  ByteBuffer lines;
  internal::Filter::Build(hashes, lines);
  const internal::Filter filter(lines.view());
  uint64_t passed = 0;
  for (uint64_t i = hashes.size(); state.KeepRunning(); ++i) {
    passed += filter.MayContain(HashOfRow(i)) ? 1 : 0;
  }
  state.counters["false_positives"] = {static_cast<double>(passed),
                                       benchmark::Counter::kAvgIterations};
}
BENCHMARK(FilterProbeOfAbsentKey)->ArgName("keys")->Arg(5000)->Arg(10'000'000);

// The two paths that have a vector form.
void BuildFilter(benchmark::State& state, internal::Instructions instructions) {
  std::vector<internal::KeyHash> hashes(5000);
  for (size_t i = 0; i < hashes.size(); ++i) hashes[i] = HashOfRow(i);
  ByteBuffer lines;
  while (state.KeepRunning()) {
    lines.Clear();
    internal::Filter::Build(hashes, lines, instructions);
  }
  state.SetItemsProcessed(state.iterations() * std::ssize(hashes));
}
BENCHMARK_CAPTURE(BuildFilter, portable, internal::Instructions::kPortable);
BENCHMARK_CAPTURE(BuildFilter, best, internal::BestInstructions());

void Checksum(benchmark::State& state, internal::Instructions instructions) {
  const ByteBuffer block = BuildBlock(kUsualBlockRows, Shape().value_bytes);
  for (uint64_t seed = 1; state.KeepRunning(); ++seed)
    benchmark::DoNotOptimize(internal::HashWith(instructions, block.view(), seed));
  state.SetBytesProcessed(state.iterations() * block.size());
}
BENCHMARK_CAPTURE(Checksum, portable, internal::Instructions::kPortable);
BENCHMARK_CAPTURE(Checksum, best, internal::BestInstructions());

// Many, or the processor would learn the branches of one by heart.
std::vector<ByteBuffer> UsualBlocks() {
  std::vector<ByteBuffer> blocks(256);
  for (size_t i = 0; i < blocks.size(); ++i) {
    blocks[i] = BuildBlock(kUsualBlockRows, Shape().value_bytes, i * kUsualBlockRows);
  }
  return blocks;
}

void EncodeBlock(benchmark::State& state, Codec codec) {
  const std::vector<ByteBuffer> blocks = UsualBlocks();
  ByteBuffer frame;
  for (size_t i = 0; state.KeepRunning(); ++i) {
    frame.Clear();
    benchmark::DoNotOptimize(
        internal::AppendFrame(blocks[i % blocks.size()].view(), codec, {}, 0, frame));
  }
  state.SetBytesProcessed(state.iterations() * blocks[0].size());
  state.counters["size"] =
      static_cast<double>(frame.size()) / static_cast<double>(blocks[0].size());
}
BENCHMARK_CAPTURE(EncodeBlock, none, Codec::kNone);
BENCHMARK_CAPTURE(EncodeBlock, lz4, Codec::kLz4);
BENCHMARK_CAPTURE(EncodeBlock, zstd, Codec::kZstd);

void DecodeBlock(benchmark::State& state, Codec codec) {
  const std::vector<ByteBuffer> blocks = UsualBlocks();
  std::vector<ByteBuffer> frames(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i)
    internal::AppendFrame(blocks[i].view(), codec, {}, 0, frames[i]);
  internal::MemoryBudget budget(SIZE_MAX);
  for (size_t i = 0; state.KeepRunning(); ++i) {
    if (!internal::DecodeFrame(frames[i % frames.size()].view(), {}, 0, budget).ok()) {
      state.SkipWithError("the frame does not decode");
      return;
    }
  }
  state.SetBytesProcessed(state.iterations() * blocks[0].size());
}
BENCHMARK_CAPTURE(DecodeBlock, none, Codec::kNone);
BENCHMARK_CAPTURE(DecodeBlock, lz4, Codec::kLz4);
BENCHMARK_CAPTURE(DecodeBlock, zstd, Codec::kZstd);

}  // namespace
}  // namespace tidemark::bench
