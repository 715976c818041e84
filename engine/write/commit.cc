#include "engine/write/commit.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/status.h"
#include "buffer/row_codec.h"
#include "compaction/flush.h"
#include "compaction/watch.h"
#include "engine/background/spill_files.h"

namespace tidemark::internal {

namespace {

// A manifest holds them all, and has at most 1 GiB.
constexpr size_t kMaxRetainedBytes = 896 * kMiB;

// What one table brings to a commit.
struct TableShare {
  const std::vector<Layer>& layers() const { return right->layers(); }

  TableId id{};
  std::unique_ptr<PendingRows::CommitRight> right;
  std::vector<EpochWatermarks> watermarks = {};
  size_t raw_bytes = 0;  // Of the parcels in memory.
  bool goes_to_files = false;
  std::vector<FileList> tiers =
      {};  // What it comes to in files, oldest first, with sequences from 0 each.
  std::vector<std::shared_ptr<SstReader>> written = {};
};

// By rising epoch. Writers that set one bound share a group.
std::vector<EpochWatermarks> Joined(const std::vector<EpochWatermarks>& sealed) {
  std::map<Epoch, std::map<Bound, VnodeSet>> groups;
  for (const EpochWatermarks& step : sealed) {
    for (const auto& [vnodes, bound] : step.groups) {
      VnodeSet& group = groups[step.epoch][bound];
      group = group | vnodes;
    }
  }
  std::vector<EpochWatermarks> joined;
  for (auto& [epoch, bounds] : groups) {
    EpochWatermarks& step = joined.emplace_back(EpochWatermarks{epoch, {}});
    for (auto& [bound, vnodes] : bounds) step.groups.push_back({std::move(vnodes), bound});
  }
  return joined;
}

// From the lowest to the highest that layers in memory have.
VnodeSet VnodesIn(std::span<const Layer> layers) {
  uint32_t begin = kMaxVnodeCount;
  uint32_t end = 0;
  for (const Layer& layer : layers) {
    layer.rows.segment->ForEachVnode([&](Vnode stored, size_t /*rows*/) {
      begin = std::min<uint32_t>(begin, RealVnode(stored));
      end = std::max<uint32_t>(end, RealVnode(stored) + 1U);
    });
  }
  return VnodeSet::Range(std::min(begin, end), end);
}

class CommitRun {
 public:
  CommitRun(StoreParts store, Epoch epoch, RowsGo rows_go)
      : store_(store), context_(store.context), epoch_(epoch), rows_go_(rows_go) {}

  absl::Status Run(const CommitOptions& options) {
    TM_RETURN_IF_ERROR(context_.life.CheckRunning());
    const WallTime time = options.time ? *options.time : context_.resources.clock().Now();
    const CommitInfo commit{epoch_, std::max(time, WallTime()), options.metadata};
    size_t tables = 0;
    {
      // No other call in the queue can change the commits or the retention meanwhile.
      const std::shared_ptr<const StoreState> state = store_.log.Current();
      safe_epoch_ = state->version.SafeEpochUnder(state->version.retention, &commit);
      tables = state->views.size();
    }
    TM_RETURN_IF_ERROR(TakeShares());
    ChooseWays(tables);
    TM_RETURN_IF_ERROR(WriteFiles());
    return WriteRecord(commit, options.sync);
  }

 private:
  absl::Status TakeShares() {
    for (const std::shared_ptr<PendingRows>& rows : store_.pending.List()) {
      const bool empties_journal =
          rows_go_ == RowsGo::kToFiles && !store_.log.Current()->ViewOf(rows->id())->layers.empty();
      if (!empties_journal && !rows->HasSealedThrough(epoch_)) continue;
      TableShare& share = shares_.emplace_back(
          TableShare{rows->id(), std::make_unique<PendingRows::CommitRight>(rows, epoch_)});
      TM_RETURN_IF_ERROR(share.right->Take(
          [&](const SpillInput& input) { return WriteSpill(store_, share.id, input); }));
      share.watermarks = Joined(share.right->watermarks());
      share.goes_to_files = empties_journal;
      for (const Layer& layer : share.layers()) {
        share.goes_to_files = share.goes_to_files || layer.spill || rows_go_ == RowsGo::kToFiles;
        if (!layer.spill) share.raw_bytes += layer.rows.segment->raw_bytes();
      }
    }
    return absl::OkStatus();
  }

  // The record takes the smallest shares, as many as fit.
  void ChooseWays(size_t tables) {
    const Tuning& tuning = context_.tuning();
    std::ranges::stable_sort(shares_, {}, &TableShare::raw_bytes);
    size_t total = 0;
    for (const TableShare& share : shares_) total += share.raw_bytes;
    size_t in_record = 0;
    for (TableShare& share : shares_) {
      if (share.raw_bytes >= tuning.LargeShareBytesIn(total) ||
          in_record + share.raw_bytes > tuning.RecordRowBytesFor(tables)) {
        share.goes_to_files = true;
      }
      if (!share.goes_to_files) in_record += share.raw_bytes;
    }
  }

  absl::Status WriteFiles() {
    std::vector<TableShare*> large;
    std::vector<TableId> wanted;
    size_t bytes = 0;
    for (TableShare& share : shares_) {
      if (!share.goes_to_files) continue;
      large.push_back(&share);
      wanted.push_back(share.id);
      bytes += MemoryBytesOf(share.layers());
    }
    if (large.empty()) return absl::OkStatus();
    ticket_ = context_.NewTicket(bytes);
    while (!wanted.empty()) flush_rights_.TakeSome(wanted);
    TM_RETURN_IF_ERROR(store_.log.PrepareToCreate());
    std::vector<absl::Status> statuses(large.size());
    context_.executor().ForEach(Lane::kFlush, large.size(),
                                [&](size_t i) { statuses[i] = WriteFilesOf(*large[i]); });
    for (const absl::Status& status : statuses) TM_RETURN_IF_ERROR(status);
    return context_.io->storage->SyncFolder(kSstFolder);
  }

