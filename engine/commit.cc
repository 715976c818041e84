#include "engine/commit.h"

#include <algorithm>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "base/text.h"
#include "buffer/row_codec.h"
#include "compaction/flush.h"

namespace tidemark::internal {
namespace {

// What one table brings to a commit.
struct TableShare {
  TableId id{};
  std::vector<Layer> layers = {};  // Its due pieces, oldest first.
  std::vector<EpochWatermarks> watermarks = {};
  size_t raw_bytes = 0;  // Of the pieces in memory.
  bool goes_to_files = false;
  bool is_flushing = false;          // The table's one flush is this commit's.
  std::vector<FileList> tiers = {};  // What it comes to in files, oldest first, without sequences.
  std::vector<std::shared_ptr<SstReader>> written = {};
};

class CommitRun {
 public:
  CommitRun(Core& core, FileRegistry& files, Epoch epoch)
      : core_(core), files_(files), epoch_(epoch) {}

  absl::Status Run(VersionLog& log, const CommitOptions& options) {
    const absl::Cleanup release = [this] {
      if (is_released_) return;
      const std::lock_guard lock(core_.mutex);
      Release(/*is_committed=*/false);
    };
    const WallTime time = options.time ? *options.time : core_.resources.clock().Now();
    const CommitInfo commit{epoch_, std::max(time, WallTime()), options.metadata};
    {
      std::unique_lock lock(core_.mutex);
      TM_RETURN_IF_ERROR(core_.stopped);
      Claim(lock);
      // No other call in the sequencer can change the commits or the retention meanwhile.
      const Version& version = core_.state->version;
      safe_epoch_ = version.SafeEpochUnder(version.retention, &commit);
    }
    TM_RETURN_IF_ERROR(WriteFiles(log));
    return WriteRecord(log, commit, options.sync);
  }

 private:
  bool IsDue(const Piece& piece) const {
    return piece.unsealed_by == nullptr && piece.layer.rows.min_epoch <= epoch_;
  }

  void Claim(std::unique_lock<std::mutex>& lock) {
    std::vector<TableId> involved;
    for (const auto& [id, table] : core_.tables) {
      if (!table.pieces.empty() || !table.watermarks.empty() || !table.last_seals.empty())
        involved.push_back(id);
    }
    for (const TableId id : involved) ClaimPieces(lock, id);
    ChooseWays();
    for (TableShare& share : shares_) {
      if (!share.goes_to_files) continue;
      OpenTable& table = *core_.FindTable(share.id);
      core_.WaitUntil(lock, [&] { return !table.flushing_through; });
      table.flushing_through = core_.state->version.number;
      share.is_flushing = true;
    }
  }

  void ClaimPieces(std::unique_lock<std::mutex>& lock, TableId id) {
    OpenTable& table = *core_.FindTable(id);
    TableShare& share = shares_.emplace_back(TableShare{.id = id});
    table.claimed_through = epoch_;
    core_.WaitUntil(lock, [&] {
      return std::ranges::none_of(
          table.pieces, [&](const auto& piece) { return IsDue(*piece) && piece->is_busy; });
    });
    for (const auto& piece : table.pieces) {
      if (!IsDue(*piece)) continue;
      piece->is_busy = true;
      share.layers.push_back(piece->layer);
      share.goes_to_files = share.goes_to_files || piece->layer.spill;
      if (!piece->layer.spill) share.raw_bytes += piece->layer.rows.segment->raw_bytes();
    }
    std::ranges::stable_sort(share.layers, {},
                             [](const Layer& layer) { return layer.rows.min_epoch; });

    // Writers that set one bound share a group.
    std::map<Epoch, std::map<Bound, VnodeSet>> groups;
    for (const EpochWatermarks& sealed : table.watermarks) {
      if (sealed.epoch > epoch_) continue;
      for (const auto& [vnodes, bound] : sealed.groups) {
        VnodeSet& group = groups[sealed.epoch][bound];
        group = group | vnodes;
      }
    }
    for (auto& [epoch, bounds] : groups) {
      EpochWatermarks& step = share.watermarks.emplace_back(EpochWatermarks{epoch, {}});
      for (auto& [bound, vnodes] : bounds) step.groups.push_back({std::move(vnodes), bound});
    }
  }

