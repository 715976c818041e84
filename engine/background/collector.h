// Deletes the SSTs that can be shown to be garbage. In a read-only store it only clears them from
// the cache.
//
// A file is garbage if the current version does not name it, nobody holds it, and it is of a
// session that the journal accounts for. Any other file may be all that is left of a later state of
// the store, whose manifest and journal were replaced by older ones.
#pragma once

#include <set>
#include <vector>

#include "engine/background/checkpointer.h"

namespace tidemark::internal {

// One call at a time.
class Collector {
 public:
  Collector(StoreParts store, Checkpointer& checkpointer)
      : context_(store.context),
        files_(store.files),
        log_(store.log),
        checkpointer_(checkpointer),
        has_swept_(context_.options.read_only) {}

  // What fails is kept for the next call.
  absl::Status Collect() { return Collect({}); }
  // At closing, when no handle can read any more: all but the files of the current version.
  absl::Status CollectAllUnnamed() { return Collect(files_.Held()); }

 private:
  absl::Status Collect(std::vector<FileRegistry::Garbage> released);
  absl::Status FindOrphans(const Version& version, std::set<FileId>& garbage);
  absl::Status Delete(const std::set<FileId>& garbage);

  StoreContext& context_;
  FileRegistry& files_;
  VersionLog& log_;
  Checkpointer& checkpointer_;
  bool has_swept_;
};

}  // namespace tidemark::internal
