// The write buffer's blocks against one growing vector, and the sort that freezes them.
#include <algorithm>
#include <memory>
#include <vector>

#include "base/tuning.h"
#include "bench/meter.h"
#include "bench/rows.h"
#include "benchmark/benchmark.h"
#include "buffer/row_arena.h"
#include "buffer/segment.h"

namespace tidemark::bench {
namespace {

class BlockBuffer {
 public:
  void Append(const internal::Write& write) { benchmark::DoNotOptimize(arena_.Append(write)); }

 private:
  internal::MemoryBudget budget_{SIZE_MAX};
  internal::RowArena arena_{budget_, internal::Tuning().buffer_block_bytes};
};

// The same bytes for each row, in one array that doubles.
class VectorBuffer {
 public:
  void Append(const internal::Write& write) {
    const internal::BufferedRow header = {static_cast<uint32_t>(write.key.size()),
                                          static_cast<uint32_t>(write.value.size()),
                                          0,
                                          write.vnode,
                                          false,
                                          false};
    const std::string_view header_bytes(reinterpret_cast<const char*>(&header), sizeof header);
    for (const std::string_view part : {header_bytes, write.key, write.value}) {
      bytes_.insert(bytes_.end(), part.begin(), part.end());
    }
    benchmark::DoNotOptimize(bytes_.data());
  }

 private:
  std::vector<char> bytes_;
};

// Calls `put(write)` for so many random rows.
template <typename Put>
void WriteRandomRows(uint64_t rows, const Put& put) {
  const Shape shape;
  Values values(shape.value_bytes);
  for (uint64_t i = 0; i < rows; ++i) {
    const Address row = RandomRow(shape, i);
    put(internal::Write{row.vnode, row.key(), values.Make(i)});
  }
}

template <typename Buffer>
void Fill(benchmark::State& state) {
  while (state.KeepRunningBatch(state.range(0))) {
    Buffer buffer;
    WriteRandomRows(state.range(0), [&](const internal::Write& write) { buffer.Append(write); });
  }
  // A separate pass, since a clock around each put would slow the others. Any one pass may meet
  // the scheduler, so it is the least of several that shows the buffer's own pause.
  std::vector<double> worst_puts(5);
  for (double& worst : worst_puts) {
    Buffer buffer;
    WriteRandomRows(state.range(0), [&](const internal::Write& write) {
      const Stopwatch watch;
      buffer.Append(write);
      worst = std::max(worst, watch.Seconds());
    });
  }
  state.counters["worst_put_us"] = std::ranges::min(worst_puts) * 1e6;
}
BENCHMARK(Fill<BlockBuffer>)->Name("Fill/Blocks")->ArgName("rows")->Arg(100'000)->Arg(1'000'000);
BENCHMARK(Fill<VectorBuffer>)
    ->Name("Fill/OneVector")
    ->ArgName("rows")
    ->Arg(100'000)
    ->Arg(1'000'000);

void Freeze(benchmark::State& state) {
  internal::MemoryBudget budget(SIZE_MAX);
  const auto arena =
      std::make_shared<internal::RowArena>(budget, internal::Tuning().buffer_block_bytes);
  WriteRandomRows(state.range(0), [&](const internal::Write& write) { arena->Append(write); });
  while (state.KeepRunningBatch(state.range(0))) {
    benchmark::DoNotOptimize(internal::Segment(arena, budget).rows());
  }
}
BENCHMARK(Freeze)->ArgName("rows")->Arg(100'000);

}  // namespace
}  // namespace tidemark::bench
