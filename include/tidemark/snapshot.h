// Reading the past: all tables at one epoch, and what changed between two.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tidemark/commit.h"
#include "tidemark/reader.h"
#include "tidemark/types.h"
#include "tidemark/vnode_set.h"

namespace tidemark {

namespace internal {
class OpenChanges;
class PinnedState;
}  // namespace internal

// One net change of a key between two epochs. Starts on the first. For one thread at a time.
class ChangeIterator {
 public:
  ChangeIterator(ChangeIterator&& other) noexcept;
  ChangeIterator& operator=(ChangeIterator&& other) noexcept;
  ~ChangeIterator();

  bool Valid() const;
  void Next();
  Vnode vnode() const;
  std::string_view key() const;
  const std::optional<Row>& before() const;
  const std::optional<Row>& after() const;
  absl::Status status() const;

 private:
  friend class Snapshot;
  explicit ChangeIterator(std::unique_ptr<internal::OpenChanges> changes);

  std::unique_ptr<internal::OpenChanges> changes_;
};

// All tables at one committed epoch. Cheap to copy, thread-safe.
//
// It keeps its answers, whatever is compacted, expired, dropped or rolled back later. It pins
// files, but does not hold the safe epoch back. A read-only store can pin nothing, so there it is
// good for as long as the writer retains its commit, and may give OUT_OF_RANGE after that.
class Snapshot {
 public:
  Epoch epoch() const { return epoch_; }
  absl::StatusOr<Reader> Read(std::string_view table) const;
  // The keys whose value or time differs between epoch `from` and this one, both seen under this
  // epoch's watermarks: expiry is not a change. In (vnode, key) order. `from` is not above this
  // epoch, and was retained when the snapshot was taken.
  absl::StatusOr<ChangeIterator> Changes(std::string_view table, Epoch from,
                                         const VnodeSet& vnodes = VnodeSet::All()) const;
  // All that turns a copy of the table at the commit `seen` into this snapshot's: as Changes, but
  // with the rows that have expired since. OUT_OF_RANGE if `seen` is no longer retained, or was
  // rolled back, even where its epoch was used again; or if the table may have been made anew
  // since.
  absl::StatusOr<ChangeIterator> ChangesSince(std::string_view table, const CommitInfo& seen,
                                              const VnodeSet& vnodes = VnodeSet::All()) const;
  // The commit of its epoch: what to pass as `seen` next. OUT_OF_RANGE if that epoch was no commit.
  absl::StatusOr<CommitInfo> Commit() const;
  // Makes `location` a store of its own that holds these vnodes at this epoch, which must be a
  // commit, with its time and metadata. Files are linked or copied, not rewritten. An earlier
  // export of this store that nobody has changed is replaced atomically, and only missing files are
  // sent.
  absl::Status Export(std::string_view location, const VnodeSet& vnodes = VnodeSet::All()) const;

 private:
  friend struct internal::Access;
  Snapshot(std::shared_ptr<const internal::PinnedState> state, Epoch epoch)
      : state_(std::move(state)), epoch_(epoch) {}

  std::shared_ptr<const internal::PinnedState> state_;
  Epoch epoch_;
};

}  // namespace tidemark
