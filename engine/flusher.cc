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
std::vector<std::shared_ptr<Piece>> SmallSpillsBefore(
    const std::vector<std::shared_ptr<Piece>>& pieces, const std::shared_ptr<Piece>& piece,
    const Tuning& tuning) {
  std::vector<std::shared_ptr<Piece>> claimed;
  uint64_t total = piece->layer.rows.segment->raw_bytes();
  const auto place = std::find(pieces.rbegin(), pieces.rend(), piece);
  for (auto it = place == pieces.rend() ? place : std::next(place); it != pieces.rend(); ++it) {
    const Piece& older = **it;
    if (older.unsealed_by != piece->unsealed_by ||
        older.layer.rows.min_epoch != piece->layer.rows.min_epoch)
      continue;
    if (!older.layer.spill || older.is_busy) break;
    uint64_t bytes = 0;
    for (const FileEntryPtr& entry : older.layer.spill->entries()) bytes += entry->usage.raw_bytes;
    if (bytes >= tuning.small_file_bytes || bytes > 3 * total) break;
    total += bytes;
    claimed.insert(claimed.begin(), *it);
  }
  return claimed;
}

}  // namespace

Layer Relabelled(Layer layer, Epoch epoch, FileRegistry& files) {
  layer.rows.min_epoch = layer.rows.max_epoch = epoch;
  if (layer.spill) layer.spill = SpillOfEpoch(layer.spill->entries(), epoch, files);
  return layer;
}

void Flusher::NoteOutcome(const absl::Status& status) {
  core_.drain->is_failing = !status.ok();
  if (status.ok()) return;
  last_failure_ = status;
  ++core_.drain->failures;
}

absl::Status Flusher::Flush(std::vector<TableId> tables, bool is_background) {
  while (!tables.empty()) {
    TM_ASSIGN_OR_RETURN(const Claims claims, ClaimSome(tables));
    if (claims.tables.empty()) continue;
    const absl::Status status = Catching([&] { return WriteFlush(claims, is_background); });
    const bool was_rolled_back = absl::IsCancelled(status) && !core_.closed;
    const std::lock_guard lock(core_.mutex);
    for (const Claim& claim : claims.tables) {
      if (OpenTable* open = core_.FindTable(claim.table)) open->flushing_through.reset();
    }
    core_.changed.notify_all();
    if (was_rolled_back) {
      for (const Claim& claim : claims.tables) tables.push_back(claim.table);
      continue;
    }
    NoteOutcome(status);
    TM_RETURN_IF_ERROR(absl::IsCancelled(status) ? Core::ClosedError() : status);
  }
  return absl::OkStatus();
}

absl::StatusOr<Flusher::Claims> Flusher::ClaimSome(std::vector<TableId>& tables) {
  const auto is_free = [&](TableId table) {
    const OpenTable* open = core_.FindTable(table);
    return open == nullptr || !open->flushing_through;
  };
  std::unique_lock waiting(core_.mutex);
  core_.WaitUntil(waiting, [&] { return std::ranges::any_of(tables, is_free); });
  waiting.unlock();

  // In the log's turn, so that no commit is merging these layers with newer ones.
  const VersionLog::Turn turn(log_);
  const std::lock_guard lock(core_.mutex);
  const Version& version = core_.state->version;
  Claims claims{{}, version.number, version.safe_epoch, core_.rollbacks};
  for (const TableId table : std::exchange(tables, {})) {
    if (!is_free(table)) {
      tables.push_back(table);
    } else if (OpenTable* open = core_.FindTable(table);
               open != nullptr && !core_.state->ViewOf(table)->layers.empty()) {
      TM_RETURN_IF_ERROR(core_.stopped);
      claims.tables.push_back(
          {table, core_.state->ViewOf(table), version.FindTable(table)->watermarks.folded()});
    }
  }
  for (const Claim& claim : claims.tables)
    core_.FindTable(claim.table)->flushing_through = version.number;
  return claims;
}

absl::Status Flusher::WriteFlush(const Claims& claims, bool is_background) {
  TM_RETURN_IF_ERROR(log_.PrepareToCreate());
  std::vector<absl::StatusOr<WrittenFiles>> written(claims.tables.size());
  core_.resources.executor().ForEach(Lane::kFlush, written.size(), [&](size_t i) {
    const auto& [table, view, watermarks] = claims.tables[i];
    const RewriteRules rules{.safe_epoch = claims.safe_epoch,
                             .watermarks = watermarks.get(),
                             .table_files = view->files.get(),
                             .codec = CodecFor(view->options.compression, *core_.io->storage),
                             .is_background = is_background,
                             .cancelled = &core_.closed};
    written[i] = FlushLayers(core_.io, view->options, view->layers, rules, files_);
  });
  for (const auto& files : written) TM_RETURN_IF_ERROR(files.status());
  if (std::ranges::any_of(written, [](const auto& files) { return !files->entries.empty(); }))
    TM_RETURN_IF_ERROR(core_.io->storage->SyncFolder(kSstFolder));

  const VersionLog::Turn turn(log_);
  if (core_.rollbacks != claims.rollbacks) return absl::CancelledError();
  Delta delta;
  for (size_t i = 0; i < written.size(); ++i) {
    const TableVersion* current = turn.state().version.FindTable(claims.tables[i].table);
    if (current == nullptr) continue;
    delta.tables.push_back({.table = current->id,
                            .added = written[i]->WithSequence(current->next_sequence),
                            .flushed_through = claims.through});
  }
  const size_t flushes = delta.tables.size();
  if (flushes > 0) TM_RETURN_IF_ERROR(turn.Write({std::move(delta)}));
  Count(core_.io->stats().compaction.flushes, flushes);
  return absl::OkStatus();
}

