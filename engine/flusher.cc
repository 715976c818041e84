#include "engine/flusher.h"

#include <algorithm>

#include "base/status.h"
#include "compaction/flush.h"

namespace tidemark::internal {
namespace {

std::shared_ptr<const FileSet> SpillOfEpoch(const FileList& entries, Epoch epoch,
                                            FileRegistry& files) {
  FileList labelled;
  for (const FileEntryPtr& entry : entries) {
    auto copy = std::make_shared<FileEntry>(*entry);
    copy->is_spill = true;
    copy->min_epoch = copy->max_epoch = epoch;
    labelled.push_back(std::move(copy));
  }
  return std::make_shared<const FileSet>(std::move(labelled),
                                         [&](const auto& info) { return files.ReaderOf(info); });
}

// The small spills of the same epoch just before `piece`, oldest first, while each is not much
// larger than all after it. Spilling them again with it keeps the files few when many tables share
// a budget.
std::vector<std::shared_ptr<Piece>> ClaimSmallSpills(
    const std::vector<std::shared_ptr<Piece>>& pieces, const std::shared_ptr<Piece>& piece,
    const Tuning& tuning) {
  std::vector<std::shared_ptr<Piece>> claimed;
  uint64_t total = piece->layer.rows.segment->raw_bytes();
  const auto place = std::find(pieces.rbegin(), pieces.rend(), piece);
  for (auto it = place == pieces.rend() ? place : std::next(place); it != pieces.rend(); ++it) {
    Piece& older = **it;
    if (older.unsealed_by != piece->unsealed_by ||
        older.layer.rows.min_epoch != piece->layer.rows.min_epoch)
      continue;
    if (!older.layer.spill || older.is_busy) break;
    uint64_t bytes = 0;
    for (const FileEntryPtr& entry : older.layer.spill->entries()) bytes += entry->usage.raw_bytes;
    if (bytes >= tuning.small_file_bytes || bytes > 3 * total) break;
    total += bytes;
    older.is_busy = true;
    claimed.insert(claimed.begin(), *it);
  }
  return claimed;
}

}  // namespace

void Relabel(Layer& layer, Epoch epoch, FileRegistry& files) {
  layer.rows.min_epoch = layer.rows.max_epoch = epoch;
  if (layer.spill) layer.spill = SpillOfEpoch(layer.spill->entries(), epoch, files);
}

void Flusher::NoteOutcome(const absl::Status& status) {
  core_.drain->is_failing = !status.ok();
  if (status.ok()) return;
  last_failure_ = status;
  ++core_.drain->failures;
}

absl::Status Flusher::Flush(TableId table) {
  while (true) {
    std::shared_ptr<const StoreState> state;
    std::unique_lock lock(core_.mutex);
    const auto is_free = [&] {
      const OpenTable* open = core_.FindTable(table);
      return open == nullptr || !open->flushing_through;
    };
    core_.WaitUntil(lock, is_free);
    lock.unlock();
    uint64_t rollbacks = 0;
    {
      // In the log's turn, so that no commit is merging these layers with newer ones.
      const VersionLog::Turn turn(log_);
      const std::lock_guard claim(core_.mutex);
      if (!is_free()) continue;
      OpenTable* open = core_.FindTable(table);
      if (open == nullptr || core_.state->ViewOf(table)->layers.empty()) return absl::OkStatus();
      TM_RETURN_IF_ERROR(core_.stopped);
      state = core_.state;
      rollbacks = core_.rollbacks;
      open->flushing_through = state->version.number;
    }
    absl::Status status = WriteFlush(table, std::move(state), rollbacks);
    lock.lock();
    if (OpenTable* open = core_.FindTable(table)) open->flushing_through.reset();
    core_.changed.notify_all();
    if (absl::IsCancelled(status) && !core_.closed) continue;  // A rollback came between.
    NoteOutcome(status);
    return absl::IsCancelled(status) ? Core::ClosedError() : status;
  }
}

absl::Status Flusher::WriteFlush(TableId table, std::shared_ptr<const StoreState> state,
                                 uint64_t rollbacks) {
  // Just this table's rows and files stay pinned while the flush runs.
  const std::shared_ptr<const TableView> view = state->ViewOf(table);
  const auto watermarks = state->version.FindTable(table)->watermarks.folded();
  const VersionNumber through = state->version.number;
  const RewriteRules rules{.safe_epoch = state->version.safe_epoch,
                           .watermarks = watermarks.get(),
                           .table_files = view->files.get(),
                           .codec = CodecFor(view->options.compression, *core_.io->storage),
                           .cancelled = &core_.closed};
  state.reset();
  TM_ASSIGN_OR_RETURN(const WrittenFiles written,
                      FlushLayers(core_.io, view->options, view->layers, rules, files_));
  if (!written.entries.empty()) TM_RETURN_IF_ERROR(core_.io->storage->SyncFolder(kSstFolder));

  const VersionLog::Turn turn(log_);
  const TableVersion* current = turn.state().version.FindTable(table);
  if (current == nullptr) return absl::OkStatus();
  if (core_.rollbacks != rollbacks) return absl::CancelledError();
  Delta delta;
  delta.tables.push_back({.table = table,
                          .added = written.WithSequence(current->next_sequence),
                          .flushed_through = through});
  TM_RETURN_IF_ERROR(turn.Write({std::move(delta)}));
  Count(core_.io->stats().compaction.flushes);
  return absl::OkStatus();
}

void Flusher::StartFlush(TableId table) {
  OpenTable* open = core_.FindTable(table);
  if (open == nullptr || std::exchange(open->is_flush_queued, true)) return;
  const size_t bytes = MemoryBytesOf(core_.state->ViewOf(table)->layers);
  core_.background->Post(Lane::kFlush, [this, table,
                                        ticket = std::make_shared<WritePool::Ticket>(
                                            core_.resources.write_pool(), core_.drain, bytes)] {
    const absl::Status status = Flush(table);
    const FailedIn failed =
        status.ok() || core_.closed ? FailedIn() : core_.NoteFailure("a flush", status);
    if (status.ok()) core_.background->NoteSuccess();
    std::unique_lock lock(core_.mutex);
    if (OpenTable* flushed = core_.FindTable(table)) {
      flushed->is_flush_queued = false;
      flushed->flush_failed = failed;
    }
    lock.unlock();
    log_.Wake();  // More rows may have come meanwhile, or the journal may be ready for its cut.
  });
}

void Flusher::StartSpill(TableId table, const std::shared_ptr<Piece>& piece) {
  if (piece->layer.spill || piece->is_busy || std::exchange(piece->is_queued, true)) return;
  auto ticket = std::make_shared<WritePool::Ticket>(core_.resources.write_pool(), core_.drain,
                                                    piece->layer.rows.segment->memory_bytes());
  core_.background->Post(Lane::kFlush, [this, table, queued = std::weak_ptr(piece),
                                        ticket = std::move(ticket)] { Spill(table, queued); });
}

void Flusher::Spill(TableId table, const std::weak_ptr<Piece>& queued) {
  std::unique_lock lock(core_.mutex);
  const std::shared_ptr<Piece> piece = queued.lock();
  if (!piece) return;
  piece->is_queued = false;
  const TableVersion* version = core_.state->version.FindTable(table);
  if (version == nullptr || !core_.FindTable(table)->MaySpill(*piece) || !core_.stopped.ok())
    return;
  piece->is_busy = true;
  const TableOptions options = version->options;
  // The rows will be of a later epoch than any committed watermark, so those apply to them.
  const auto watermarks = version->watermarks.latest();
  const std::vector<std::shared_ptr<Piece>> absorbed =
      ClaimSmallSpills(core_.FindTable(table)->pieces, piece, core_.resources.tuning());
  std::vector<Layer> input;
  input.reserve(absorbed.size() + 1);
  for (const auto& older : absorbed) input.push_back(older->layer);
  input.push_back(piece->layer);
  lock.unlock();

  const RewriteRules rules{.watermarks = watermarks.get(),
                           .codec = CodecFor(options.compression, *core_.io->storage),
                           .as_spill = true,
                           .cancelled = &core_.closed};
  const absl::StatusOr<WrittenFiles> written = FlushLayers(core_.io, options, input, rules, files_);
  const FailedIn failed =
      written.ok() || core_.closed ? FailedIn() : core_.NoteFailure("a spill", written.status());

  lock.lock();
  piece->is_busy = false;
  for (const auto& older : absorbed) older->is_busy = false;
  NoteOutcome(written.status());
  spill_failed_ = failed;
  if (written.ok()) {
    piece->layer.spill =
        SpillOfEpoch(written->WithSequence(0), piece->layer.rows.min_epoch, files_);
    piece->layer.rows.segment.reset();
    if (OpenTable* open = core_.FindTable(table)) {
      for (const auto& older : absorbed) std::erase(open->pieces, older);
      open->ResetViews();
    }
    Count(core_.io->stats().write.spills);
  }
  core_.changed.notify_all();
  lock.unlock();
}

}  // namespace tidemark::internal
