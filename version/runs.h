// A table's files, arranged so that a read costs their depth and not their number.
//
// Runs are not stored. They say nothing of age, either: that is the entries' sequence. So files
// that each overlap only their neighbours make two runs, however many they are.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "version/file_entry.h"

namespace tidemark::internal {

// A place in a FileList. Lower is newer.
using FileIndex = uint32_t;

// Immutable. Borrows the files.
class RunIndex {
 public:
  struct Member {
    std::string_view min_key;
    std::string_view max_key;
    FileIndex file;
  };
  using Run = std::vector<Member>;  // By key, without overlap.

  // The vnodes from `begin` to the next strip's, which all lie between the lowest and the highest
  // vnode of the same files. A member may still lack some of them.
  struct Strip {
    uint32_t begin = 0;
    std::vector<Run> runs;  // As few as can be: their number is the strip's depth.
  };

  explicit RunIndex(const FileList& files);

  const Strip& StripOf(Vnode vnode) const {
    return strips_[PartitionPoint(1, strips_.size(),
                                  [&](size_t i) { return strips_[i].begin <= vnode; }) -
                   1];
  }
  const std::vector<Strip>& strips() const { return strips_; }
  size_t depth() const { return depth_; }

  // The place of the first member that ends at or after `key`.
  static size_t Seek(const Run& run, std::string_view key) {
    return PartitionPoint(0, run.size(), [&](size_t i) { return KeyLess(run[i].max_key, key); });
  }

 private:
  std::vector<Strip> strips_;  // The first begins at 0.
  size_t depth_ = 0;
};

// The depth of those that are not history.
size_t PresentDepth(FileList files);

// For people to look at: sets of files that do not overlap, those with the newest files first.
std::vector<FileList> PackRuns(const FileList& files);

}  // namespace tidemark::internal
