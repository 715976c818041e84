// For a host that keeps the checkpoints itself: a commit as files, and a store from such parts.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "tidemark/types.h"
#include "tidemark/vnode_set.h"

namespace tidemark {

namespace internal {
struct Access;
struct PinnedCommit;
}  // namespace internal

struct CommitFile {
  // Like "sst/<id>.sst". It never stands for other bytes, and a local store that is assembled from
  // the file keeps it. So a host that has the name has the file.
  std::string name;
  std::string path;  // Where it lies: a location, and then the name.
  uint64_t bytes = 0;
  VnodeSet vnodes;  // Those in which its rows count.
};

// All of one commit. Its files stay while a copy of this exists and the store is open, whatever is
// committed or merged later. Cheap to copy, thread-safe.
class CommitFiles {
 public:
  Epoch epoch() const;
  // The tables, watermarks and metadata, and what each file stands for. It has its own checksum.
  std::string_view manifest() const;
  std::span<const CommitFile> files() const;  // By name.
  // Reads all of one file: DATA_LOSS if it is damaged. Call it before the file replaces a good
  // copy.
  absl::Status Check(std::string_view name) const;

 private:
  friend struct internal::Access;
  explicit CommitFiles(std::shared_ptr<const internal::PinnedCommit> commit)
      : commit_(std::move(commit)) {}

  std::shared_ptr<const internal::PinnedCommit> commit_;
};

struct StorePart {
  std::string manifest;
  std::string location;  // Under which the files lie by their names. Nothing there is changed.
  VnodeSet vnodes = VnodeSet::All();  // To take from it.
};

struct AssembleOptions {
  VnodeSet empty_vnodes = {};  // Held too, though no part may give them.
  // The parts may be of different epochs. Each gives its own rows, and the store has the highest.
  bool mix_epochs = false;
  bool check_files = false;  // Reads all of each file. Otherwise one that is linked is not read.
  std::optional<std::string> metadata = {};  // May be left out if the parts agree on theirs.
  // Asked before each file, from any thread. Once it says so, the call fails with ABORTED.
  std::function<bool()> is_cancelled = {};
};

}  // namespace tidemark
