// One way to set RocksDB up and to drive it, named by words joined with '+', like
// "universal+wal+vector+block=16". docs/benchmarks.md explains each word.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace tidemark::bench {

struct PeerConfig {
  enum class Style : uint8_t { kLeveled, kUniversal, kFifo };
  enum class Memtable : uint8_t { kSkipList, kHinted, kVector, kHash };
  // How an epoch's rows get in: in batches as they come, or kept until the checkpoint and sorted.
  enum class Path : uint8_t { kBatches, kSortedBatch, kSstFile };
  enum class Reclaim : uint8_t { kNothing, kDeleteRange, kFilter };

  static absl::StatusOr<PeerConfig> Parse(std::string_view name);

  Style style = Style::kLeveled;
  Memtable memtable = Memtable::kSkipList;
  Path path = Path::kBatches;
  Reclaim reclaim = Reclaim::kNothing;
  bool wal = false;  // A checkpoint syncs the WAL. Otherwise there is none, and it flushes.
  bool recycle = false;
  bool write_back = false;
  bool single_delete = false;
  bool bloom = true;
  bool hash_index = false;
  bool interpolate = false;
  bool prepopulate = false;
  bool lru = false;
  bool mmap = false;
  bool direct = false;
  bool async = false;
  bool holds_batches = false;  // A get leaves the batch unwritten, unless that has its key.
  int block_kib = 4;
  int restart_interval = 16;
  int buffer_mib = 64;
  int trigger = 0;  // Runs, or files in level 0, that start a compaction. 0: by the style.
};

}  // namespace tidemark::bench
