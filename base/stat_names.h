// Every number of the statistics, with its name and meaning.
#pragma once

#include <cstdint>

namespace tidemark::internal {

enum class MetricKind : uint8_t { kCounter, kGauge };

// Calls visit(kind, name, help, field...) for each number, with that field of each of `stats`.
template <typename Visit, typename... AnyStats>
void VisitNumbers(Visit visit, AnyStats&... stats) {
  using enum MetricKind;
  visit(kCounter, "write_puts", "Rows put.", stats.write.puts...);
  visit(kCounter, "write_deletes", "Rows deleted.", stats.write.deletes...);
  visit(kCounter, "write_bytes", "Bytes of keys and values written.", stats.write.bytes...);
  visit(kCounter, "write_late_writes", "Writes that were behind their watermark.",
        stats.write.late_writes...);
  visit(kCounter, "write_watermark_steps_back", "Sealed watermarks that were behind in some vnode.",
        stats.write.watermark_steps_back...);
  visit(kCounter, "write_spills", "Spills of uncommitted rows.", stats.write.spills...);
  visit(kCounter, "write_memory_stalls", "Writes that waited for a spill or a flush.",
        stats.write.memory_stalls...);
  visit(kCounter, "write_memory_stall_micros", "Time that writes waited for memory.",
        stats.write.memory_stall_micros...);
  visit(kCounter, "write_depth_stalls", "Writes that waited for a merge.",
        stats.write.depth_stalls...);
  visit(kCounter, "write_depth_stall_micros", "Time that writes waited for merges.",
        stats.write.depth_stall_micros...);
  visit(kCounter, "write_commits", "Commits.", stats.write.commits...);
  visit(kCounter, "read_gets", "Gets.", stats.read.gets...);
  visit(kCounter, "read_gets_under_watermark", "Gets that a key watermark answered.",
        stats.read.gets_under_watermark...);
  visit(kCounter, "read_segment_searches", "Searches of buffer segments by gets.",
        stats.read.segment_searches...);
  visit(kCounter, "read_filter_probes", "Filters asked.", stats.read.filter_probes...);
  visit(kCounter, "read_filter_rejections", "Filters that ruled a file out.",
        stats.read.filter_rejections...);
  visit(kCounter, "read_scans", "Scans.", stats.read.scans...);
  visit(kCounter, "read_rows_skipped", "Dead or hidden rows that scans passed over.",
        stats.read.rows_skipped...);
  visit(kCounter, "read_warmups", "Reads started ahead of need.", stats.read.warmups...);
  visit(kCounter, "cache_block_hits", "Data blocks found decoded.", stats.cache.block_hits...);
  visit(kCounter, "cache_block_misses", "Data blocks that had to be decoded.",
        stats.cache.block_misses...);
  visit(kCounter, "cache_index_hits", "Index partitions found decoded.", stats.cache.index_hits...);
  visit(kCounter, "cache_index_misses", "Index partitions that had to be decoded.",
        stats.cache.index_misses...);
  visit(kCounter, "cache_refills", "Blocks that merges cached for their hot rows.",
        stats.cache.refills...);
  visit(kCounter, "cache_reads", "Reads of raw bytes.", stats.cache.reads...);
  visit(kCounter, "cache_range_hits", "Reads served by a prefetch range.",
        stats.cache.range_hits...);
  visit(kCounter, "cache_file_block_hits", "Reads served by a file block.",
        stats.cache.file_block_hits...);
  visit(kCounter, "cache_misses", "Reads that went to storage by themselves.",
        stats.cache.misses...);
  visit(kCounter, "cache_range_fetches", "Prefetch ranges fetched.", stats.cache.range_fetches...);
  visit(kCounter, "cache_file_block_fetches", "File blocks fetched.",
        stats.cache.file_block_fetches...);
  visit(kCounter, "cache_failed_fetches", "Fetches of ranges and file blocks that failed.",
        stats.cache.failed_fetches...);
  visit(kCounter, "cache_disk_hits", "Reads served by the disk cache.", stats.cache.disk_hits...);
  visit(kCounter, "cache_disk_fetches", "Whole files fetched for the disk cache.",
        stats.cache.disk_fetches...);
  visit(kCounter, "cache_disk_failures", "Copies found damaged or gone.",
        stats.cache.disk_failures...);
  visit(kGauge, "cache_disk_bytes", "Size of the runtime's disk cache.", stats.cache.disk_bytes...);
  visit(kCounter, "storage_reads", "Reads of SSTs.", stats.storage.reads...);
  visit(kCounter, "storage_bytes_read", "Bytes read from SSTs.", stats.storage.bytes_read...);
  visit(kCounter, "storage_bytes_written", "Bytes written to SSTs.",
        stats.storage.bytes_written...);
  visit(kCounter, "storage_files_written", "SSTs written.", stats.storage.files_written...);
  visit(kCounter, "storage_files_deleted", "SSTs deleted.", stats.storage.files_deleted...);
  visit(kGauge, "storage_live_bytes", "Size of the current version's SSTs.",
        stats.storage.live_bytes...);
  visit(kGauge, "storage_dead_bytes", "The part of that which no retained epoch needs.",
        stats.storage.dead_bytes...);
  visit(kGauge, "storage_spill_bytes", "Size of spills that await their commit.",
        stats.storage.spill_bytes...);
  visit(kGauge, "storage_pinned_bytes", "Size of SSTs that only readers or jobs hold.",
        stats.storage.pinned_bytes...);
  visit(kGauge, "storage_damaged_files", "SSTs in which damage was met.",
        stats.storage.damaged_files...);
  visit(kCounter, "journal_records", "Journal records written.", stats.journal.records...);
  visit(kCounter, "journal_bytes_written", "Bytes of records and manifests written.",
        stats.journal.bytes_written...);
  visit(kCounter, "journal_manifests", "Manifests written.", stats.journal.manifests...);
  visit(kGauge, "journal_manifest_bytes", "Size of the newest manifest.",
        stats.journal.manifest_bytes...);
  visit(kCounter, "compaction_flushes", "Flushes.", stats.compaction.flushes...);
  visit(kCounter, "compaction_merges", "Merges.", stats.compaction.merges...);
  visit(kCounter, "compaction_merges_for_reads", "Merges that answered the cost of reads.",
        stats.compaction.merges_for_reads...);
  visit(kCounter, "compaction_merges_for_space", "Merges that answered dead bytes.",
        stats.compaction.merges_for_space...);
  visit(kCounter, "compaction_merges_for_file_count", "Merges that answered many small files.",
        stats.compaction.merges_for_file_count...);
  visit(kCounter, "compaction_bytes_written", "Bytes that merges wrote.",
        stats.compaction.bytes_written...);
  visit(kCounter, "compaction_rows_read", "Rows that merges read.", stats.compaction.rows_read...);
  visit(kCounter, "compaction_rows_written", "Rows that merges wrote.",
        stats.compaction.rows_written...);
  visit(kCounter, "compaction_files_dropped", "Dead SSTs removed unread.",
        stats.compaction.files_dropped...);
  visit(kCounter, "compaction_bytes_dropped", "Bytes removed unread.",
        stats.compaction.bytes_dropped...);
  visit(kCounter, "compaction_background_failures",
        "Failures of background work, which is retried.", stats.compaction.background_failures...);
  visit(kGauge, "memory_budget_bytes", "The runtime's memory budget.",
        stats.memory.budget_bytes...);
  visit(kGauge, "memory_write_buffer_bytes", "Memory of write buffers.",
        stats.memory.write_buffer_bytes...);
  visit(kGauge, "memory_block_cache_bytes", "Memory of the block cache.",
        stats.memory.block_cache_bytes...);
  visit(kGauge, "memory_pinned_block_bytes", "Memory of evicted blocks that readers hold.",
        stats.memory.pinned_block_bytes...);
  visit(kGauge, "memory_open_file_bytes", "Memory of files' entries, commits and snapshots.",
        stats.memory.open_file_bytes...);
  visit(kGauge, "memory_prefetch_bytes", "Memory of prefetched bytes.",
        stats.memory.prefetch_bytes...);
  visit(kGauge, "memory_compaction_bytes", "Memory of merges and flushes.",
        stats.memory.compaction_bytes...);
}

template <typename Visit, typename... AnyStats>
void VisitHistograms(Visit visit, AnyStats&... stats) {
  visit("write_commit_seconds", "Latency of commits.", stats.write.commit_latency...);
  visit("read_get_seconds", "Latency of one get in 64.", stats.read.get_latency...);
  visit("storage_read_seconds", "Latency of reads that had to wait.",
        stats.storage.read_latency...);
}

}  // namespace tidemark::internal
