#include "engine/background/spiller.h"

#include "base/status.h"
#include "compaction/flush.h"

namespace tidemark::internal {

void Spiller::Start(const std::shared_ptr<PendingRows>& rows,
                    const PendingRows::Spillable& parcel) {
  // The ticket goes last: whoever it wakes finds the parcel at rest.
  struct Queued {
    std::shared_ptr<WritePool::Ticket> ticket;
    std::optional<PendingRows::SpillRight> right = {};
  };
  const auto queued = std::make_shared<Queued>();
  if (!queued->right.emplace(rows, parcel.parcel).is_held()) return;
  queued->ticket = store_.context.NewTicket(parcel.bytes);
  store_.context.background->Post(
      Lane::kFlush, [this, table = rows->id(), queued] { Spill(table, *queued->right); });
}

bool Spiller::is_paused() const {
  const MutexLock lock(mutex_);
  return store_.context.background->IsPaused(failed_);
}

void Spiller::ListDrainable(std::vector<Drainable>& out) {
  for (const std::shared_ptr<PendingRows>& rows : store_.pending.List()) {
    for (const PendingRows::Spillable& parcel : rows->ListSpillable())
      out.push_back({parcel.bytes, [this, rows, parcel] { Start(rows, parcel); }});
  }
}

void Spiller::Spill(TableId table, PendingRows::SpillRight& right) {
  StoreContext& context = store_.context;
  if (context.life.refuses_writes()) return;
  const absl::Status status = Catching([&] {
    const std::vector<Layer> input = right.Begin(context.tuning());
    std::shared_ptr<const StoreState> state = store_.log.Current();
    const TableVersion* version = state->version.FindTable(table);
    if (input.empty() || version == nullptr) return absl::CancelledError();
    const TableOptions options = version->options;
    // The rows will be of a later epoch than any committed watermark, so those apply to them.
    const auto watermarks = version->watermarks.latest();
    state.reset();
    const RewriteRules rules{.watermarks = watermarks.get(),
                             .codec = CodecFor(options.compression, *context.io->storage),
                             .as_spill = true,
                             .cancelled = &context.life.closed()};
    TM_RETURN_IF_ERROR(store_.log.PrepareToCreate());
    TM_ASSIGN_OR_RETURN(const WrittenFiles written,
                        FlushLayers(context.io, options, input, rules, store_.files));
    right.Finish(FileSet(written.WithSequence(0),
                         [&](const auto& info) { return store_.files.ReaderOf(info); }));
    Count(context.io->stats().write.spills);
    return absl::OkStatus();
  });
  if (absl::IsCancelled(status)) return;
  const FailedIn failed = context.NoteOutcome("a spill", status);
  context.drain->NoteOutcome(status);
  const MutexLock lock(mutex_);
  failed_ = failed;
}

}  // namespace tidemark::internal
