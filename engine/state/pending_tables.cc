#include "engine/state/pending_tables.h"

#include <algorithm>

#include "base/status.h"

namespace tidemark::internal {

PendingTables::Admission::~Admission() {
  if (tables_ == nullptr) return;
  const MutexLock lock(tables_->mutex_);
  TM_CHECK(std::erase(tables_->admitted_, epoch_) == 1);
}

Epoch PendingTables::last_admitted() const {
  const MutexLock lock(mutex_);
  return LastAdmitted();
}

std::shared_ptr<PendingRows> PendingTables::Find(TableId table) const {
  const MutexLock lock(mutex_);
  const auto it = tables_.find(table);
  return it == tables_.end() ? nullptr : it->second;
}

std::vector<std::shared_ptr<PendingRows>> PendingTables::List() const {
  std::vector<std::shared_ptr<PendingRows>> all;
  const MutexLock lock(mutex_);
  all.reserve(tables_.size());
  for (const auto& [id, rows] : tables_) all.push_back(rows);
  return all;
}

absl::StatusOr<PendingTables::Admission> PendingTables::Admit(Epoch epoch) {
  const MutexLock lock(mutex_);
  if (const Epoch last = LastAdmitted(); epoch <= last) {
    return FailedPrecondition("cannot commit epoch ", epoch, "; it must be above the last commit, ",
                              last);
  }
  if (epoch > complete_through_) {
    return FailedPrecondition(
        "cannot commit epoch ", epoch,
        ": a writer was destroyed with writes that it had not sealed after epoch ",
        complete_through_, "; roll back or reopen");
  }
  for (const auto& [id, rows] : tables_) TM_RETURN_IF_ERROR(rows->CheckSealedThrough(epoch));
  admitted_.push_back(epoch);
  return Admission(*this, epoch);
}

absl::StatusOr<PendingRows::Seat> PendingTables::TakeSeat(TableId table, const VnodeSet& vnodes,
                                                          Epoch first_epoch) {
  const MutexLock lock(mutex_);
  return tables_.at(table)->TakeSeat(vnodes,
                                     std::max({committed_, std::max<Epoch>(first_epoch, 1) - 1,
                                               admitted_.empty() ? 0 : admitted_.back()}));
}

void PendingTables::NoteIncompleteAfter(Epoch epoch) {
  const MutexLock lock(mutex_);
  complete_through_ = std::min(complete_through_, epoch);
}

void PendingTables::Follow(const Delta& delta, const StoreState& state) {
  const MutexLock lock(mutex_);
  const auto& tables = state.version.tables;
  // Tables are numbered in the order of their making.
  for (size_t i = tables.size(); i > 0 && !tables_.contains(tables[i - 1]->id); --i) {
    tables_.emplace(tables[i - 1]->id,
                    std::make_shared<PendingRows>(executor_, *tables[i - 1], state.views[i - 1]));
  }
  if (delta.dropped_table) tables_.extract(*delta.dropped_table).mapped()->Follow(delta, nullptr);
  TM_CHECK(tables_.size() == state.views.size());
  if (delta.commit || delta.rollback) {
    auto view = state.views.begin();
    for (const auto& [id, rows] : tables_) rows->Follow(delta, *view++);
  } else {
    for (const TableDelta& table : delta.tables)
      tables_.at(table.table)->Follow(delta, state.ViewOf(table.table));
  }
  committed_ = state.version.committed_epoch();
  if (delta.rollback) complete_through_ = kMaxEpoch;
}

}  // namespace tidemark::internal
