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
  // Both are higher by what the cache, prefetching and merges leave unused of theirs.
  size_t LentToBuffers(size_t taken) const { return lendable - std::min(taken, lendable); }
  // The pages that stay in the process once files have taken so much, beyond what is left for that.
  size_t KeptByAllocator(size_t open_files) const {
    const size_t spare = std::max(limit / 8, 4 * kMiB);
    return std::min(std::max(open_files / 2 * 5, spare) - spare, limit / 8 * 5);
  }
  // What a store's buffers may hold however full the others are.
  size_t AssuredBuffers(size_t stores) const { return std::min(few_buffers, limit / 4 / stores); }

  size_t limit;
  // The rest is left for what nobody counts: stacks, and the allocator's own needs.
  size_t usable = limit - std::max(limit / 16, std::min(limit / 8, 4 * kMiB));
  // What merges and files' entries usually take from operator new. The heap stays short by that,
  // and gives pages back only if they take much more.
  size_t beside_heap = std::min(limit / 16, 8 * kMiB);
  size_t heap = usable - beside_heap;
  size_t stray_blocks = std::max(limit / 8, 4 * kMiB);  // Cached outside the heap.

  size_t lendable = limit / 4 - std::min(limit / 4, 12 * kMiB);
  size_t unsealed = std::min(limit / 6, 128 * kMiB);  // Of one writer.
  size_t journal = std::min(limit / 2, 128 * kMiB);   // With very many tables.
  size_t few_buffers = limit / 16;                    // Not worth writing out.
  size_t buffer_step = limit / 64;                    // Growth that is worth another look at them.
  size_t file_write = limit / 128;                    // Of each file that is being written.
  size_t file_index = limit / 32;                     // Likewise: its index, filter and markers.
  size_t samples = limit / 16;                        // Of one store's files.
  size_t cursor_blocks = limit / 8;  // One block of each run that a scan or a merge reads.
  size_t large_row = limit / 64;
  size_t file_tail = limit / 64;                        // Read ahead when a file is opened.
  size_t copy_piece = std::max(limit / 32, 64 * kKiB);  // Of a file that the disk cache fetches.
  size_t follower_rows = limit / 4;     // A read-only store's journal rows; past it they spill.
  size_t copies = limit / (32 * kMiB);  // Files that an export copies at once.

  size_t empty_ranges = limit / 8;                    // What all writers remember of deleted rows.
  size_t open_files = std::max(limit / 8, 4 * kMiB);  // Past this, small files are merged sooner.
  size_t pinned_indexes = limit / 8;
  size_t prefetch = limit / 4;
  size_t queue_fronts = limit / 32;  // None is made while prefetching has this much.
  size_t scan_by_key = limit / 8;    // One scan's copies.
  size_t scan_fill = limit / 16;     // What a scan may add to a full cache; twice that otherwise.
  size_t cache_slack = limit / 256;  // With less than this free, the cache is full.
  size_t cache_turnover = limit / 4;
};

}  // namespace tidemark::internal