  absl::Status WriteFilesOf(TableShare& share) {
    std::shared_ptr<const StoreState> state = store_.log.Current();
    const std::shared_ptr<const TableView> view = state->ViewOf(share.id);
    auto watermarks = state->version.FindTable(share.id)->watermarks.At(safe_epoch_);
    state.reset();
    for (const EpochWatermarks& step : share.watermarks) {
      if (step.epoch <= safe_epoch_) watermarks = watermarks->Advance(step.groups).watermarks;
    }
    RewriteRules rules{.safe_epoch = safe_epoch_,
                       .watermarks = watermarks.get(),
                       .table_files = view->files.get(),
                       .codec = CodecFor(view->options.compression, *context_.io->storage),
                       .parts_history = true};

    // The journal's rows are older than this commit's, so they cannot stay above its files.
    std::vector<Layer> layers = view->layers;
    layers.insert(layers.end(), share.layers().begin(), share.layers().end());
    for (auto begin = layers.begin(); begin != layers.end();) {
      if (begin->spill) {
        share.tiers.push_back((begin++)->spill->entries());
      } else {
        const auto end = std::find_if(begin, layers.end(),
                                      [](const Layer& layer) { return layer.spill != nullptr; });
        const Watch watch(*view,
                          {.layers = {layers.begin(), begin}, .vnodes = VnodesIn({begin, end})},
                          store_.files.HeldBytes());
        rules.sampling = watch.sampling();
        TM_ASSIGN_OR_RETURN(WrittenFiles written, FlushLayers(context_.io, view->options,
                                                              {begin, end}, rules, store_.files));
        share.tiers.push_back(written.WithSequencesFrom(0));
        std::ranges::move(written.readers, std::back_inserter(share.written));
        Count(context_.io->stats().compaction.flushes);
        begin = end;
      }
      rules.table_files = nullptr;  // What lies beneath the next tier is not all in the version.
    }
    return absl::OkStatus();
  }

  absl::Status WriteRecord(const CommitInfo& commit, bool sync) {
    Change change{.delta = {.commit = commit, .safe_epoch = safe_epoch_}, .sync = sync};
    for (TableShare& share : shares_) {
      TableDelta& delta =
          change.delta.tables.emplace_back(TableDelta{share.id, std::move(share.watermarks)});
      if (share.goes_to_files || share.layers().empty()) continue;
      for (const Layer& layer : share.layers())
        delta.rows.push_back({layer.rows.min_epoch, EncodeRows(*layer.rows.segment)});
      change.rows[share.id] = share.layers();
    }

    const VersionLog::Turn turn(store_.log);
    change.delta.commit->id =
        CommitIdFrom(Mix(store_.files.session()) + turn.state().version.number);
    for (size_t i = 0; i < shares_.size(); ++i) {
      if (!shares_[i].goes_to_files) continue;
      TableDelta& delta = change.delta.tables[i];
      delta.flushed_through = turn.state().version.number;
      uint64_t sequence = turn.state().version.FindTable(delta.table)->next_sequence;
      for (const FileList& tier : shares_[i].tiers) {
        const uint64_t first = sequence;
        for (const FileEntryPtr& entry : tier) {
          auto numbered = std::make_shared<FileEntry>(*entry);
          numbered->sequence += first;
          sequence = std::max(sequence, numbered->sequence + 1);
          delta.added.push_back(std::move(numbered));
        }
      }
    }
    return turn.Write(std::move(change));
  }

  const StoreParts store_;
  StoreContext& context_;
  const Epoch epoch_;
  const RowsGo rows_go_;
  Epoch safe_epoch_ = 0;
  std::shared_ptr<WritePool::Ticket> ticket_;  // First, so that it outlasts the shares' memory.
  FlushRights::Held flush_rights_{store_.flush_rights};
  std::vector<TableShare> shares_;
};

}  // namespace

absl::StatusOr<PendingTables::Admission> AdmitCommit(StoreParts store, Epoch epoch,
                                                     const CommitOptions& options) {
  TM_RETURN_IF_ERROR(store.context.life.CheckWritable());
  TM_RETURN_IF_ERROR(CheckMetadata(options.metadata));
  if (const auto state = store.log.Current();
      !options.metadata.empty() &&
      state->commit_bytes + options.metadata.size() > kMaxRetainedBytes) {
    return ResourceExhausted("the ", state->version.commits.size(),
                             " retained commits and this one have over ", kMaxRetainedBytes / kMiB,
                             " MiB of metadata; retain fewer, or give each less");
  }
  return store.pending.Admit(epoch);
}

absl::Status RunCommit(StoreParts store, PendingTables::Admission admission, Epoch epoch,
                       const CommitOptions& options, RowsGo rows_go) noexcept {
  const PendingTables::Admission under_way = std::move(admission);
  Clock& clock = store.context.resources.clock();
  const Duration start = clock.Steady();
  const absl::Status status =
      Catching([&] { return CommitRun(store, epoch, rows_go).Run(options); });
  store.context.NoteStorage(status);
  TM_RETURN_IF_ERROR(status);
  WriteStats& stats = store.context.io->stats().write;
  Count(stats.commits);
  Observe(stats.commit_latency, clock.Steady() - start);
  return absl::OkStatus();
}

}  // namespace tidemark::internal
