#include "engine/state/follower.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/status.h"
#include "compaction/runner.h"
#include "storage/temporary_storage.h"

namespace tidemark::internal {
namespace {

class TemporaryFiles final : public FileKeeper {
 public:
  explicit TemporaryFiles(std::shared_ptr<IoContext> io) : io_(std::move(io)) {}

  FileId NewFileId() override { return {0, ++made_}; }
  std::shared_ptr<SstReader> Keep(std::shared_ptr<const FileInfo> info,
                                  CacheFileId cache_id) override {
    return readers_[info->id] = std::make_shared<SstReader>(io_, info, cache_id);
  }
  void Abandon(FileId /*id*/, CacheFileId /*cache_id*/) override {}

  absl::StatusOr<std::shared_ptr<const FileSet>> Write(const TableView& view) {
    const VnodeWatermarks no_watermarks(view.options.watermark);
    const RewriteRules rules{
        .watermarks = &no_watermarks,
        .sampling = {.floor = RowSamples::kMaxFloor, .samples_small_files = false}};
    TM_ASSIGN_OR_RETURN(
        const Rewritten written,
        Rewrite(view, VnodeSet::Range(0, view.options.vnode_count), rules, *io_, *this));
    return std::make_shared<const FileSet>(written.files.WithSequencesFrom(0),
                                           [&](const auto& info) { return readers_.at(info->id); });
  }

 private:
  const std::shared_ptr<IoContext> io_;
  uint64_t made_ = 0;
  std::map<FileId, std::shared_ptr<SstReader>> readers_;
};

}  // namespace

absl::Status Follower::CatchUp() {
  absl::Status status = Catching([&] {
    const Lanes::Aside aside;
    TM_RETURN_IF_ERROR(ReadOn());
    while (HasMarkersOfAnotherPrefix()) {
      known_ = versions_.version();
      tail_.reset();
      TM_RETURN_IF_ERROR(ReadOn());
    }
    return absl::OkStatus();
  });
  known_.reset();
  if (!status.ok()) tail_.reset();
  return status;
}

absl::Status Follower::ReadOn() {
  const bool is_first = !rows_;
  if (!tail_) tail_ = journal_.NewTail(context_.resources.budget().shares().follower_rows / 2);
  TM_ASSIGN_OR_RETURN(const std::string torn_tail, tail_->CatchUp(*this));
  if (is_first && !torn_tail.empty()) context_.Log(torn_tail);
  TM_RETURN_IF_ERROR(versions_.Check());
  return std::exchange(has_news_, false) ? TakeRows() : absl::OkStatus();
}

absl::Status Follower::Restart(JournalEntry manifest) {
  has_news_ = true;
  manifest_bytes_ = manifest.payload.size();
  rows_.emplace(context_.resources.budget());
  prefixes_.clear();
  waiting_.clear();
  waiting_charge_.Set(0);
  return versions_.Restart(manifest);
}

absl::Status Follower::Add(JournalEntry record) {
  has_news_ = true;
  TM_RETURN_IF_ERROR(versions_.Add(record));
  waiting_charge_.Add(sizeof record + record.payload.size() + record.file.size());
  waiting_.push_back(std::move(record));
  const size_t most = context_.resources.budget().shares().follower_rows / 2;
  return waiting_charge_.bytes() > std::max(most, kMiB) ? TakeRows() : absl::OkStatus();
}

absl::Status Follower::TakeRows() {
  const Version& replayed = versions_.version();
  const Version& version =
      known_ && known_->store_id == replayed.store_id && known_->number > replayed.number
          ? *known_
          : replayed;
  TM_RETURN_IF_ERROR(rows_->Add(std::exchange(waiting_, {}), version));
  waiting_charge_.Set(0);
  size_t bytes = 0;
  for (const auto& [table, layers] : rows_->layers()) {
    bytes += MemoryBytesOf(layers);
    if (layers.empty()) prefixes_.erase(table);
    if (!layers.empty()) prefixes_.try_emplace(table, version.FindTable(table)->options);
  }
  // Other stores on the runtime count too, but a few rows are not worth a file.
  const MemoryBudget& budget = context_.resources.budget();
  if (!can_spill_ || bytes < std::max(budget.shares().few_buffers, 64 * kKiB) ||
      budget.used(MemoryUse::kWriteBuffer) <= budget.shares().follower_rows)
    return absl::OkStatus();
  if (const absl::Status status = Spill(version); !status.ok()) {
    can_spill_ = false;
    context_.Log("the journal's rows stay in memory, beyond the budget: ", status.ToString());
  }
  return absl::OkStatus();
}

absl::Status Follower::Spill(const Version& version) {
  Resources& resources = context_.resources;
  std::error_code error;
  const std::filesystem::path directory = std::filesystem::temp_directory_path(error);
  if (error) return Unavailable("there is no folder for temporary files: ", error.message());
  TM_ASSIGN_OR_RETURN(std::shared_ptr<Storage> storage,
                      NewTemporaryStorage({resources.descriptors(), directory.string()},
                                          Cat("tidemark-", absl::Hex(resources.random().Next()))));
  const IoContext& io = *context_.io;
  TemporaryFiles files(std::make_shared<IoContext>(io.budget, io.cache, io.executor, io.clock,
                                                   io.tuning, std::move(storage)));
  for (const auto& [table, layers] : rows_->layers()) {
    const auto first = std::ranges::find(layers, nullptr, &Layer::spill);
    if (first == layers.end()) continue;
    TM_ASSIGN_OR_RETURN(
        auto spill,
        files.Write(
            {context_.io, version.FindTable(table)->options, nullptr, {first, layers.end()}}));
    rows_->Spill(table, std::move(spill));
  }
  return absl::OkStatus();
}

// The writer flushed them before it altered the table, and we had fused them with later rows.
bool Follower::HasMarkersOfAnotherPrefix() {
  return std::ranges::any_of(prefixes_, [&](const auto& begun) {
    const TableVersion* table = versions_.version().FindTable(begun.first);
    return table != nullptr && PrefixRule(table->options) != begun.second &&
           std::ranges::any_of(rows_->layers().at(begun.first), &Layer::has_markers);
  });
}

absl::StatusOr<bool> IsReleased(Journal& journal, std::string_view path, const Shares& shares) {
  struct Versions final : JournalTail::Listener {
    absl::Status Restart(JournalEntry manifest) override { return replay.Restart(manifest); }
    absl::Status Add(JournalEntry record) override { return replay.Add(record); }
    VersionReplay replay;
  } versions;
  const absl::Status status = journal.NewTail(shares.follower_rows / 2)->CatchUp(versions).status();
  if (absl::IsNotFound(status) || absl::IsDataLoss(status)) return false;
  TM_RETURN_IF_ERROR(status);
  return std::ranges::none_of(versions.replay.version().tables, [&](const auto& table) {
    return std::ranges::any_of(
        *table->files, [&](const FileEntryPtr& entry) { return entry->file->id.Path() == path; });
  });
}

}  // namespace tidemark::internal
