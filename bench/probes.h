// The targets that need no peer: Tidemark against itself, or against a limit.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/catalog.h"
#include "bench/runner.h"

namespace tidemark::bench {

// One number, and the limit that it should keep, if there is one.
struct Figure {
  std::string what;
  std::vector<double> samples;  // Their median counts.
  std::string unit;
  std::optional<double> at_least = {};
  std::optional<double> at_most = {};
};
using Figures = std::vector<Figure>;

// In read_probes.cc.
absl::StatusOr<Figures> MeasureMvcc(Runner& runner, Size size);
absl::StatusOr<Figures> MeasureRemoteScan(Runner& runner, Size size);
absl::StatusOr<Figures> MeasureCachedWarmup(Runner& runner, Size size);

// Beside the budget, the process has thread stacks and the allocator's slack.
inline constexpr double kMostGrowth = 1.25;

// In memory_probes.cc.
absl::StatusOr<Figures> MeasureMemory(Runner& runner, Size size);

// In bucket_probes.cc.
absl::StatusOr<Figures> MeasureBucket(Runner& runner, Size size);

// In python_probes.cc.
absl::StatusOr<Figures> MeasurePython(Runner& runner, Size size);

// In growth_probes.cc.
absl::StatusOr<Figures> MeasureRecovery(Runner& runner, Size size);

absl::StatusOr<Figures> MeasureOverwrites(Runner& runner, Size size);  // Beside RocksDB's.
absl::StatusOr<Figures> MeasureTenfold(Runner& runner, const Case& usual);

}  // namespace tidemark::bench
