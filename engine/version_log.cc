#include "engine/version_log.h"

#include <algorithm>

#include "base/status.h"
#include "version/check.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

// Whether the picker might now choose something that it did not before.
bool MayNeedCompaction(const TableVersion* before, Epoch safe_before, const TableVersion& after,
                       Epoch safe_after) {
  if (after.files->empty()) return false;
  if (before == nullptr || before->files != after.files ||
      before->watermarks.folded() != after.watermarks.folded())
    return true;
  return safe_before != safe_after &&
         std::ranges::any_of(*after.files, [&](const FileEntryPtr& entry) {
           return entry->min_epoch <= safe_after && safe_before < entry->max_epoch;
         });
}

}  // namespace

VersionLog::Turn::Turn(VersionLog& log) : log_(log) {
  std::unique_lock lock(log.core_.mutex);
  const uint64_t ticket = log.turns_asked_++;
  log.core_.WaitUntil(lock, [&] { return log.turns_ended_ == ticket; });
  state_ = log.core_.state;
}

VersionLog::Turn::~Turn() {
  const std::lock_guard lock(log_.core_.mutex);
  ++log_.turns_ended_;
  log_.core_.changed.notify_all();
}

absl::Status VersionLog::Write(const StoreState& state, Change change) {
  if (!journal_) return Core::ClosedError();
  if (!state.version.HasSession(files_.session())) change.delta.sessions = {files_.session()};
  absl::StatusOr<Version> next = Apply(state.version, change.delta);
  TM_CHECK(next.ok());
  if (core_.resources.tuning().check_versions) TM_CHECK(CheckVersion(*next).ok());

  journal_->SetMaxBytes(core_.resources.tuning().JournalBytesFor(next->tables.size()));
  const std::string payload = EncodeDelta(change.delta);
  std::shared_ptr<const StoreState> next_state;
  bool wants_flush = false;
  const auto make_state = [&] {
    JournalLayers layers = LayersAfter(state, *next, change);
    wants_flush = std::ranges::any_of(layers, [&](const auto& table) {
      return MemoryBytesOf(table.second) >= core_.resources.tuning().flush_bytes;
    });
    next_state = NewState(*std::move(next), std::move(layers), &state, core_.io,
                          [&](const auto& info) { return files_.ReaderOf(info); });
  };
  const AppendOptions options{
      .sync = change.sync, .use_reserve = change.rows.empty(), .meanwhile = std::ref(make_state)};
  bool wants_picking = false;
  absl::Status status = Writing([&] {
    TM_RETURN_IF_ERROR(journal_->Append(payload, options));
    if (!next_state) make_state();
    CountAddedFiles(change.delta, next_state->version);
    wants_picking = Publish(std::move(next_state), change);
    return absl::OkStatus();
  });
  if (!status.ok()) {
    mergers_.clear();  // They may have gone ahead of the state.
    return status;
  }
  JournalStats& stats = core_.io->stats().journal;
  Count(stats.records);
  Count(stats.bytes_written, payload.size());
  if (wants_flush || wants_picking || journal_->WantedCut() || WantsManifest()) wake_();
  return absl::OkStatus();
}

void VersionLog::CountAddedFiles(const Delta& delta, const Version& next) {
  size_t added = 0;
  for (const TableDelta& table : delta.tables) added += table.added.size();
  if (added == 0) return;
  size_t live = 0;
  for (const auto& table : next.tables) live += table->files->size();
  files_for_manifest_ = std::max(core_.resources.tuning().replayed_files, 2 * live);
  files_since_manifest_ += added;
}

JournalLayers VersionLog::LayersAfter(const StoreState& state, const Version& next,
                                      Change& change) {
  JournalLayers result;
  const auto layers_of = [&](TableId id) -> std::vector<Layer>& {
    const auto [it, is_new] = result.try_emplace(id);
    if (is_new) {
      const std::vector<Layer>& before = state.ViewOf(id)->layers;
      it->second.reserve(before.size() + 1);
      it->second = before;
    }
    return it->second;
  };
  if (change.delta.dropped_table) mergers_.erase(*change.delta.dropped_table);
  if (change.delta.rollback) {
    mergers_.clear();
    for (const auto& table : next.tables)
      RollBackLayers(layers_of(table->id), *change.delta.rollback);
  }
  for (const TableDelta& table : change.delta.tables) {
    if (!table.flushed_through) continue;
    if (const auto it = mergers_.find(table.table); it != mergers_.end())
      it->second.ForgetThrough(*table.flushed_through);
    std::erase_if(layers_of(table.table),
                  [&](const Layer& layer) { return layer.first_record <= *table.flushed_through; });
  }
  for (auto& [id, added] : change.rows) {
    std::unique_lock lock(core_.mutex);
    const VersionNumber flushing_through = core_.FindTable(id)->flushing_through.value_or(0);
    lock.unlock();
    std::vector<Layer>& layers = layers_of(id);
    LayerMerger& merger = mergers_.try_emplace(id, core_.resources.budget()).first->second;
    for (Layer& layer : added) {
      layer.first_record = next.number;
      layers.push_back(std::move(layer));
      merger.Advance(layers, flushing_through, next.safe_epoch);
    }
  }
  return result;
}

