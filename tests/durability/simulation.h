// Runs a script against a store on a simulated machine, and holds every answer against a ledger.
// The same script and options give the same system calls, in the same order.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/status.h"
#include "tests/durability/machine.h"
#include "tests/durability/script.h"

namespace tidemark::test {

struct SimulationOptions {
  uint64_t seed = 0;
  // Before each call that changes the disk, so many power losses and one kill are tried on the
  // side.
  int losses_per_call = 0;
  // Of those, one in so many loses power again at each call of its recovery. 0: none does.
  int recrash_one_in = 0;
  // Ends the run so many steps after a fault has come and gone. 0: at the end of the script.
  uint64_t steps_after_fault = 0;
  // Calls for which this holds are not made, as if the store had forgotten them.
  std::function<bool(const SystemCall&)> omit = {};
};

struct SimulationResult {
  absl::Status status;
  // In the language of the shell. What the shell cannot do is a comment.
  std::string transcript;
  uint64_t trace = 0;  // A hash of all system calls.
  uint64_t crash_points = 0;
  uint64_t recoveries = 0;
  uint64_t strikes = 0;
  // Summed over all openings, to show that the script got to them.
  uint64_t spills = 0;
  uint64_t flushes = 0;
  uint64_t merges = 0;
  uint64_t manifests = 0;
  uint64_t rollbacks = 0;
  // The store as it was closed, and what it holds.
  Disk disk;
  StoredState state;
};

SimulationResult Simulate(const Script& script, const SimulationOptions& options);

// For a script that fails: why, and the shortest transcript that still does.
std::string ExplainFailure(const Script& script, const SimulationOptions& options);

}  // namespace tidemark::test
