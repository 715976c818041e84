// One table at one moment: its files, and the rows that lie over them. Immutable, so any thread may
// read it. Gets, scans, changes, flushes and merges all stand on this; holding it pins its files.
#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "buffer/segment.h"
#include "read/depth_cost.h"
#include "sst/sst_reader.h"
#include "tidemark/table.h"
#include "version/runs.h"
#include "version/version.h"

namespace tidemark::internal {

// Gives the reader of a file. Holding that keeps the file from being deleted.
using ReaderSource =
    absl::FunctionRef<std::shared_ptr<SstReader>(const std::shared_ptr<const FileInfo>&)>;

// Entries together with their readers.
class FileSet {
 public:
  // `entries` are newest first.
  FileSet(FileList entries, ReaderSource source) : entries_(std::move(entries)), runs_(entries_) {
    readers_.reserve(entries_.size());
    for (const FileEntryPtr& entry : entries_) {
      readers_.push_back(source(entry->file));
      min_epoch_ = std::min(min_epoch_, entry->min_epoch);
      has_markers_ |= entry->has_markers();
    }
    depth_ = std::ranges::any_of(entries_, &FileEntry::is_history) ? PresentDepth(entries_)
                                                                   : runs_.depth();
  }

  const FileList& entries() const { return entries_; }
  const FileEntry& entry(FileIndex i) const { return *entries_[i]; }
  const std::shared_ptr<SstReader>& reader(FileIndex i) const { return readers_[i]; }
  const RunIndex& runs() const { return runs_; }
  size_t depth() const { return depth_; }  // At the newest epoch.
  Epoch min_epoch() const { return min_epoch_; }
  bool has_markers() const { return has_markers_; }

 private:
  const FileList entries_;
  const RunIndex runs_;
  std::vector<std::shared_ptr<SstReader>> readers_;
  size_t depth_ = 0;
  Epoch min_epoch_ = kMaxEpoch;
  bool has_markers_ = false;
};

// Rows that are in no file of the version: a segment, or the files that one was spilled to.
struct Layer {
  EpochSegment rows;  // In a spill, just the epochs are set.
  std::shared_ptr<const FileSet> spill = {};
  // If committed: the oldest journal record with rows of it, and the newest.
  VersionNumber first_record = 0;
  VersionNumber last_record = first_record;

  bool has_markers() const { return spill ? spill->has_markers() : rows.segment->has_markers(); }
};

inline void SortByEpoch(std::span<Layer> layers) {
  std::ranges::stable_sort(layers, {}, [](const Layer& layer) { return layer.rows.min_epoch; });
}

// A file's rank is its sequence. Above those come the layers in turn, then a copy of the view's
// rows, and then a writer's own.
inline constexpr uint64_t kFirstLayerRank = uint64_t{1} << 63;
inline constexpr uint64_t kCopiedRank = kFirstLayerRank + (uint64_t{1} << 62);
inline constexpr uint64_t kFirstOwnRank = kCopiedRank + 1;

struct TableView {
  std::shared_ptr<IoContext> io;
  TableOptions options;
  std::shared_ptr<const FileSet> files;        // May be null.
  std::vector<Layer> layers = {};              // Newer than the files. By rising `min_epoch`.
  std::shared_ptr<DepthCost> depth_cost = {};  // Shared by all views of a table. May be null.
  PrefixRule prefix = PrefixRule(options);

  bool HasMarkers() const {
    return !prefix.empty() &&
           ((files && files->has_markers()) || std::ranges::any_of(layers, &Layer::has_markers));
  }

  // A read has looked at `count` of the files, which cost `each` but for the first.
  void NoteDepth(size_t count, uint64_t each) const {
    if (count > 1 && depth_cost) depth_cost->Add((count - 1) * each, io->on_costly_depth);
  }
};

}  // namespace tidemark::internal
