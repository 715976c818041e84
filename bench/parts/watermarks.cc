// Finding what is alive in a vnode, by how many different bounds the table's vnodes have.
#include <vector>

#include "bench/rows.h"
#include "benchmark/benchmark.h"
#include "version/vnode_watermarks.h"

namespace tidemark::bench {
namespace {

void WatermarkLookup(benchmark::State& state) {
  const auto count = static_cast<uint32_t>(state.range(0));
  std::vector<Watermark> bounds;
  bounds.reserve(count);
  for (uint32_t i = 0; i < count; ++i) {
    bounds.push_back({VnodeSet::Share(i, count, kMaxVnodeCount), EventTime{i}});
  }
  const auto watermarks =
      internal::VnodeWatermarks(WatermarkKind::kTime).Advance(bounds).watermarks;
  for (uint64_t i = 0; state.KeepRunning(); ++i) {
    benchmark::DoNotOptimize(
        watermarks->AliveIn(static_cast<Vnode>(Below(Mix(i), kMaxVnodeCount))).min_time);
  }
}
BENCHMARK(WatermarkLookup)->ArgName("bounds")->Arg(1)->Arg(8)->Arg(256)->Arg(kMaxVnodeCount);

}  // namespace
}  // namespace tidemark::bench
