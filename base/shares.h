// Who may take what part of a runtime's memory. The block cache has whatever the others leave.
#pragma once

#include <algorithm>
#include <cstddef>

namespace tidemark::internal {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;

struct Shares {
  // What files take in memory cannot be given back, so the write buffers' shares are of the rest.
  size_t BesideFiles(size_t open_files) const { return limit - std::min(open_files, limit / 2); }
  // Past the first, buffers are written out. Past the second, writes wait for that.
  size_t SoftBuffers(size_t open_files) const { return BesideFiles(open_files) / 2; }
  size_t HardBuffers(size_t open_files) const { return BesideFiles(open_files) / 8 * 5; }
  // What a store's buffers may hold however full the others are.
  size_t AssuredBuffers(size_t stores) const { return std::min(few_buffers, limit / 4 / stores); }

  size_t limit;
  // The rest is left for what nobody counts: stacks, and the allocator's own needs.
  size_t usable = limit - limit / 16;
  // The heap never gives pages back, so it stays short of that by what merges and files' entries
  // usually take from operator new.
  size_t heap = usable - std::min(limit / 16, 8 * kMiB);

  size_t unsealed = std::min(limit / 6, 128 * kMiB);  // Of one writer.
  size_t journal = std::min(limit / 2, 128 * kMiB);   // With very many tables.
  size_t few_buffers = limit / 16;                    // Not worth writing out.
  size_t buffer_step = limit / 64;                    // Growth that is worth another look at them.
  size_t file_write = limit / 128;                    // Of each file that is being written.
  size_t file_tail = limit / 64;                      // Read ahead when a file is opened.
  size_t copies = limit / (32 * kMiB);                // Files that an export copies at once.

  size_t empty_ranges = limit / 8;  // What all writers remember of deleted rows.
  size_t prefetch = limit / 4;
  size_t queue_fronts = limit / 32;  // None is made while prefetching has this much.
  size_t scan_by_key = limit / 8;    // One scan's copies.
  size_t scan_fill = limit / 16;     // What a scan may add to a full cache; twice that otherwise.
  size_t cache_slack = limit / 256;  // With less than this free, the cache is full.
  size_t cache_turnover = limit / 4;
};

}  // namespace tidemark::internal