  // The record takes the smallest shares, as many as fit.
  void ChooseWays() {
    const Tuning& tuning = core_.resources.tuning();
    std::ranges::stable_sort(shares_, {}, &TableShare::raw_bytes);
    size_t total = 0;
    for (const TableShare& share : shares_) total += share.raw_bytes;
    size_t in_record = 0;
    for (TableShare& share : shares_) {
      if (share.raw_bytes >= tuning.LargeShareBytesIn(total) ||
          in_record + share.raw_bytes > tuning.RecordRowBytesFor(core_.tables.size())) {
        share.goes_to_files = true;
      }
      if (!share.goes_to_files) in_record += share.raw_bytes;
    }
  }

  absl::Status WriteFiles(VersionLog& log) {
    std::vector<TableShare*> large;
    size_t bytes = 0;
    for (TableShare& share : shares_) {
      if (!share.goes_to_files) continue;
      large.push_back(&share);
      bytes += MemoryBytesOf(share.layers);
    }
    if (large.empty()) return absl::OkStatus();
    TM_RETURN_IF_ERROR(log.PrepareToCreate());
    ticket_.emplace(core_.resources.write_pool(), core_.drain, bytes);
    std::vector<absl::Status> statuses(large.size());
    core_.resources.executor().ForEach(Lane::kFlush, large.size(),
                                       [&](size_t i) { statuses[i] = WriteFilesOf(*large[i]); });
    for (const absl::Status& status : statuses) TM_RETURN_IF_ERROR(status);
    return core_.io->storage->SyncFolder(kSstFolder);
  }

  absl::Status WriteFilesOf(TableShare& share) {
    std::shared_ptr<const StoreState> state = core_.CurrentState();
    const std::shared_ptr<const TableView> view = state->ViewOf(share.id);
    auto watermarks = state->version.FindTable(share.id)->watermarks.At(safe_epoch_);
    state.reset();
    for (const EpochWatermarks& step : share.watermarks) {
      if (step.epoch <= safe_epoch_) watermarks = watermarks->Advance(step.groups).watermarks;
    }
    RewriteRules rules{.safe_epoch = safe_epoch_,
                       .watermarks = watermarks.get(),
                       .table_files = view->files.get(),
                       .codec = CodecFor(view->options.compression, *core_.io->storage)};

    // The journal's rows are older than this commit's, so they cannot stay above its files.
    std::vector<Layer> layers = view->layers;
    layers.insert(layers.end(), share.layers.begin(), share.layers.end());
    for (auto begin = layers.begin(); begin != layers.end();) {
      if (begin->spill) {
        share.tiers.push_back((begin++)->spill->entries());
      } else {
        const auto end = std::find_if(begin, layers.end(),
                                      [](const Layer& layer) { return layer.spill != nullptr; });
        TM_ASSIGN_OR_RETURN(WrittenFiles written,
                            FlushLayers(core_.io, view->options, {begin, end}, rules, files_));
        share.tiers.push_back(written.WithSequence(0));
        std::ranges::move(written.readers, std::back_inserter(share.written));
        Count(core_.io->stats().compaction.flushes);
        begin = end;
      }
      rules.table_files = nullptr;  // What lies beneath the next tier is not all in the version.
    }
    return absl::OkStatus();
  }

