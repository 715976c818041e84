// Sizes so small that rare paths are common, and the seed and scale of random tests.
#pragma once

#include <cstdlib>
#include <string>

#include "base/tuning.h"

namespace tidemark::test {

inline internal::Tuning TinyTuning() {
  internal::Tuning tuning;
  tuning.block_bytes = 48;
  tuning.partition_blocks = 3;
  tuning.file_bytes = 500;
  tuning.write_bytes = 300;
  tuning.tail_read_bytes = 600;
  tuning.sample_bytes = 64;
  tuning.buffer_block_bytes = 256;
  tuning.spill_bytes = 3000;
  tuning.flush_bytes = 8000;
  tuning.parallel_flush_bytes = 200;
  tuning.large_commit_bytes = 400;
  tuning.record_row_bytes = 600;
  tuning.journal_volume_bytes = 16 << 10;
  tuning.journal_bytes = 64 << 10;
  tuning.journal_reserve_bytes = 4 << 10;
  tuning.journal_objects = 12;
  tuning.manifest_life = std::chrono::milliseconds(50);
  tuning.replayed_files = 24;
  tuning.max_depth = 3;
  tuning.max_patient_depth = 4;
  tuning.slowdown_depth = 5;
  tuning.stall_depth = 7;
  tuning.small_file_bytes = 100;
  tuning.slice_bytes = 700;
  tuning.zstd_merge_bytes = 1500;
  tuning.file_block_bytes = 256;
  tuning.local_prefetch = tuning.remote_prefetch = {100, 200, 800, 2};
  tuning.open_descriptors = 8;
  tuning.check_versions = true;
  return tuning;
}

// TIDEMARK_SEED, or 1.
inline uint64_t BaseSeed() {
  const char* seed = std::getenv("TIDEMARK_SEED");  // NOLINT(concurrency-mt-unsafe)
  return seed == nullptr ? 1 : std::stoull(seed);
}

// `quick` if TIDEMARK_QUICK is set, as it is under the sanitizers.
inline int Scaled(int usual, int quick) {
  return std::getenv("TIDEMARK_QUICK") == nullptr ? usual : quick;  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace tidemark::test
