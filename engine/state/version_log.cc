#include "engine/state/version_log.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "version/check.h"
#include "version/codec.h"
#include "version/waste.h"

namespace tidemark::internal {

VersionLog::Turn::Turn(VersionLog& log) : log_(log) {
  const MutexLock lock(log.mutex_);
  const uint64_t ticket = log.turns_asked_++;
  while (log.turns_ended_ != ticket) log.context_.executor().Wait(log.mutex_, log.turn_ended_);
  state_ = log.state_;
}

VersionLog::Turn::~Turn() {
  const MutexLock lock(log_.mutex_);
  if (++log_.turns_ended_ < log_.turns_asked_) log_.turn_ended_.notify_all();
}

absl::Status VersionLog::Turn::Write(Change change) const {
  TM_CHECK(state_ == log_.Current());
  return log_.Write(*state_, std::move(change));
}

absl::Status VersionLog::Turn::Sync() const {
  return log_.Writing([&] { return log_.journal_->Sync(); });
}

void VersionLog::Load(Recovered recovered, uint64_t rollbacks) {
  const std::shared_ptr<const StoreState> before = Current();
  auto state = NewState(std::move(recovered.version), std::move(recovered.layers),
                        before && before->rollbacks == rollbacks ? before.get() : nullptr,
                        context_.io, [&](const auto& info) { return files_.ReaderOf(info); });
  state->rollbacks = rollbacks;
  if (!context_.options.read_only) pending_.Follow({}, *state);
  Publish(std::move(state));
}

std::shared_ptr<const StoreState> VersionLog::Current() const ABSL_NO_THREAD_SAFETY_ANALYSIS {
  // In a child nothing changes it, and the mutex may be held by a thread that is not there.
  if (!context_.life.birthplace().is_here()) return state_;
  const MutexLock lock(mutex_);
  return state_;
}

void VersionLog::Publish(std::shared_ptr<const StoreState> state) {
  for (size_t i = 0; context_.io->copies != nullptr && i < state->views.size(); ++i) {
    const FileSet& files = *state->views[i]->files;
    for (FileIndex file = 0; file < files.entries().size(); ++file) {
      if (WillSoonDieWhole(files.entry(file), *state->version.tables[i]))
        files.reader(file)->file()->NoteExpiresSoon();
    }
  }
  history_charge_.Set(state->commit_bytes + state->watermark_bytes);
  const MutexLock lock(mutex_);
  state_.swap(state);  // The old one is freed after the lock is released.
}

absl::Status VersionLog::Write(const StoreState& state, Change change) {
  if (!journal_) return Lifecycle::ClosedError();
  Delta& delta = change.delta;
  if (!state.version.HasSession(files_.session())) delta.sessions = {files_.session()};
  absl::StatusOr<Version> next = Apply(state.version, delta);
  TM_CHECK(next.ok() && next->number == state.version.number + 1);
  TM_CHECK(next->safe_epoch >= state.version.safe_epoch &&
           next->safe_epoch <= next->committed_epoch());
  if (context_.tuning().check_versions) {
    const absl::Status sound = CheckVersion(*next);
    if (!sound.ok()) CheckFailed(__FILE__, __LINE__, sound.ToString().c_str());
  }
  // A manifest repeats the history, so the longer that is, the more records it waits for.
  journal_->SetLimits(
      std::max(context_.tuning().JournalBytesFor(next->tables.size()), state.commit_bytes / 2),
      std::max(context_.tuning().journal_objects, state.RecordsWorthItsHistory()));
  const std::string payload = EncodeDelta(delta);

  std::shared_ptr<StoreState> after;
  const auto make_state = [&] {
    JournalLayers layers = layers_.After(state, delta, std::move(change.rows), *next);
    after = NewState(*std::move(next), std::move(layers), &state, context_.io,
                     [&](const auto& info) { return files_.ReaderOf(info); });
    after->rollbacks = state.rollbacks + (delta.rollback ? 1 : 0);
  };
  const bool adds_nothing = change.rows.empty() && !delta.created_table && !delta.AltersTable() &&
                            std::ranges::all_of(delta.tables, [](const TableDelta& table) {
                              return table.added.empty();
                            });
  const AppendOptions options{.sync = change.sync,
                              .use_reserve = change.rows.empty(),
                              .suits_any_format = adds_nothing,
                              .meanwhile = std::ref(make_state)};
  absl::Status status = Writing([&] {
    TM_RETURN_IF_ERROR(journal_->Append(payload, options));
    if (!after) make_state();
    pending_.Follow(delta, *after);
    Publish(after);
    return absl::OkStatus();
  });
  if (!status.ok()) {
    layers_.Forget();
    return status;
  }
  JournalStats& stats = context_.io->stats().journal;
  Count(stats.records);
  Count(stats.bytes_written, payload.size());
  listener_(state, delta, *after);
  return absl::OkStatus();
}

absl::Status VersionLog::Writing(absl::FunctionRef<absl::Status()> call) {
  TM_RETURN_IF_ERROR(context_.life.CheckRunning());
  absl::Status status;
  const absl::Status thrown = Catching([&] {
    const Lanes::Aside aside;
    status = call();
    return absl::OkStatus();
  });
  if (!thrown.ok()) return context_.StopAfter(thrown);
  if (absl::IsUnknown(status) || absl::IsAborted(status)) context_.Stop(status);
  context_.NoteStorage(status);
  return status;
}

absl::Status VersionLog::PrepareToCreate() {
  TM_RETURN_IF_ERROR(context_.life.CheckRunning());
  if (may_create_) return absl::OkStatus();
  const Turn turn(*this);
  if (!turn.state().version.HasSession(files_.session())) TM_RETURN_IF_ERROR(turn.Write({}));
  TM_RETURN_IF_ERROR(turn.Sync());
  may_create_ = true;
  return absl::OkStatus();
}

absl::Status VersionLog::PrepareToDelete() {
  TM_RETURN_IF_ERROR(Turn(*this).Sync());
  return Writing([&] { return journal_->ConfirmOwner(); });
}

absl::Status VersionLog::WriteManifest(std::string_view payload, RecordNumber number,
                                       RecordNumber keep_from) {
  return Writing([&] { return journal_->Checkpoint(payload, number, keep_from); });
}

void VersionLog::Close() {
  const Turn turn(*this);
  journal_.reset();
  layers_.Forget();
}

}  // namespace tidemark::internal
