// An SST as the version knows it: a rectangle of vnodes by keys, with bounds on epochs and times.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/vnode_set.h"
#include "version/row_samples.h"
#include "version/vnode_watermarks.h"

namespace tidemark::internal {

inline constexpr Epoch kMaxEpoch = UINT64_MAX;

// Never used twice, as `session` is random for each opening of a store.
struct FileId {
  uint64_t session = 0;
  uint64_t number = 0;

  // From the name of a file in the SST folder, if it is one of ours.
  static std::optional<FileId> FromFileName(std::string_view name);
  std::string ToString() const;
  std::string Path() const;  // "sst/<id>.sst"
  auto operator<=>(const FileId&) const = default;
};

struct VnodeUsage {
  Vnode vnode = 0;
  uint32_t rows = 0;
  uint32_t raw_bytes =
      0;  // Keys and values, and one byte for each row. Both stop at their highest.

  void Add(uint64_t more_rows, uint64_t more_bytes) {
    rows += static_cast<uint32_t>(std::min<uint64_t>(more_rows, UINT32_MAX - rows));
    raw_bytes += static_cast<uint32_t>(std::min<uint64_t>(more_bytes, UINT32_MAX - raw_bytes));
  }
};

// Sorts them by vnode, and joins those of one.
void Coalesce(PagedVector<VnodeUsage>& usage);

// What is true of the whole file, whatever entries name it.
struct FileInfo {
  FileId id;
  uint64_t bytes = 0;
  uint64_t tail_bytes = 0;         // The partitions, the top index and the footer.
  uint64_t checksum = 0;           // The footer's, which depends on those of all blocks.
  PagedVector<VnodeUsage> vnodes;  // Rising; only those with rows.
  RowSamples samples;
  // Of the frame before the tail that repeats those two, the file's profile. Format 1 has none.
  uint64_t profile_bytes = 0;
  size_t entry_bytes = 0;  // Not stored: about what the keys and vnodes of its entries take.
};

// How much of a file an entry stands for.
struct Usage {
  uint64_t rows = 0;
  uint64_t raw_bytes = 0;
  uint64_t bytes = 0;
  uint64_t largest_row = 0;  // Raw, among the file's samples. No large row escapes those.
};

// Only rows in `vnodes`, from `min_key` to `max_key` and up to `max_epoch` count. So narrowing an
// entry removes rows and rewrites none: that is how rescaling, rollback and sliced merges work.
struct FileEntry {
  std::shared_ptr<const FileInfo> file;
  VnodeSet vnodes;
  std::string min_key;  // Regardless of vnode, like the next.
  std::string max_key;
  Epoch min_epoch = 0;
  Epoch max_epoch = 0;            // Also the ceiling. It never rises.
  EventTime min_time = kMaxTime;  // Of the puts; an entry that has none has min_time > max_time.
  EventTime max_time = kMinTime;
  // Of two entries that hold one key, that with the higher sequence has the newer versions.
  uint64_t sequence = 0;
  // The file was written before its epoch was known: all rows count as of `min_epoch`.
  bool is_spill = false;
  Usage usage = {};  // Not stored: Share works it out.
  // The highest prefix that it has a marker for; empty if it has none. Markers count as rows whose
  // key is their prefix. No file or entry ends within a prefix that it has a marker for.
  std::string last_marker = {};

  // If not 0, it is history: from this epoch on, all its rows have been overwritten or deleted, and
  // reading without it gives the same.
  Epoch history_from = 0;

  size_t heap_bytes() const {
    return min_key.size() + max_key.size() + last_marker.size() +
           std::span(vnodes.intervals()).size_bytes();
  }
  bool is_history() const { return history_from != 0; }
  bool IsHistoryAt(Epoch epoch) const { return is_history() && history_from <= epoch; }
  bool has_markers() const { return !last_marker.empty(); }
  // Whether `key` is above all that its rows and markers can hide.
  bool EndsBefore(std::string_view key) const {
    return KeyLess(max_key, key) && !(has_markers() && key.starts_with(last_marker));
  }

  bool Covers(Vnode vnode, std::string_view key) const {
    return !KeyLess(key, min_key) && !KeyLess(max_key, key) && vnodes.Contains(vnode);
  }
  bool Covers(const RowSample& sample, std::string_view key_start) const;
  bool Overlaps(const FileEntry& other) const;
};

using FileEntryPtr = std::shared_ptr<const FileEntry>;
// Newest first: by falling sequence, then by file and place.
using FileList = std::vector<FileEntryPtr>;

// Fills in `usage`, and makes the entry immutable.
FileEntryPtr Share(FileEntry entry);
void SortNewestFirst(FileList& files);

}  // namespace tidemark::internal
