#include "engine/scheduler.h"

#include <utility>
#include <vector>

namespace tidemark::internal {

void Scheduler::Plan() {
  const absl::Status thrown = Catching([&] {
    StartDueWork();
    return absl::OkStatus();
  });
  if (!thrown.ok()) core_.NoteFailure("planning", thrown);
}

void Scheduler::StartDueWork() {
  std::vector<TableId> tables;
  std::unique_lock lock(core_.mutex);
  if (!core_.CheckWritable().ok()) return;
  auto view = core_.state->views.begin();
  for (auto& [id, table] : core_.tables) {
    const bool readers_ask = (*view++)->depth_cost->TakeDue();
    if (std::exchange(table.needs_picking, false) || readers_ask) tables.push_back(id);
  }
  lock.unlock();
  for (const TableId table : tables) compactor_.Plan(table);
  lock.lock();
  core_.changed.notify_all();  // A writer may be waiting to learn whether a merge will come.
  lock.unlock();

  const std::optional<RecordNumber> cut = log_.WantedCut();
  const bool is_due = StartFlushes(cut) || log_.WantsManifest();
  if (!is_due || core_.background->IsPaused(checkpoint_failed_)) return;
  if (const absl::Status status = log_.Checkpoint(); !status.ok()) {
    checkpoint_failed_ = core_.NoteFailure("writing a manifest", status);
  }
}

bool Scheduler::StartFlushes(std::optional<RecordNumber> cut) {
  const std::lock_guard lock(core_.mutex);
  bool can_cut = cut.has_value();
  auto view = core_.state->views.begin();
  for (const auto& [id, table] : core_.tables) {
    const std::vector<Layer>& layers = (*view++)->layers;
    const bool is_in_the_way = cut && !layers.empty() && layers.front().first_record < *cut;
    can_cut = can_cut && !is_in_the_way;
    const bool is_due =
        is_in_the_way || MemoryBytesOf(layers) >= core_.resources.tuning().flush_bytes;
    if (is_due && !core_.background->IsPaused(table.flush_failed)) flusher_.StartFlush(id);
  }
  return can_cut;
}

void Scheduler::Collect() {
  const absl::Status status = Catching([&] { return collector_.Collect(); });
  std::unique_lock lock(core_.mutex);
  const bool will_retry = core_.stopped.ok();
  lock.unlock();
  if (!status.ok() && will_retry) core_.NoteFailure("deleting files", status);
}

}  // namespace tidemark::internal