void Flusher::StartFlush(TableId table) {
  OpenTable* open = core_.FindTable(table);
  if (open == nullptr || open->is_flush_queued) return;
  const size_t bytes = MemoryBytesOf(core_.state->ViewOf(table)->layers);
  const auto request = std::make_shared<Request>(Request{
      table, bytes,
      std::make_unique<WritePool::Ticket>(core_.resources.write_pool(), core_.drain, bytes)});
  requests_.push_back(request);
  core_.background->Post(Lane::kFlush, [this, request] { FlushRequested(*request); });
  open->is_flush_queued = true;
}

// Takes along as many other requests as make a flush of the usual size.
void Flusher::FlushRequested(Request& own) {
  std::vector<std::unique_ptr<WritePool::Ticket>> tickets;
  std::vector<TableId> tables;
  size_t bytes = 0;
  const auto take = [&](Request& request) {
    tickets.push_back(std::move(request.ticket));
    tables.push_back(request.table);
    bytes += request.bytes;
  };
  std::unique_lock lock(core_.mutex);
  if (!own.ticket) return;
  take(own);
  for (; !requests_.empty(); requests_.pop_front()) {
    const std::shared_ptr<Request> other = requests_.front().lock();
    if (!other || !other->ticket) continue;
    if (bytes + other->bytes > core_.resources.tuning().flush_bytes) break;
    take(*other);
  }
  lock.unlock();

  const absl::Status status = Catching([&] { return Flush(tables, /*is_background=*/true); });
  const FailedIn failed =
      status.ok() || core_.closed ? FailedIn() : core_.NoteFailure("a flush", status);
  if (status.ok()) core_.background->NoteSuccess();
  lock.lock();
  for (const TableId table : tables) {
    if (OpenTable* flushed = core_.FindTable(table)) {
      flushed->is_flush_queued = false;
      flushed->flush_failed = failed;
    }
  }
  lock.unlock();
  log_.Wake();  // More rows may have come meanwhile, or the journal may be ready for its cut.
}

void Flusher::StartSpill(TableId table, const std::shared_ptr<Piece>& piece) {
  if (piece->layer.spill || piece->is_busy || piece->is_queued) return;
  auto ticket = std::make_shared<WritePool::Ticket>(core_.resources.write_pool(), core_.drain,
                                                    piece->layer.rows.segment->memory_bytes());
  core_.background->Post(Lane::kFlush, [this, table, queued = std::weak_ptr(piece),
                                        ticket = std::move(ticket)] { Spill(table, queued); });
  piece->is_queued = true;
}

void Flusher::Spill(TableId table, const std::weak_ptr<Piece>& queued) {
  std::unique_lock lock(core_.mutex);
  const std::shared_ptr<Piece> piece = queued.lock();
  if (!piece) return;
  piece->is_queued = false;
  const TableVersion* version = core_.state->version.FindTable(table);
  if (version == nullptr || !core_.FindTable(table)->MaySpill(*piece) || !core_.stopped.ok())
    return;
  const TableOptions options = version->options;
  // The rows will be of a later epoch than any committed watermark, so those apply to them.
  const auto watermarks = version->watermarks.latest();
  const std::vector<std::shared_ptr<Piece>> absorbed =
      SmallSpillsBefore(core_.FindTable(table)->pieces, piece, core_.resources.tuning());
  std::vector<Layer> input;
  input.reserve(absorbed.size() + 1);
  for (const auto& older : absorbed) input.push_back(older->layer);
  input.push_back(piece->layer);
  piece->is_busy = true;
  for (const auto& older : absorbed) older->is_busy = true;
  lock.unlock();

  const RewriteRules rules{.watermarks = watermarks.get(),
                           .codec = CodecFor(options.compression, *core_.io->storage),
                           .as_spill = true,
                           .cancelled = &core_.closed};
  const absl::StatusOr<WrittenFiles> written = Catching([&]() -> absl::StatusOr<WrittenFiles> {
    TM_RETURN_IF_ERROR(log_.PrepareToCreate());
    return FlushLayers(core_.io, options, input, rules, files_);
  });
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
