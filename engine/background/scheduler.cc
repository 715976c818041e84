#include "engine/background/scheduler.h"

#include <algorithm>

namespace tidemark::internal {

void Scheduler::Notice(const StoreState& before, const Delta& delta,
                       const StoreState& after) noexcept {
  checkpointer.Notice(delta, after);
  const bool wants_flush = std::ranges::any_of(delta.tables, [&](const TableDelta& table) {
    return MemoryBytesOf(after.ViewOf(table.table)->layers) >= store_.context.tuning().flush_bytes;
  });
  if (compactor.Notice(before, delta, after) || wants_flush || checkpointer.is_due() ||
      store_.log.journal()->WantedCut())
    planning_.Request();
}

void Scheduler::Resume() {
  compactor.MarkAllDue();
  planning_.Request();
  collecting_.Request();
}

void Scheduler::Plan() {
  StoreContext& context = store_.context;
  if (context.life.refuses_writes()) return;
  const absl::Status thrown = Catching([&] {
    const bool is_due = StartFlushes(store_.log.journal()->WantedCut()) || checkpointer.is_due();
    for (const TableId table : compactor.Plan()) flusher.Start(table, 0, /*is_urgent=*/false);
    if (is_due && !context.background->IsPaused(checkpoint_failed_))
      checkpoint_failed_ = context.NoteOutcome("writing a manifest", checkpointer.Write());
    return absl::OkStatus();
  });
  if (!thrown.ok()) context.NoteOutcome("planning", thrown);
}

bool Scheduler::StartFlushes(std::optional<RecordNumber> cut) {
  const std::shared_ptr<const StoreState> state = store_.log.Current();
  bool can_cut = cut.has_value();
  for (size_t i = 0; i < state->views.size(); ++i) {
    const std::vector<Layer>& layers = state->views[i]->layers;
    const bool is_in_the_way = cut && !layers.empty() && layers.front().first_record < *cut;
    can_cut = can_cut && !is_in_the_way;
    if (const size_t bytes = MemoryBytesOf(layers);
        is_in_the_way || bytes >= store_.context.tuning().flush_bytes)
      flusher.Start(state->version.tables[i]->id, bytes, /*is_urgent=*/false);
  }
  return can_cut;
}

void Scheduler::Collect() {
  const absl::Status status = Catching([&] { return collector.Collect(); });
  if (!status.ok() && store_.context.life.stopped().ok())
    store_.context.NoteOutcome("deleting files", status);
}

}  // namespace tidemark::internal
