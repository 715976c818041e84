#include "engine/background/checkpointer.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "version/codec.h"

namespace tidemark::internal {

void Checkpointer::NoteManifest(RecordNumber number, size_t bytes) {
  number_ = number;
  bytes_ = bytes;
}

void Checkpointer::Notice(const Delta& delta, const StoreState& after) noexcept {
  size_t added = 0;
  for (const TableDelta& table : delta.tables) added += table.added.size();
  if (added == 0) return;
  size_t live = 0;
  for (const auto& table : after.version.tables) live += table->files->size();
  files_worth_one_ =
      std::max({store_.context.tuning().replayed_files, 2 * live, after.RecordsWorthItsHistory()});
  files_added_ += added;
}

void Checkpointer::ForgetSessions(std::set<uint64_t> sessions) {
  const MutexLock lock(mutex_);
  spent_sessions_ = std::move(sessions);
}

absl::Status Checkpointer::Write() {
  Version version;
  RecordNumber keep_from = 0;
  size_t files_covered = 0;
  {
    const VersionLog::Turn turn(store_.log);
    version = turn.state().version;
    if (version.number == number_) return absl::OkStatus();
    TM_RETURN_IF_ERROR(turn.Sync());
    keep_from = version.number + 1;
    files_covered = files_added_;
    for (const auto& view : turn.state().views) {
      if (!view->layers.empty()) keep_from = std::min(keep_from, view->layers.front().first_record);
    }
  }
  {
    const MutexLock lock(mutex_);
    const History<uint64_t> sessions = std::exchange(version.sessions, {});
    for (size_t i = 0; i < sessions.size(); ++i) {
      if (!spent_sessions_.contains(sessions[i])) version.sessions.PushBack(sessions[i]);
    }
  }
  const std::string payload = EncodeVersion(version);
  TM_RETURN_IF_ERROR(store_.log.WriteManifest(payload, version.number, keep_from));
  NoteManifest(version.number, payload.size());
  files_added_ -= files_covered;
  JournalStats& stats = store_.context.io->stats().journal;
  Count(stats.manifests);
  Count(stats.bytes_written, payload.size());
  return absl::OkStatus();
}

}  // namespace tidemark::internal
