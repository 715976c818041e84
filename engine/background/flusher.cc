#include "engine/background/flusher.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "compaction/flush.h"
#include "compaction/watch.h"

namespace tidemark::internal {

bool Flusher::MayStart(TableId table, bool is_urgent) const {
  const auto failed = failed_.find(table);
  return !requested_.contains(table) && (is_urgent || failed == failed_.end() ||
                                         !store_.context.background->IsPaused(failed->second));
}

void Flusher::Start(TableId table, size_t bytes, bool is_urgent) {
  const MutexLock lock(mutex_);
  if (!MayStart(table, is_urgent)) return;
  const auto request =
      std::make_shared<Request>(Request{table, bytes, store_.context.NewTicket(bytes)});
  requests_.push_back(request);
  std::set<TableId> noted{table};
  store_.context.background->Post(Lane::kFlush, [this, request] { FlushRequested(*request); });
  requested_.merge(noted);
}

void Flusher::ListDrainable(bool is_urgent, std::vector<Drainable>& out) {
  const std::shared_ptr<const StoreState> state = store_.log.Current();
  const MutexLock lock(mutex_);
  for (size_t i = 0; i < state->views.size(); ++i) {
    const TableId table = state->version.tables[i]->id;
    const size_t bytes = MemoryBytesOf(state->views[i]->layers);
    if (bytes > 0 && MayStart(table, is_urgent) && !store_.flush_rights.IsHeld(table))
      out.push_back({bytes, [=, this] { Start(table, bytes, is_urgent); }});
  }
}

// Takes along as many other requests as make a flush of the usual size.
void Flusher::FlushRequested(Request& own) {
  std::vector<std::shared_ptr<WritePool::Ticket>> tickets;
  std::vector<TableId> tables;
  size_t bytes = 0;
  const auto take = [&](Request& request) {
    tickets.push_back(std::move(request.ticket));
    tables.push_back(request.table);
    bytes += request.bytes;
  };
  {
    const MutexLock lock(mutex_);
    if (!own.ticket) return;
    take(own);
    for (; !requests_.empty(); requests_.pop_front()) {
      const std::shared_ptr<Request> other = requests_.front().lock();
      if (!other || !other->ticket) continue;
      if (bytes + other->bytes > store_.context.tuning().flush_bytes) break;
      take(*other);
    }
  }
  const FailedIn failed = store_.context.NoteOutcome(
      "a flush", Catching([&] { return Flush(tables, /*is_background=*/true); }));
  const MutexLock lock(mutex_);
  for (const TableId table : tables) {
    requested_.erase(table);
    failed_.erase(table);
    if (failed) failed_.emplace(table, failed);
  }
  planning_.Request();  // More rows may have come, or the journal may be ready for its cut.
}

absl::Status Flusher::Flush(std::vector<TableId> tables, bool is_background) {
  while (!tables.empty()) {
    FlushRights::Held rights(store_.flush_rights);
    rights.TakeSome(tables);
    const Job job = Prepare(rights);
    if (job.tables.empty()) continue;
    const absl::Status status = Catching([&] { return Write(job, is_background); });
    if (absl::IsCancelled(status)) {
      TM_RETURN_IF_ERROR(store_.context.life.CheckOpen());
      for (const Input& input : job.tables) tables.push_back(input.table);  // It was a rollback.
      continue;
    }
    store_.context.drain->NoteOutcome(status);
    TM_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

Flusher::Job Flusher::Prepare(FlushRights::Held& rights) {
  // So that no commit is fusing these layers with newer ones.
  const VersionLog::Turn turn(store_.log);
  const StoreState& state = turn.state();
  rights.FixThrough(state.version.number);
  Job job{{}, state.version.number, state.version.safe_epoch, state.rollbacks};
  for (const TableId id : rights.tables()) {
    const TableVersion* table = state.version.FindTable(id);
    if (table != nullptr && !state.ViewOf(id)->layers.empty())
      job.tables.push_back({id, state.ViewOf(id), table->watermarks.folded()});
  }
  return job;
}

absl::Status Flusher::Write(const Job& job, bool is_background) {
  const std::shared_ptr<IoContext>& io = store_.context.io;
  TM_RETURN_IF_ERROR(store_.log.PrepareToCreate());
  const uint64_t store_bytes = store_.files.HeldBytes();
  std::vector<absl::StatusOr<WrittenFiles>> written(job.tables.size());
  io->executor->ForEach(Lane::kFlush, written.size(), [&](size_t i) {
    const auto& [table, view, watermarks] = job.tables[i];
    const Watch watch(*view, {}, store_bytes);
    const RewriteRules rules{.safe_epoch = job.safe_epoch,
                             .watermarks = watermarks.get(),
                             .table_files = view->files.get(),
                             .codec = CodecFor(view->options.compression, *io->storage),
                             .is_background = is_background,
                             .is_cancelled = [&] { return store_.context.life.closed(); },
                             .parts_history = true,
                             .sampling = watch.sampling()};
    written[i] = FlushLayers(io, view->options, view->layers, rules, store_.files);
  });
  for (const auto& files : written) TM_RETURN_IF_ERROR(files.status());
  if (std::ranges::any_of(written, [](const auto& files) { return !files->entries.empty(); }))
    TM_RETURN_IF_ERROR(io->storage->SyncFolder(kSstFolder));

  const VersionLog::Turn turn(store_.log);
  if (turn.state().rollbacks != job.rollbacks) return absl::CancelledError();
  Delta delta;
  for (size_t i = 0; i < written.size(); ++i) {
    const TableVersion* current = turn.state().version.FindTable(job.tables[i].table);
    if (current == nullptr) continue;
    TM_CHECK(current->flushed_through <= job.through);
    delta.tables.push_back({.table = current->id,
                            .added = written[i]->WithSequencesFrom(current->next_sequence),
                            .flushed_through = job.through});
  }
  const size_t flushes = delta.tables.size();
  if (flushes > 0) TM_RETURN_IF_ERROR(turn.Write({std::move(delta)}));
  Count(io->stats().compaction.flushes, flushes);
  return absl::OkStatus();
}

}  // namespace tidemark::internal
