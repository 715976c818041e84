#include "engine/compactor.h"

#include <algorithm>

#include "base/status.h"
#include "compaction/replace.h"
#include "compaction/runner.h"
#include "compaction/slices.h"

namespace tidemark::internal {

std::vector<SequenceRange> Compactor::BusyIn(TableId table) const {
  std::vector<SequenceRange> busy;
  for (const auto& job : jobs_) {
    if (job->table == table) busy.push_back(job->sequences);
  }
  return busy;
}

std::vector<SequenceRange> Compactor::FailingIn(TableId table) {
  std::erase_if(failures_,
                [&](const Failure& failure) { return !core_.background->IsPaused(failure.round); });
  std::vector<SequenceRange> failing;
  for (const Failure& failure : failures_) {
    if (failure.table == table) failing.push_back(failure.sequences);
  }
  const FileSet& files = *core_.state->ViewOf(table)->files;
  for (FileIndex i = 0; i < files.entries().size(); ++i) {
    if (files.reader(i)->is_damaged())
      failing.push_back({files.entry(i).sequence, files.entry(i).sequence});
  }
  return failing;
}

bool Compactor::IsInBurst(TableId table) {
  constexpr Duration kLull = std::chrono::seconds(1);
  OpenTable& open = *core_.FindTable(table);
  if (!open.last_large_commit ||
      core_.resources.clock().Steady() >= *open.last_large_commit + kLull ||
      core_.state->ViewOf(table)->files->runs().depth() <= core_.resources.tuning().max_depth)
    return false;
  if (open.awaits_lull) return true;
  core_.background->PostAfter(kLull, Lane::kFlush, [this, table] {
    std::unique_lock lock(core_.mutex);
    if (OpenTable* later = core_.FindTable(table)) {
      later->awaits_lull = false;
      later->needs_picking = true;
    }
    lock.unlock();
    log_.Wake();
  });
  return open.awaits_lull = true;
}

bool Compactor::EndBursts() {
  std::unique_lock lock(core_.mutex);
  bool has_ended_one = false;
  for (auto& [id, table] : core_.tables) {
    if (std::exchange(table.last_large_commit, std::nullopt) && table.awaits_lull)
      table.needs_picking = has_ended_one = true;
  }
  lock.unlock();
  if (has_ended_one) log_.Wake();
  return has_ended_one;
}

void Compactor::Plan(TableId table) {
  if (const absl::Status status = DropDeadFiles(table); !status.ok()) {
    core_.NoteFailure("dropping dead files", status);
    return;
  }
  while (true) {
    std::unique_lock lock(core_.mutex);
    const std::shared_ptr<const StoreState> state = core_.state;
    const TableVersion* version = state->version.FindTable(table);
    if (version == nullptr || IsHeld(table) || !core_.CheckWritable().ok()) return;
    const std::vector<SequenceRange> busy = BusyIn(table);
    const std::vector<SequenceRange> failing = FailingIn(table);
    const uint64_t rollbacks = core_.rollbacks;
    const bool is_in_burst = IsInBurst(table);
    lock.unlock();
    DepthCost& depth_cost = *state->ViewOf(table)->depth_cost;
    // Whatever happens meanwhile adds newer files, or changes busy ones, or calls for a new plan.
    const std::optional<MergePick> pick =
        PickMerge({*version, state->ViewOf(table)->files->runs(), state->version.safe_epoch, busy,
                   core_.resources.tuning(), depth_cost.bytes(), is_in_burst, failing});
    lock.lock();
    const TableVersion* current = core_.state->version.FindTable(table);
    if (!pick || current == nullptr || IsHeld(table)) return;
    const bool is_intact = std::ranges::all_of(pick->inputs, [&](const FileEntryPtr& input) {
      return current->files == version->files ||
             std::ranges::find(*current->files, input) != current->files->end();
    });
    const auto is_taken = [&](const SequenceRange& range) {
      return range.Overlaps(pick->sequences);
    };
    if (!is_intact || std::ranges::any_of(BusyIn(table), is_taken)) continue;
    if (pick->reason == MergeReason::kDepth) depth_cost.Clear();
    Start(*version, *pick, rollbacks);
  }
}

absl::Status Compactor::DropDeadFiles(TableId table) {
  const auto pick = [&](const StoreState& state) -> FileList {
    const TableVersion* version = state.version.FindTable(table);
    if (version == nullptr) return {};
    std::unique_lock lock(core_.mutex);
    const std::vector<SequenceRange> busy = BusyIn(table);
    lock.unlock();
    return PickDeadFiles({*version, state.ViewOf(table)->files->runs(), state.version.safe_epoch,
                          busy, core_.resources.tuning()});
  };
  // Mostly there are none, and then no commit has to wait for the look.
  if (pick(*core_.CurrentState()).empty()) return absl::OkStatus();

  const VersionLog::Turn turn(log_);
  const FileList dead = pick(turn.state());
  if (dead.empty()) return absl::OkStatus();
  TableDelta change{.table = table};
  RemoveEntries(*turn.state().version.FindTable(table), dead, change);
  // Deleting the files will sync the record, if no commit has done so by then.
  TM_RETURN_IF_ERROR(turn.Write({.delta = {.tables = {std::move(change)}}, .sync = false}));
  CompactionStats& stats = core_.io->stats().compaction;
  Count(stats.files_dropped, dead.size());
  for (const FileEntryPtr& entry : dead) Count(stats.bytes_dropped, entry->usage.bytes);
  return absl::OkStatus();
}

std::shared_ptr<Compactor::Job> Compactor::Start(const TableVersion& table, const MergePick& pick,
                                                 uint64_t rollbacks) {
  const auto job = std::make_shared<Job>();
  job->table = table.id;
  job->sequences = pick.sequences;
  job->rollbacks = rollbacks;
  job->is_requested = pick.reason == MergeReason::kRequested;
  std::map<Vnode, uint64_t> bytes;
  for (const FileEntryPtr& entry : pick.inputs) {
    job->files.insert(entry->file->id);
    job->raw_bytes += entry->usage.raw_bytes;
    auto usage = entry->file->vnodes.begin();
    for (const Vnode vnode : entry->vnodes) {
      while (usage != entry->file->vnodes.end() && usage->vnode < vnode) ++usage;
      bytes[vnode] +=
          usage != entry->file->vnodes.end() && usage->vnode == vnode ? usage->raw_bytes : 0;
    }
  }
  const Tuning& tuning = core_.resources.tuning();
  job->is_large_and_oldest = job->raw_bytes >= tuning.zstd_merge_bytes &&
                             pick.sequences.Contains(table.files->back()->sequence);
  for (VnodeSet& slice :
       CutSlices(bytes, core_.resources.executor().Width(Lane::kCompaction), tuning)) {
    job->slices.push_back(std::move(slice));
    core_.background->Post(Lane::kCompaction, [this] { RunNextSlice(); });
  }
  jobs_.push_back(job);
  ++core_.FindTable(table.id)->merges;
  return job;
}

// There is a task for each slice, but it takes that of the smallest job: those keep the depth down
// while a large merge runs.
void Compactor::RunNextSlice() {
  std::unique_lock lock(core_.mutex);
  std::shared_ptr<Job> job;
  for (const auto& other : jobs_) {
    if (!other->slices.empty() && (!job || other->raw_bytes < job->raw_bytes)) job = other;
  }
  if (!job) return;
  VnodeSet vnodes = std::move(job->slices.front());
  job->slices.pop_front();
  ++job->running;
  lock.unlock();
  const absl::StatusOr<bool> is_done = Catching([&] { return RunSlice(*job, vnodes); });
  const bool has_failed =
      !is_done.ok() && !absl::IsCancelled(is_done.status()) && !job->is_requested;
  const FailedIn failed = has_failed ? core_.NoteFailure("a merge", is_done.status()) : FailedIn();
  if (is_done.ok()) core_.background->NoteSuccess();

  lock.lock();
  if (failed) failures_.push_back({job->table, job->sequences, failed});
  job->status.Update(is_done.status());
  if (!job->status.ok()) {
    job->slices.clear();
  } else if (!*is_done) {
    job->slices.push_front(std::move(vnodes));
    core_.background->Post(Lane::kCompaction, [this] { RunNextSlice(); });
  }
  if (--job->running > 0 || !job->slices.empty()) return;
  job->has_ended = true;
  std::erase(jobs_, job);
  if (job->status.ok()) Count(core_.io->stats().compaction.merges);
  if (OpenTable* open = core_.FindTable(job->table)) {
    --open->merges;
    open->has_failed_merge = !job->status.ok() && !absl::IsCancelled(job->status);
    open->needs_picking = true;
  }
  core_.changed.notify_all();
  lock.unlock();
  log_.Wake();
}

absl::StatusOr<bool> Compactor::RunSlice(const Job& job, const VnodeSet& vnodes) {
  std::unique_lock lock(core_.mutex);
  TM_RETURN_IF_ERROR(core_.stopped);
  const TableVersion* table = core_.state->version.FindTable(job.table);
  if (table == nullptr || core_.rollbacks != job.rollbacks) return absl::CancelledError();
  const TableOptions options = table->options;
  const auto watermarks = table->watermarks.folded();
  const auto table_files = core_.state->ViewOf(job.table)->files;
  RewriteRules rules{
      .safe_epoch = core_.state->version.safe_epoch,
      .watermarks = watermarks.get(),
      .table_files = table_files.get(),
      .first_sequence = job.sequences.first,
      .codec = CodecFor(options.compression, *core_.io->storage, job.is_large_and_oldest),
      .cancelled = &core_.closed};
  lock.unlock();
  if (vnodes.size() == 1) rules.stop_after_bytes = core_.resources.tuning().slice_bytes;

  Cutout cutout{job.files, job.sequences, vnodes};
  FileList inputs;
  std::ranges::copy_if(table_files->entries(), std::back_inserter(inputs),
                       [&](const FileEntryPtr& entry) { return cutout.Takes(*entry); });
  const TableView view{core_.io, options,
                       std::make_shared<const FileSet>(std::move(inputs), [&](const auto& info) {
                         return files_.ReaderOf(info);
                       })};
  TM_RETURN_IF_ERROR(log_.PrepareToCreate());
  TM_ASSIGN_OR_RETURN(const Rewritten output, Rewrite(view, vnodes, rules, *core_.io, files_));
  if (!output.files.entries.empty()) TM_RETURN_IF_ERROR(core_.io->storage->SyncFolder(kSstFolder));

  const VersionLog::Turn turn(log_);
  table = turn.state().version.FindTable(job.table);
  if (table == nullptr || core_.rollbacks != job.rollbacks) return absl::CancelledError();
  TableDelta change{.table = job.table, .added = output.files.WithSequence(job.sequences.last)};
  cutout.below_key = output.stopped_at;
  TakeOut(*table, cutout, change);
  TM_RETURN_IF_ERROR(turn.Write({.delta = {.tables = {std::move(change)}}, .sync = false}));
  for (const auto& reader : output.files.readers)
    Count(core_.io->stats().compaction.bytes_written, reader->info().bytes);
  return !output.stopped_at;
}

absl::Status Compactor::CompactAll(TableId table) {
  std::unique_lock lock(core_.mutex);
  absl::Status status;
  do {  // Again if a rollback came between.
    const auto hold = awaited_.insert(table);
    core_.WaitUntil(lock, [&] {
      return std::ranges::count(jobs_, table, &Job::table) == 0 || core_.refuses_writes;
    });
    // Files that come from now on are merged as usual, or writers would stall until the end.
    awaited_.erase(hold);
    const TableVersion* version = core_.state->version.FindTable(table);
    TM_RETURN_IF_ERROR(core_.CheckWritable());
    const std::optional<MergePick> pick =
        version != nullptr ? PickEverything(*version) : std::nullopt;
    if (!pick) return absl::OkStatus();
    const std::shared_ptr<const Job> job = Start(*version, *pick, core_.rollbacks);
    core_.WaitUntil(lock, [&] { return job->has_ended || core_.refuses_writes; });
    status = job->has_ended ? job->status : core_.CheckWritable();
  } while (absl::IsCancelled(status));
  return status;
}

}  // namespace tidemark::internal
