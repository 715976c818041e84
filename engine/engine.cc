#include "engine/engine.h"

#include <algorithm>

#include "base/status.h"
#include "engine/runtime/access.h"
#include "engine/state/recovery.h"
#include "engine/store_stats.h"
#include "engine/write/edits.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

absl::Status Admitted() { return absl::OkStatus(); }

}  // namespace

absl::StatusOr<std::shared_ptr<Engine>> Engine::Open(std::string_view location,
                                                     const Options& options) {
  TM_ASSIGN_OR_RETURN(std::shared_ptr<Runtime> runtime, RuntimeOf(options));
  Resources& resources = Access::ResourcesOf(*runtime);
  TM_ASSIGN_OR_RETURN(Backend backend, NewBackend(location, options, resources));
  std::optional<JournalContents> contents;
  if (!options.read_only) {
    std::optional<std::string> first_manifest;
    if (options.create_if_missing)
      first_manifest = EncodeVersion(Version::Empty(resources.random().Next()));
    TM_ASSIGN_OR_RETURN(contents, backend.journal->OpenForWriting(first_manifest));
  }
  auto engine = ShareInProcess(new Engine(runtime, options, std::move(backend)));
  if (DiskCache* copies = engine->context_.io->copies) {
    if (const absl::Status status = copies->Attach(); !status.ok())
      engine->context_.Log("there is no disk cache for now: ", status.ToString());
  }
  TM_RETURN_IF_ERROR(contents ? engine->StartWriting(*contents) : engine->Refresh());
  return engine;
}

Engine::Engine(std::shared_ptr<Runtime> runtime, const Options& options, Backend backend)
    : context_(
          std::move(runtime), options, backend, [this] { workers_.Resume(); },
          [this] { WakeWriters(); }),
      planning_(
          std::make_shared<Chore>(context_.background, Lane::kFlush, [this] { workers_.Plan(); })),
      // Deleting is mostly waiting, like reading, and should hold up no flush.
      collecting_(std::make_shared<Chore>(context_.background, Lane::kRead,
                                          [this] { workers_.Collect(); })),
      files_(std::make_shared<FileRegistry>(context_.io, context_.resources.random().Next(),
                                            [chore = collecting_] { chore->Request(); })),
      log_(context_, *files_, pending_, flush_rights_, std::move(backend.journal),
           [this](const StoreState& before, const Delta& delta, const StoreState& after) {
             workers_.Notice(before, delta, after);
           }) {
  IoContext& io = *context_.io;
  if (io.storage->is_remote()) io.copies = context_.resources.disk_cache();
  if (options.read_only) {
    follower_ = std::make_unique<Follower>(context_, *log_.journal());
    context_.catch_up = [this]() -> absl::StatusOr<std::shared_ptr<const StoreState>> {
      TM_RETURN_IF_ERROR(Refresh());
      return CurrentState();
    };
  } else {
    io.on_costly_depth = [chore = planning_] { chore->Request(); };
  }
  if (!options.read_only && context_.storage->habits().has_lock) return;
  io.check_collected = [weak = std::weak_ptr(log_.journal()), storage = context_.storage,
                        read_only = options.read_only,
                        shares = io.budget.shares()](std::string_view path) {
    const std::shared_ptr<Journal> journal = weak.lock();
    const Lanes::Aside aside;
    if (journal && !read_only) return journal->ConfirmOwner();
    const absl::StatusOr<bool> is_released = journal ? IsReleased(*journal, path, shares) : false;
    if (!is_released.value_or(false)) return is_released.status();
    return OutOfRange("the writer has collected ", storage->Describe(path),
                      "; refresh, and take a new snapshot");
  };
}

// It has been closed, unless its opening failed half way.
Engine::~Engine() {
  if (!context_.life.closed()) EndBackgroundWork();
}

