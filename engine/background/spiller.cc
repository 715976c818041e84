#include "engine/background/spiller.h"

#include <ranges>

#include "base/status.h"
#include "engine/background/merge_report.h"
#include "engine/background/spill_files.h"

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
  store_.context.background->Post(Lane::kFlush,
                                  [this, rows, queued] { Spill(rows, *queued->right); });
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

void Spiller::NoteOutcome(std::string_view work, const absl::Status& status) {
  const FailedIn failed = store_.context.NoteOutcome(work, status);
  const MutexLock lock(mutex_);
  failed_ = failed;
}

void Spiller::Spill(const std::shared_ptr<PendingRows>& rows, PendingRows::SpillRight& right) {
  StoreContext& context = store_.context;
  if (context.life.refuses_writes()) return;
  Vnode vnode = 0;
  const absl::Status status = Catching([&] {
    const std::optional<SpillInput> input =
        right.Begin(store_.pending.last_admitted(), context.tuning());
    if (!input) return absl::CancelledError();
    TM_ASSIGN_OR_RETURN(const auto written, WriteSpill(store_, rows->id(), *input));
    right.Finish(written);
    Count(context.io->stats().write.spills);
    vnode = input->vnodes.front();
    return absl::OkStatus();
  });
  if (absl::IsCancelled(status)) return;
  NoteOutcome("a spill", status);
  context.drain->NoteOutcome(status);
  if (status.ok()) Tidy(rows, vnode);
}

// If memory lacks for it, the next spill or seal tries again.
void Spiller::Tidy(const std::shared_ptr<PendingRows>& rows, Vnode vnode) noexcept {
  Attempt([&] {
    store_.context.background->Post(Lane::kFlush, [this, rows, vnode] {
      if (store_.context.life.refuses_writes() || is_paused()) return;
      Attempt([&] {
        const PendingRows::Backlog backlog =
            rows->BacklogOver(vnode, store_.pending.last_admitted());
        for (const PendingRows::Spillable& parcel : backlog.to_spill) Start(rows, parcel);
        for (const auto& stack : backlog.stacks) StartMerge(rows, stack);
      });
    });
  });
}

// By the rules of a table's files, with a tier for each spill.
void Spiller::StartMerge(const std::shared_ptr<PendingRows>& rows,
                         std::span<const PendingRows::Spilled> stack) {
  const std::shared_ptr<const StoreState> state = store_.log.Current();
  const TableVersion* committed = state->version.FindTable(rows->id());
  if (stack.size() < 2 || committed == nullptr) return;
  FileList files;
  std::vector<SequenceRange> busy;
  for (size_t i = stack.size(); i-- > 0;) {
    for (const FileEntryPtr& entry : stack[i].layer.spill->entries()) {
      auto numbered = std::make_shared<FileEntry>(*entry);
      numbered->sequence = i;
      files.push_back(std::move(numbered));
    }
    if (!stack[i].is_merging) continue;
    if (busy.empty() || busy.back().first != i + 1) busy.push_back({i, i});
    busy.back().first = i;
  }
  TableVersion table(committed->id, {committed->name, committed->options});
  table.files = std::make_shared<const FileList>(std::move(files));
  const bool is_of_one_epoch =
      stack.front().layer.rows.min_epoch == stack.back().layer.rows.max_epoch;
  const Epoch safe_epoch = is_of_one_epoch ? kMaxEpoch : 0;
  const RunIndex runs(*table.files);
  const std::vector<Waste> wastes = Weigh(*table.files, HorizonOf(table, safe_epoch));
  DepthCost& depth_cost = *state->ViewOf(table.id)->depth_cost;
  const std::optional<MergePick> pick =
      PickMerge({.table = table,
                 .runs = runs,
                 .wastes = wastes,
                 .safe_epoch = safe_epoch,
                 .busy = busy,
                 .tuning = store_.context.tuning(),
                 .activity = Activity::kBusy,
                 .read_credit = depth_cost.bytes(),
                 .lies_over_more = true,
                 .has_too_many_files = store_.context.io->budget.has_too_many_files()});
  if (!pick) return;
  const auto [first, last] = pick->sequences;
  const auto right =
      std::make_shared<PendingRows::MergeRight>(rows, stack.subspan(first, last - first + 1));
  if (!right->is_held()) return;
  if (pick->reason == MergeReason::kReadDepth) depth_cost.Clear();
  const Vnode vnode = pick->inputs.front()->vnodes.front();
  store_.context.background->Post(
      Lane::kCompaction, [this, rows, right, vnode, report = MergeReport(table.name, *pick)] {
        const absl::Status status = Catching([&] {
          const std::optional<SpillInput> input = right->Begin();
          if (!input || store_.context.life.refuses_writes()) return absl::CancelledError();
          TM_ASSIGN_OR_RETURN(const auto written,
                              WriteSpill(store_, rows->id(), *input, Lane::kCompaction,
                                         [&] { return !right->is_held(); }));
          for (const FileEntryPtr& entry : written->entries())
            Count(store_.context.io->stats().compaction.bytes_written, entry->usage.bytes);
          return right->Finish(written) ? absl::OkStatus() : absl::CancelledError();
        });
        if (absl::IsCancelled(status)) return;
        NoteOutcome("a merge of spills", status);
        if (!status.ok()) return;
        Tidy(rows, vnode);
        report.Count(store_.context);
        report.Log(store_.context);
      });
}

}  // namespace tidemark::internal
