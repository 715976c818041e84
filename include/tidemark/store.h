// A store: named tables that are committed together, in a directory or under s3://bucket/prefix.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tidemark/commit.h"
#include "tidemark/options.h"
#include "tidemark/parts.h"
#include "tidemark/snapshot.h"
#include "tidemark/stats.h"
#include "tidemark/table.h"
#include "tidemark/writer.h"

namespace tidemark {

namespace internal {
class Engine;
}  // namespace internal

struct MergeSource {
  std::string location;
  VnodeSet vnodes = VnodeSet::All();
};

// Thread-safe. Destroying it closes it, which a static destructor may do too.
//
// A store and its handles belong to the process that opened it. In a forked child their calls fail
// with FAILED_PRECONDITION, and their destructors touch nothing.
//
// Lack of memory gives RESOURCE_EXHAUSTED, or stops the store's writes with UNKNOWN. A call that
// has no status to give, and returns a container or a future, throws std::bad_alloc if there is no
// memory for that; then it has done nothing.
class Store {
 public:
  static absl::StatusOr<std::unique_ptr<Store>> Open(std::string_view location,
                                                     const Options& options = {});
  // Makes a new store from disjoint vnodes of stores whose last commits have the same epoch.
  // `metadata` may be left out only if the sources agree on theirs. Of `options`, the runtime, the
  // log, `durable` and the S3 settings apply. Vnodes are picked by number only where all tables
  // have as many.
  static absl::Status Merge(std::string_view location, std::span<const MergeSource> sources,
                            std::optional<std::string> metadata = std::nullopt,
                            const Options& options = {});
  // Makes the store of worker `index` of `count`: VnodeSet::Share(index, count, vnode_count) of
  // each table, also of those made later, from whichever sources hold it. INVALID_ARGUMENT if they
  // overlap, or lack a part of it. Otherwise as Merge.
  static absl::Status Rescale(std::string_view location, std::span<const std::string> sources,
                              uint32_t index, uint32_t count,
                              std::optional<std::string> metadata = std::nullopt,
                              const Options& options = {});

  // Makes a new store from disjoint vnodes of commits that CommitAsFiles gave. It links or else
  // copies their files, and rewrites no row. Each table holds the vnodes of all the parts, also one
  // that some lack or that is made later. Otherwise as Merge.
  static absl::Status Assemble(std::string_view location, std::span<const StorePart> parts,
                               const AssembleOptions& assembly = {}, const Options& options = {});
  // The files that Assemble takes from the part, by name. Does no I/O.
  static absl::StatusOr<std::vector<CommitFile>> FilesOf(const StorePart& part);

  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  // Durable at once, and part of no epoch. Succeeds if the table is there with the same options.
  absl::Status CreateTable(std::string_view name, const TableOptions& options = {});
  // Changes the compression, the prefix and the key format, and keeps all rows and history. The
  // table must have no open writer. For another prefix it is rewritten, and this waits for that.
  absl::Status AlterTable(std::string_view name, const TableOptions& options);
  absl::Status DropTable(std::string_view name);  // It must have no open writer.
  std::vector<TableInfo> ListTables() const;      // By name.
  // The vnodes that the store holds in every table: All(), except in an export, a merge or a
  // rescale.
  VnodeSet HeldVnodes() const;
  // Those that it holds in one table. After a rescale they depend on its vnode count, and may be
  // none.
  absl::StatusOr<VnodeSet> VnodesOf(std::string_view table) const;

  absl::StatusOr<Writer> NewWriter(std::string_view table, const WriterOptions& options = {});

  // Makes all that is sealed at or below `epoch` durable and visible, in all tables or in none.
  // `epoch` is above the last commit, done or under way, and no open writer can still seal it.
  absl::Status Commit(Epoch epoch, const CommitOptions& options = {});
  // Dropping the future neither waits nor cancels. Close waits for commits under way. With 64
  // of them, the call waits for the oldest, unless it is made from a `done`.
  [[nodiscard]] std::future<absl::Status> CommitAsync(Epoch epoch, CommitOptions options = {});
  // Calls `done` once, on this thread or another. It must not wait for the store, or destroy it.
  void CommitAsync(Epoch epoch, CommitOptions options, std::function<void(absl::Status)> done);
  // As CommitAsync, but it leaves every committed row in an SST, and gives that commit.
  [[nodiscard]] std::future<absl::StatusOr<CommitFiles>> CommitAsFiles(Epoch epoch,
                                                                       CommitOptions options = {});
  void CommitAsFiles(Epoch epoch, CommitOptions options,
                     std::function<void(absl::StatusOr<CommitFiles>)> done);
  CommitInfo LastCommit() const;
  std::vector<CommitInfo> ListCommits() const;  // The retained ones, oldest first.

  absl::StatusOr<Snapshot> NewSnapshot(std::optional<Epoch> epoch = std::nullopt) const;
  absl::StatusOr<Epoch> EpochAt(WallTime time) const;  // The last commit at or before `time`.

  absl::Status SetRetention(const Retention& retention);  // Stored; applies at once.
  Retention GetRetention() const;
  absl::Status AdvanceSafeEpoch(Epoch epoch);  // Up to the last commit; a lower one does nothing.
  Epoch SafeEpoch() const;
  // Back to a retained commit, durably, watermarks included. There must be no open writer.
  absl::Status Rollback(Epoch epoch);

  absl::Status Flush();  // Moves committed rows from the journal to SSTs.
  // Flushes, then leaves one run that holds only what a retained epoch needs.
  absl::Status Compact(std::string_view table);
  // Until no background work is running or due, deletions included. Each table counts as idle, and
  // so sheds its dead bytes. Fails if that work fails.
  absl::Status WaitForIdle();
  // Read-only stores: catches up with the writer. So does a read that finds a file collected.
  absl::Status Refresh();
  // Refreshes until the last commit is other than `after`, and gives it: after a rollback it may be
  // an earlier one. DEADLINE_EXCEEDED once `timeout` has passed.
  absl::StatusOr<CommitInfo> WaitForCommit(const CommitInfo& after,
                                           std::chrono::milliseconds timeout);
  Stats GetStats() const;
  absl::Status Close();

 private:
  friend struct internal::Access;
  explicit Store(std::shared_ptr<internal::Engine> engine);

  std::shared_ptr<internal::Engine> engine_;
};

}  // namespace tidemark
