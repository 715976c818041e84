// Store::CommitAsFiles, and the commit that it gives.
#include <map>
#include <utility>

#include "admin/transfer/transfer.h"
#include "base/status.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/runtime/access.h"
#include "journal/manifest_file.h"
#include "version/codec.h"

namespace tidemark {
namespace internal {

struct PinnedCommit {
  Snapshot snapshot;
  std::string manifest = {};
  std::vector<CommitFile> files = {};
  std::map<std::string, std::shared_ptr<const FileInfo>, std::less<>> infos = {};  // By name.
};

namespace {

// What the file itself can tell is left to it, or a thousand files would take megabytes.
std::shared_ptr<const FileInfo> WithoutProfile(const std::shared_ptr<const FileInfo>& file) {
  if (file->profile_bytes == 0) return file;
  return std::make_shared<const FileInfo>(FileInfo{
      file->id, file->bytes, file->tail_bytes, file->checksum, {}, {}, file->profile_bytes});
}

// The snapshot is of the last commit, and the journal has no rows.
CommitFiles FilesAt(const Snapshot& snapshot) {
  const std::shared_ptr<const StoreState> state = Access::StateOf(snapshot).state();
  const Version& source = state->version;
  const std::shared_ptr<PinnedCommit> commit = ShareInProcess(new PinnedCommit{snapshot});
  std::vector<TableExtract> tables;
  for (const auto& table : source.tables) {
    TM_CHECK(state->ViewOf(table->id)->layers.empty());
    tables.push_back(ExtractTable(*table, snapshot.epoch(), source.VnodesOf(*table), {}));
  }
  commit->files = ListFiles(tables, Access::StateOf(snapshot).context->location);

  Version version;
  version.commits.PushBack(source.commits.back());
  version.retention = source.retention;
  version.holding = source.holding;
  AddTables(
      tables,
      [&](const LocatedEntry& located) {
        commit->infos.try_emplace(located.entry.file->id.Path(), located.entry.file);
        return WithoutProfile(located.entry.file);
      },
      version);
  commit->manifest = EncodeManifestFile({.store_id = source.store_id}, EncodeVersion(version));
  return Access::Make<CommitFiles>(commit);
}

}  // namespace
}  // namespace internal

Epoch CommitFiles::epoch() const { return commit_ ? commit_->snapshot.epoch() : 0; }

std::string_view CommitFiles::manifest() const {
  return commit_ ? commit_->manifest : std::string_view();
}

std::span<const CommitFile> CommitFiles::files() const {
  return commit_ ? commit_->files : std::span<const CommitFile>();
}

absl::Status CommitFiles::Check(std::string_view name) const {
  return internal::Catching([&] {
    if (!commit_) return internal::FailedPrecondition("the commit was moved from");
    const internal::StoreContext& context = *internal::Access::StateOf(commit_->snapshot).context;
    TM_RETURN_IF_ERROR(context.life.CheckOpen());
    const auto found = commit_->infos.find(name);
    if (found == commit_->infos.end())
      return internal::NotFound("commit ", epoch(), " has no file ", internal::Quote(name));
    absl::Status status = internal::CheckFile(context.io, found->second);
    // Closing the store deletes what only this held.
    if (absl::IsDataLoss(status)) TM_RETURN_IF_ERROR(context.life.CheckOpen());
    return status;
  });
}

std::future<absl::StatusOr<CommitFiles>> Store::CommitAsFiles(Epoch epoch, CommitOptions options) {
  const auto promise = std::make_shared<std::promise<absl::StatusOr<CommitFiles>>>();
  std::future<absl::StatusOr<CommitFiles>> future = promise->get_future();
  CommitAsFiles(epoch, std::move(options), [promise](absl::StatusOr<CommitFiles> commit) {
    promise->set_value(std::move(commit));
  });
  return future;
}

void Store::CommitAsFiles(Epoch epoch, CommitOptions options,
                          std::function<void(absl::StatusOr<CommitFiles>)> done) {
  std::function<void(absl::Status)> pin;
  const absl::Status refusal = internal::Catching([&] {
    // Closing waits for commits under way, so the store outlives this.
    pin = [this, done](const absl::Status& status) {
      absl::StatusOr<CommitFiles> commit = internal::Catching([&]() -> absl::StatusOr<CommitFiles> {
        TM_RETURN_IF_ERROR(status);
        TM_ASSIGN_OR_RETURN(const Snapshot snapshot, NewSnapshot());
        return internal::FilesAt(snapshot);
      });
      if (done) done(std::move(commit));
    };
    return absl::OkStatus();
  });
  if (refusal.ok()) {
    engine_->CommitAsync(epoch, std::move(options), internal::RowsGo::kToFiles, std::move(pin));
  } else if (done) {
    internal::Attempt([&] { done(refusal); });
  }
}

}  // namespace tidemark
