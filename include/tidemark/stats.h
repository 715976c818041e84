// Plain counters and gauges, in one struct for each layer. Counters start at 0 when a store opens.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tidemark/types.h"

namespace tidemark {

// Latencies. Bucket i counts those of at most 2^i microseconds that no earlier bucket counts; the
// last one has no upper bound.
struct Histogram {
  static constexpr size_t kBuckets = 26;
  std::array<uint64_t, kBuckets> buckets{};
  uint64_t sum_nanos = 0;

  uint64_t count() const;
};

struct WriteStats {
  uint64_t puts = 0;
  uint64_t deletes = 0;
  uint64_t bytes = 0;                 // Of keys and values.
  uint64_t late_writes = 0;           // Already dead when written.
  uint64_t watermark_steps_back = 0;  // Sealed watermarks that were behind in some vnode.
  uint64_t spills = 0;
  uint64_t memory_stalls = 0;  // Writes that waited for a spill or a flush.
  uint64_t memory_stall_micros = 0;
  uint64_t depth_stalls = 0;  // Writes that waited for a merge.
  uint64_t depth_stall_micros = 0;
  uint64_t commits = 0;
  Histogram commit_latency;
};

struct ReadStats {
  uint64_t gets = 0;
  uint64_t gets_under_watermark = 0;  // Answered by a key watermark alone.
  uint64_t segment_searches = 0;      // By gets, in buffer segments that no hash covered.
  uint64_t filter_probes = 0;
  uint64_t filter_rejections = 0;
  uint64_t scans = 0;
  uint64_t rows_skipped = 0;  // Merged by scans, but deleted, hidden, dead or before `since`.
  uint64_t warmups = 0;       // Reads that warmup started in the background.
  Histogram get_latency;      // Of one get in 64.
};

// The way of a block: the block cache, a prefetch range, a file block, storage.
struct CacheStats {
  uint64_t block_hits = 0;    // Data blocks that readers found decoded.
  uint64_t block_misses = 0;  // Data blocks that readers had to decode.
  uint64_t index_hits = 0;    // The same, for partitions of index and filter.
  uint64_t index_misses = 0;
  uint64_t refills = 0;  // Blocks that a merge cached, as they hold rows that were hot.
  uint64_t reads = 0;    // Of raw bytes. Exactly range_hits + file_block_hits + misses.
  uint64_t range_hits = 0;
  uint64_t file_block_hits = 0;
  uint64_t misses = 0;  // Went to storage by themselves.
  uint64_t range_fetches = 0;
  uint64_t file_block_fetches = 0;
  uint64_t failed_fetches = 0;  // Of ranges and file blocks. They fail no read.
  uint64_t disk_hits = 0;      // Misses and fetches that the disk cache served in place of storage.
  uint64_t disk_fetches = 0;   // Whole files that were fetched for it.
  uint64_t disk_failures = 0;  // Reads of a copy that was damaged or gone. They fail no read.
  uint64_t disk_bytes = 0;     // Now, for the whole runtime.
};

// SSTs only.
struct StorageStats {
  uint64_t reads = 0;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  uint64_t files_written = 0;
  uint64_t files_deleted = 0;
  uint64_t live_bytes = 0;    // Gauge: files of the current version.
  uint64_t dead_bytes = 0;    // Gauge: the part of those that no retained epoch needs, estimated.
  uint64_t spill_bytes = 0;   // Gauge: spills that await their commit.
  uint64_t pinned_bytes = 0;  // Gauge: files that only snapshots, iterators or running jobs hold.
  Histogram read_latency;     // Of reads that had to wait.
  // Gauge: files of the current version in which a read or a merge has met damage. Merges go round
  // them. `tidemark verify` says more, and `tidemark salvage` saves the rest.
  uint64_t damaged_files = 0;
};

struct JournalStats {
  uint64_t records = 0;
  uint64_t bytes_written = 0;  // The payloads of records and manifests.
  uint64_t manifests = 0;
  uint64_t manifest_bytes = 0;  // Gauge: the payload of the newest manifest.
};

struct CompactionStats {
  uint64_t flushes = 0;  // Of journal rows, and of large commits.
  uint64_t merges = 0;   // Rewrites of one file, and merges of spills, too.
  uint64_t bytes_written = 0;
  uint64_t rows_read = 0;
  uint64_t rows_written = 0;
  uint64_t files_dropped = 0;  // Dead, and removed unread.
  uint64_t bytes_dropped = 0;
  uint64_t background_failures = 0;  // Of any background work. It is logged and retried.
  // The merges by the cost that each answered. The rest were asked for.
  uint64_t merges_for_reads = 0;
  uint64_t merges_for_space = 0;
  uint64_t merges_for_file_count = 0;
};

// Gauges of the whole runtime. Where the parts exceed the budget, they say by whom.
struct MemoryStats {
  uint64_t budget_bytes = 0;
  uint64_t write_buffer_bytes = 0;
  uint64_t block_cache_bytes = 0;   // Blocks, indexes, filters and file blocks.
  uint64_t pinned_block_bytes = 0;  // Blocks that are out of the cache, but in a reader's hands.
  uint64_t open_file_bytes = 0;     // Each SST's entry, samples and top index; commits; snapshots.
  uint64_t prefetch_bytes = 0;
  uint64_t compaction_bytes = 0;
};

struct VnodeStats {
  Vnode vnode = 0;
  uint64_t bytes = 0;
  uint64_t rows = 0;
};

// Gauges. Rows are stored versions, deletes and dead ones included.
struct TableStats {
  std::string name;
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t dead_bytes = 0;
  uint64_t rows = 0;
  uint64_t buffered_rows = 0;  // Sealed or committed, and in no SST yet.
  uint64_t depth = 0;  // The most files that a read at the last commit finds over any one key.
  uint64_t watermark_bytes = 0;
  std::vector<VnodeStats> vnodes;  // Those with rows in SSTs.
  uint64_t damaged_files = 0;
};

// One number of the statistics, as Prometheus knows it.
struct Metric {
  std::string name;  // With its labels, like: tidemark_table_rows{table="w"}
  double value = 0;
};

struct MetricOptions {
  // For every series. In a name, all but ASCII letters and digits becomes "_". The names table,
  // vnode and le are taken.
  std::map<std::string, std::string> labels = {};
  bool vnodes = false;  // Adds two series for each vnode of each table.
};

struct Stats {
  WriteStats write;
  ReadStats read;
  CacheStats cache;
  StorageStats storage;
  JournalStats journal;
  CompactionStats compaction;
  MemoryStats memory;
  std::vector<TableStats> tables;

  // Bytes written to SSTs and the journal for each byte of keys and values.
  double WriteAmplification() const;
  std::vector<Metric> ToMetrics(const MetricOptions& options = {}) const;
  std::string ToPrometheus(const MetricOptions& options = {}) const;
};

struct LabelledStats {
  Stats stats;
  MetricOptions options;
};

// One text for several stores, whose labels must differ.
std::string ToPrometheus(const std::vector<LabelledStats>& stores);

}  // namespace tidemark