  absl::Status WriteRecord(VersionLog& log, const CommitInfo& commit, bool sync) {
    Change change{.delta = {.commit = commit, .safe_epoch = safe_epoch_}, .sync = sync};
    change.on_publish = [this] { Release(/*is_committed=*/true); };
    for (TableShare& share : shares_) {
      TableDelta& delta =
          change.delta.tables.emplace_back(TableDelta{share.id, std::move(share.watermarks)});
      if (share.goes_to_files || share.layers.empty()) continue;
      for (const Layer& layer : share.layers)
        delta.rows.push_back({layer.rows.min_epoch, EncodeRows(*layer.rows.segment)});
      change.rows[share.id] = share.layers;
    }

    const VersionLog::Turn turn(log);
    for (size_t i = 0; i < shares_.size(); ++i) {
      if (!shares_[i].goes_to_files) continue;
      TableDelta& delta = change.delta.tables[i];
      delta.flushed_through = turn.state().version.number;
      uint64_t sequence = turn.state().version.FindTable(delta.table)->next_sequence;
      for (const FileList& tier : shares_[i].tiers) {
        for (const FileEntryPtr& entry : tier) {
          auto numbered = std::make_shared<FileEntry>(*entry);
          numbered->sequence = sequence;
          delta.added.push_back(std::move(numbered));
        }
        ++sequence;
      }
    }
    return turn.Write(std::move(change));
  }

  // With the core's mutex held.
  void Release(bool is_committed) {
    for (const TableShare& share : shares_) {
      OpenTable& table = *core_.FindTable(share.id);
      table.claimed_through = 0;
      if (share.is_flushing) {
        table.flushing_through.reset();
        table.last_large_commit = core_.resources.clock().Steady();
      }
      if (is_committed) {
        std::erase_if(table.pieces, [&](const auto& piece) { return IsDue(*piece); });
        std::erase_if(table.watermarks,
                      [&](const EpochWatermarks& sealed) { return sealed.epoch <= epoch_; });
        std::erase_if(table.last_seals, [&](const auto& seal) { return seal.second <= epoch_; });
        if (!share.layers.empty()) table.ResetViews();
      }
      for (const auto& piece : table.pieces) piece->is_busy = piece->is_busy && !IsDue(*piece);
    }
    is_released_ = true;
    std::erase(core_.commits_under_way, epoch_);
    core_.changed.notify_all();
  }

  Core& core_;
  FileRegistry& files_;
  const Epoch epoch_;
  Epoch safe_epoch_ = 0;
  bool is_released_ = false;
  std::optional<WritePool::Ticket> ticket_;  // Before the shares, so that it outlasts their memory.
  std::vector<TableShare> shares_;
};

}  // namespace

absl::Status AdmitCommit(Core& core, Epoch epoch, const CommitOptions& options) {
  TM_RETURN_IF_ERROR(core.CheckWritable());
  if (options.metadata.size() > kMaxMetadataBytes) {
    return InvalidArgument("a commit's metadata has at most ", kMaxMetadataBytes,
                           " bytes (16 MiB), not ", options.metadata.size());
  }
  const Epoch last = core.commits_under_way.empty() ? core.state->version.committed_epoch()
                                                    : core.commits_under_way.back();
  if (epoch <= last)
    return FailedPrecondition("cannot commit epoch ", epoch, "; it must be above the last commit, ",
                              last);
  if (core.incomplete_after && epoch > *core.incomplete_after) {
    return FailedPrecondition(
        "cannot commit epoch ", epoch,
        ": a writer was destroyed with writes that it had not sealed after epoch ",
        *core.incomplete_after, "; roll back or reopen");
  }
  for (const auto& [id, table] : core.tables) {
    for (const auto& seat : table.writers) {
      if (seat->sealed_through >= epoch) continue;
      return FailedPrecondition("cannot commit epoch ", epoch, ": the writer of vnodes ",
                                seat->vnodes.ToString(), " of table ",
                                Quote(core.state->version.FindTable(id)->name),
                                " can still seal it; seal or destroy that first");
    }
  }
  core.commits_under_way.push_back(epoch);
  return absl::OkStatus();
}

absl::Status RunCommit(Core& core, FileRegistry& files, VersionLog& log, Epoch epoch,
                       const CommitOptions& options) {
  const Duration start = core.resources.clock().Steady();
  TM_RETURN_IF_ERROR(Catching([&] { return CommitRun(core, files, epoch).Run(log, options); }));
  WriteStats& stats = core.io->stats().write;
  Count(stats.commits);
  Observe(stats.commit_latency, core.resources.clock().Steady() - start);
  return absl::OkStatus();
}

}  // namespace tidemark::internal
