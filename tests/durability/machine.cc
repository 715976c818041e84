#include "tests/durability/machine.h"

#include <utility>

#include "base/status.h"
#include "engine/runtime/environment.h"

namespace tidemark::test {

using internal::kKiB;

internal::Tuning SmallTuning(uint64_t seed) {
  SeededRandom random(seed);
  const auto around = [&](size_t size) { return size / 2 << random.Below(3); };
  internal::Tuning tuning;
  tuning.block_bytes = around(256);
  tuning.partition_blocks = around(4);
  tuning.file_bytes = around(8 * kKiB);
  tuning.write_bytes = around(4 * kKiB);
  tuning.tail_read_bytes = around(512);
  tuning.buffer_block_bytes = around(1 * kKiB);
  tuning.spill_bytes = around(8 * kKiB);
  tuning.flush_bytes = around(8 * kKiB);
  tuning.parallel_flush_bytes = around(2 * kKiB);
  tuning.large_commit_bytes = around(4 * kKiB);
  tuning.record_row_bytes = 2 * tuning.large_commit_bytes;
  tuning.journal_volume_bytes = around(12 * kKiB);
  tuning.journal_bytes = 4 * tuning.journal_volume_bytes;
  tuning.journal_reserve_bytes = 2 * kKiB;
  tuning.replayed_files = 16;
  tuning.max_depth = 3;
  tuning.max_patient_depth = 4;
  tuning.slowdown_depth = 8;
  tuning.stall_depth = 12;
  tuning.small_file_bytes = around(512);
  tuning.slice_bytes = around(8 * kKiB);
  tuning.zstd_merge_bytes = around(16 * kKiB);
  tuning.file_block_bytes = around(1 * kKiB);
  tuning.local_prefetch = {256, 512, 2 * kKiB, 2};
  tuning.open_descriptors = around(4);
  tuning.check_versions = true;
  return tuning;
}

Machine::Machine(Disk its_disk, uint64_t seed)
    : Machine(std::move(its_disk), seed, SmallTuning(seed)) {}

Machine::Machine(Disk its_disk, uint64_t seed, const internal::Tuning& tuning)
    : disk(std::move(its_disk)),
      executor(std::make_shared<SteppingExecutor>(seed, clock)),
      runtime(internal::NewRuntime({.memory_bytes = 32 * tuning.spill_bytes},
                                   {.file_system = disk,
                                    .clock = clock,
                                    .random = std::make_shared<SeededRandom>(seed),
                                    .executor = executor,
                                    .tuning = tuning})
                  .value()) {}

absl::StatusOr<std::unique_ptr<Store>> Machine::Open(Options options) {
  options.runtime = runtime;
  options.log = [this](std::string_view line) { log.append(line).push_back('\n'); };
  return Store::Open(kStorePath, options);
}

absl::Status CheckNoOrphans(const Store& store, const SimulatedFileSystem& disk) {
  uint64_t sst_bytes = 0;
  for (const auto& [path, bytes] : disk.Files()) {
    if (path.ends_with(".sst") && !bytes.empty()) {
      sst_bytes += bytes.size();
    } else if (!path.ends_with(".journal") && !path.ends_with("/manifest/current") &&
               !path.ends_with("/lock") && !path.ends_with("/synced")) {
      return absl::InternalError(internal::Cat(path, " is an orphan"));
    }
  }
  const uint64_t live_bytes = store.GetStats().storage.live_bytes;
  if (sst_bytes == live_bytes) return absl::OkStatus();
  return absl::InternalError(internal::Cat("orphans: the SSTs on disk have ", sst_bytes,
                                           " bytes, and those of the version ", live_bytes));
}

}  // namespace tidemark::test