absl::Status Engine::StartWriting(const JournalContents& contents) {
  TM_ASSIGN_OR_RETURN(Recovered recovered, Recover(contents, context_.resources.budget()));
  log_.Load(std::move(recovered));
  workers_.checkpointer.NoteManifest(contents.manifest.number, contents.manifest.payload.size());
  if (!contents.torn_tail.empty()) context_.Log(contents.torn_tail);
  context_.resources.write_pool().Add(buffers_);
  workers_.Resume();
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<TableWriter>> Engine::NewWriter(std::string_view table,
                                                               const WriterOptions& options) {
  // A drop or a rollback holds the turn from when it finds no writer until it is done.
  const VersionLog::Turn turn(log_);
  TM_ASSIGN_OR_RETURN(
      auto writer,
      TableWriter::Open(turn, SharedContext(), {pending_, workers_, buffers_}, table, options));
  buffers_.Add(writer);
  return writer;
}

absl::Status Engine::Commit(Epoch epoch, const CommitOptions& options) {
  std::optional<PendingTables::Admission> admission;
  return queue_.Run(
      [&] {
        TM_ASSIGN_OR_RETURN(auto admitted, AdmitCommit(parts_, epoch, options));
        admission.emplace(std::move(admitted));
        return absl::OkStatus();
      },
      [&] {
        return RunCommit(parts_, *std::move(admission), epoch, options, RowsGo::kByTheirSize);
      });
}

void Engine::CommitAsync(Epoch epoch, CommitOptions options, RowsGo rows_go,
                         std::function<void(absl::Status)> done) noexcept {
  struct Call {
    CommitOptions options;
    std::optional<PendingTables::Admission> admission = {};
    std::function<void(absl::Status)> done = {};
  };
  const absl::Status refusal = Catching([&] {
    TM_RETURN_IF_ERROR(life().birthplace().Check());
    const auto call = std::make_shared<Call>(Call{std::move(options)});
    const auto admit = [&] {
      TM_ASSIGN_OR_RETURN(auto admitted, AdmitCommit(parts_, epoch, call->options));
      call->admission.emplace(std::move(admitted));
      call->done.swap(done);
      return absl::OkStatus();
    };
    return queue_.Start(admit, [this, epoch, rows_go, call] {
      const absl::Status status =
          RunCommit(parts_, *std::move(call->admission), epoch, call->options, rows_go);
      if (!status.ok())
        Attempt(
            [&] { context_.Log("the commit of epoch ", epoch, " failed: ", status.ToString()); });
      if (call->done) Attempt([&] { std::exchange(call->done, nullptr)(status); });
    });
  });
  if (!refusal.ok() && done) Attempt([&] { done(refusal); });
}

absl::Status Engine::Edit(absl::FunctionRef<absl::Status(const VersionLog::Turn&)> edit) {
  return queue_.Run([&] { return life().CheckWritable(); },
                    [&] { return edit(VersionLog::Turn(log_)); });
}

absl::Status Engine::AlterTable(std::string_view name, const TableOptions& options) {
  while (true) {
    Alteration outcome{};
    TM_RETURN_IF_ERROR(Edit([&](const VersionLog::Turn& turn) {
      TM_ASSIGN_OR_RETURN(outcome, internal::AlterTable(turn, pending_, name, options));
      return absl::OkStatus();
    }));
    if (outcome == Alteration::kDone) return absl::OkStatus();
    const absl::Status status = Compact(name, outcome == Alteration::kMarkersInTheWay);
    if (outcome == Alteration::kMarkersInTheWay) {
      TM_RETURN_IF_ERROR(status);
      continue;
    }
    // The table has its options either way, and later merges give it the filters.
    if (!status.ok()) context_.Log("rewriting an altered table failed: ", status.ToString());
    return absl::OkStatus();
  }
}

absl::Status Engine::RunWhileOpen(absl::FunctionRef<absl::Status()> work) {
  TM_RETURN_IF_ERROR(life().CheckWritable());
  absl::Status status = Lifecycle::ClosedError();
  context_.background->RunNow([&] { status = work(); });
  return status;
}

absl::Status Engine::Flush() {
  return RunWhileOpen([&] {
    const Version version = CurrentState()->version;
    std::vector<TableId> tables(version.tables.size());
    std::ranges::transform(version.tables, tables.begin(), &TableVersion::id);
    return workers_.flusher.Flush(std::move(tables));
  });
}

absl::Status Engine::Compact(std::string_view table, bool expands_markers) {
  return RunWhileOpen([&] {
    const Version version = CurrentState()->version;
    TM_ASSIGN_OR_RETURN(const TableVersion* found, version.TableNamed(table));
    TM_RETURN_IF_ERROR(workers_.flusher.Flush({found->id}));
    return workers_.compactor.CompactAll(found->id, expands_markers);
  });
}

absl::Status Engine::WaitForIdle() {
  workers_.compactor.TakeAllForIdle();
  absl::Status status = context_.background->WaitForIdle();
  // A commit that was under way may have begun another.
  if (workers_.compactor.TakeAllForIdle()) status = context_.background->WaitForIdle();
  if (life().is_closing()) return Lifecycle::ClosedError();
  TM_RETURN_IF_ERROR(life().stopped());
  return status;
}

absl::Status Engine::Refresh() {
  if (!context_.options.read_only) return life().CheckOpen();
  // In line, so that a slow refresh cannot undo a later one.
  return queue_.Run(Admitted, [&] {
    TM_RETURN_IF_ERROR(life().CheckOpen());
    TM_RETURN_IF_ERROR(follower_->CatchUp());
    const std::shared_ptr<const StoreState> state = CurrentState();
    if (!state || state->rollbacks != follower_->rollbacks() ||
        state->version.number != follower_->number())
      log_.Load(follower_->state(), follower_->rollbacks());
    workers_.checkpointer.NoteManifest(0, follower_->manifest_bytes());
    return absl::OkStatus();
  });
}

absl::StatusOr<CommitInfo> Engine::WaitForCommit(const CommitInfo& after,
                                                 std::chrono::milliseconds timeout) {
  using std::chrono::milliseconds;
  // Each look at a bucket is a request.
  const milliseconds longest(context_.options.read_only && context_.storage->is_remote() ? 500
                                                                                         : 20);
  Clock& clock = context_.resources.clock();
  const Duration start = clock.Steady();
  for (milliseconds pause = longest / 16;; pause = std::min(2 * pause, longest)) {
    TM_RETURN_IF_ERROR(Refresh());
    if (const auto state = CurrentState(); !IsSameCommit(state->version.commits.back(), after))
      return state->version.commits.back();
    const auto waited = std::chrono::floor<milliseconds>(clock.Steady() - start);
    if (waited >= timeout) {
      return absl::DeadlineExceededError(Cat("no commit has followed that of epoch ", after.epoch,
                                             " in ", timeout.count(), " ms"));
    }
    clock.Sleep(std::min(pause, timeout - waited));
  }
}

Stats Engine::GetStats() {
  for (const auto& writer : buffers_.Writers()) writer->ReportCounts();
  Stats stats = GatherStats(parts_);
  stats.journal.manifest_bytes = workers_.checkpointer.manifest_bytes();
  return stats;
}

void Engine::WakeWriters() {
  context_.resources.write_pool().Wake();
  workers_.compactor.Wake();
  queue_.Wake();
}

void Engine::EndBackgroundWork() {
  context_.life.Close();
  context_.resources.write_pool().Remove(buffers_);
  context_.background->Close();
}

absl::Status Engine::Close() {
  context_.life.BeginClosing();
  WakeWriters();
  // The line holds the commits under way, and any Close that came before.
  return queue_.Run(Admitted, [&] {
    if (life().closed()) return absl::OkStatus();
    EndBackgroundWork();
    absl::Status status = Catching([&] {
      return context_.options.read_only ? workers_.collector.CollectAllUnnamed() : FinishWriting();
    });
    follower_.reset();
    log_.Close();
    return status;
  });
}

// Once the journal is synced, nothing is lost if the rest fails: the next opening makes up for it.
absl::Status Engine::FinishWriting() {
  // Only a store in a bucket gives up, and there each record is durable at once.
  if (!life().CheckRunning().ok()) return life().stopped();
  TM_RETURN_IF_ERROR(VersionLog::Turn(log_).Sync());
  const auto tidy = [&](absl::FunctionRef<absl::Status()> step) {
    const absl::Status status = Catching(step);
    context_.NoteStorage(status);
    if (!status.ok()) context_.Log("tidying up at closing failed: ", status.ToString());
  };
  tidy([&] { return workers_.collector.CollectAllUnnamed(); });
  log_.journal()->BeginClosing();
  tidy([&] { return workers_.checkpointer.Write(); });
  return life().stopped();
}

}  // namespace tidemark::internal
