// A process on a simulated machine: a runtime whose disk, clock, randomness and scheduling all
// follow from a seed, and whose sizes are so small that a few rows spill, flush and merge.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/tuning.h"
#include "tests/support/simulated_file_system.h"
#include "tests/support/stepping_executor.h"
#include "tests/support/tiny.h"
#include "tidemark/store.h"

namespace tidemark::test {

using Disk = std::shared_ptr<SimulatedFileSystem>;

inline constexpr std::string_view kStorePath = "/data/store";

internal::Tuning SmallTuning(uint64_t seed);

// The stores that it opens are destroyed before it.
class Machine {
 public:
  explicit Machine(Disk its_disk = std::make_shared<SimulatedFileSystem>(), uint64_t seed = 0);
  Machine(Disk its_disk, uint64_t seed, const internal::Tuning& tuning);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  absl::StatusOr<std::unique_ptr<Store>> Open(Options options = {});

  const Disk disk;
  const std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>();
  const std::shared_ptr<SteppingExecutor> executor;
  std::string log;
  const std::shared_ptr<Runtime> runtime;
};

// Of an idle store that nobody reads: an error if the disk holds a file that the store does not
// use.
absl::Status CheckNoOrphans(const Store& store, const SimulatedFileSystem& disk);

}  // namespace tidemark::test