bool VersionLog::Publish(std::shared_ptr<const StoreState> next, const Change& change) {
  const std::lock_guard lock(core_.mutex);
  if (change.delta.created_table) core_.tables[next->version.tables.back()->id];
  // The turn holds the old state, so nothing large is freed under the mutex.
  const std::shared_ptr<const StoreState> old = std::exchange(core_.state, std::move(next));
  const Version& version = core_.state->version;
  if (change.delta.dropped_table) core_.tables.erase(*change.delta.dropped_table);

  if (change.on_publish) change.on_publish();

  bool wants_picking = false;
  auto open = core_.tables.begin();
  for (size_t i = 0; i < version.tables.size(); ++i, ++open) {
    const TableVersion& table = *version.tables[i];
    const bool same_place = i < old->views.size() && old->version.tables[i]->id == table.id;
    const TableVersion* before =
        same_place ? old->version.tables[i].get() : old->version.FindTable(table.id);
    if (!same_place || old->views[i] != core_.state->views[i]) open->second.ResetViews();
    if (MayNeedCompaction(before, old->version.safe_epoch, table, version.safe_epoch)) {
      open->second.needs_picking = wants_picking = true;
    }
  }
  core_.changed.notify_all();
  return wants_picking;
}

absl::Status VersionLog::Writing(absl::FunctionRef<absl::Status()> call) {
  if (core_.refuses_writes) {
    const std::lock_guard lock(core_.mutex);
    TM_RETURN_IF_ERROR(core_.stopped);
  }
  absl::Status status;
  const absl::Status thrown = Catching([&] {
    status = call();
    return absl::OkStatus();
  });
  if (!thrown.ok()) return core_.StopAfter(thrown);
  if (absl::IsUnknown(status) || absl::IsAborted(status)) core_.Stop(status);
  return status;
}

absl::Status VersionLog::Sync() {
  const Turn turn(*this);
  return Writing([&] { return journal_->Sync(); });
}

absl::Status VersionLog::PrepareToDelete() {
  TM_RETURN_IF_ERROR(Sync());
  return Writing([&] { return journal_->ConfirmOwner(); });
}

absl::Status VersionLog::PrepareToCreate() {
  if (may_create_) return absl::OkStatus();
  const Turn turn(*this);
  if (!turn.state().version.HasSession(files_.session())) TM_RETURN_IF_ERROR(turn.Write({}));
  TM_RETURN_IF_ERROR(Writing([&] { return journal_->Sync(); }));
  may_create_ = true;
  return absl::OkStatus();
}

void VersionLog::ForgetSessions(std::set<uint64_t> sessions) {
  const std::lock_guard lock(core_.mutex);
  spent_sessions_ = std::move(sessions);
}

absl::Status VersionLog::Checkpoint() {
  Version version;
  RecordNumber keep_from = 0;
  size_t files_covered = 0;
  {
    const Turn turn(*this);
    version = turn.state().version;
    if (version.number == manifest_number_) return absl::OkStatus();
    TM_RETURN_IF_ERROR(Writing([&] { return journal_->Sync(); }));
    keep_from = version.number + 1;
    files_covered = files_since_manifest_;
    for (const auto& view : turn.state().views) {
      if (!view->layers.empty()) keep_from = std::min(keep_from, view->layers.front().first_record);
    }
  }
  {
    const std::lock_guard lock(core_.mutex);
    const History<uint64_t> sessions = std::exchange(version.sessions, {});
    for (size_t i = 0; i < sessions.size(); ++i) {
      if (!spent_sessions_.contains(sessions[i])) version.sessions.PushBack(sessions[i]);
    }
  }
  const std::string payload = EncodeVersion(version);
  TM_RETURN_IF_ERROR(
      Writing([&] { return journal_->Checkpoint(payload, version.number, keep_from); }));
  manifest_number_ = version.number;
  files_since_manifest_ -= files_covered;
  JournalStats& stats = core_.io->stats().journal;
  Count(stats.manifests);
  Count(stats.bytes_written, payload.size());
  core_.manifest_bytes = payload.size();
  return absl::OkStatus();
}

void VersionLog::Close() {
  const Turn turn(*this);
  journal_.reset();
  mergers_.clear();
}

}  // namespace tidemark::internal
