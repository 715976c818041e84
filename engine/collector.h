// Deletes the SSTs that nobody needs: those that the registry has let go of, and those that a crash
// left behind. In a read-only store it only clears them from the cache.
#pragma once

#include "engine/version_log.h"

namespace tidemark::internal {

// One call at a time.
class Collector {
 public:
  Collector(Core& core, FileRegistry& files, VersionLog& log)
      : core_(core), files_(files), log_(log), has_swept_(core.options.read_only) {}

  // What fails is kept for the next call.
  absl::Status Collect();
  // At closing, when no handle can read any more: all but the files of the current version.
  absl::Status CollectAllUnnamed();

 private:
  absl::Status FindOrphans(std::vector<FileRegistry::Garbage>& garbage);
  absl::Status Delete(const std::vector<FileRegistry::Garbage>& garbage);

  Core& core_;
  FileRegistry& files_;
  VersionLog& log_;
  bool has_swept_;
};

}  // namespace tidemark::internal
