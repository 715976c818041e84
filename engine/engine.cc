#include "engine/engine.h"

#include <algorithm>

#include "base/status.h"
#include "engine/access.h"
#include "engine/commit.h"
#include "engine/store_stats.h"
#include "engine/table_writer.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

// Whether the store, as it now is, has let go of the file. If that cannot be told, it has not.
bool IsReleased(Journal& journal, std::string_view path) {
  const absl::StatusOr<JournalContents> contents = journal.Read();
  const absl::StatusOr<Version> version =
      contents.ok() ? RecoverVersion(*contents) : contents.status();
  return version.ok() && std::ranges::none_of(version->tables, [&](const auto& table) {
           return std::ranges::any_of(*table->files, [&](const FileEntryPtr& entry) {
             return entry->file->id.Path() == path;
           });
         });
}

std::shared_ptr<BackgroundWork> GiveBackground(Core& core, std::function<void()> resume) {
  return core.background = std::make_shared<BackgroundWork>(
             core.resources.executor(), std::move(resume),
             [&core](const absl::Status& thrown) { core.StopAfter(thrown).IgnoreError(); });
}

}  // namespace

absl::StatusOr<std::shared_ptr<Engine>> Engine::Open(std::string_view location,
                                                     const Options& options) {
  TM_ASSIGN_OR_RETURN(std::shared_ptr<Runtime> runtime, RuntimeOf(options));
  Resources& resources = Access::ResourcesOf(*runtime);
  TM_ASSIGN_OR_RETURN(Backend backend, NewBackend(location, options.s3, resources.environment(),
                                                  resources.descriptors()));
  std::optional<std::string> first_manifest;
  if (options.create_if_missing)
    first_manifest = EncodeVersion(Version::Empty(resources.random().Next()));
  TM_ASSIGN_OR_RETURN(const JournalContents contents,
                      options.read_only ? backend.journal->Read()
                                        : backend.journal->OpenForWriting(first_manifest));
  TM_ASSIGN_OR_RETURN(Recovered recovered, Recover(contents, resources.budget()));

  auto engine = ShareInProcess(new Engine(runtime, options, std::move(backend), contents));
  engine->Install(std::move(recovered));
  if (!contents.torn_tail.empty()) engine->core_.Log(contents.torn_tail);
  if (!options.read_only) {
    resources.write_pool().Add(engine->buffers_);
    engine->Resume();
  }
  return engine;
}

Engine::Engine(std::shared_ptr<Runtime> runtime, const Options& options, Backend backend,
               const JournalContents& contents)
    : core_(std::move(runtime), options, std::move(backend.storage)),
      read_only_journal_(options.read_only ? std::move(backend.journal) : nullptr),
      planning_(std::make_shared<Chore>(GiveBackground(core_, [this] { Resume(); }), Lane::kFlush,
                                        [this] { scheduler_.Plan(); })),
      // Deleting is mostly waiting, like reading, and should hold up no flush.
      collecting_(
          std::make_shared<Chore>(core_.background, Lane::kRead, [this] { scheduler_.Collect(); })),
      files_(std::make_shared<FileRegistry>(core_.io, core_.resources.random().Next(),
                                            [chore = collecting_] { chore->Request(); })),
      log_(core_, *files_, std::move(backend.journal), contents.manifest.number,
           [this] { planning_->Request(); }),
      flusher_(core_, *files_, log_),
      compactor_(core_, *files_, log_),
      collector_(core_, *files_, log_),
      scheduler_(core_, log_, flusher_, compactor_, collector_),
      sequencer_(core_),
      buffers_(core_, flusher_) {
  core_.manifest_bytes = contents.manifest.payload.size();
  if (!read_only_journal_) core_.io->on_costly_depth = [chore = planning_] { chore->Request(); };
  if (read_only_journal_) {
    core_.io->check_collected = [journal = read_only_journal_,
                                 storage = core_.storage](std::string_view path) {
      if (!IsReleased(*journal, path)) return absl::OkStatus();
      return OutOfRange("the writer has collected ", storage->Describe(path),
                        "; refresh, and take a new snapshot");
    };
  } else if (core_.storage->is_remote()) {
    // Where no lock keeps a successor out, it collects what it needs no more, pinned here or not.
    core_.io->check_collected = [weak = log_.journal()](std::string_view /*path*/) {
      const std::shared_ptr<Journal> journal = weak.lock();
      return journal ? journal->ConfirmOwner() : absl::OkStatus();
    };
  }
}

// It has been closed, unless its opening failed half way.
Engine::~Engine() {
  if (!core_.closed) EndBackgroundWork();
}

void Engine::Install(Recovered recovered) {
  auto state = NewState(std::move(recovered.version), std::move(recovered.layers), nullptr,
                        core_.io, [&](const auto& info) { return files_->ReaderOf(info); });
  std::map<TableId, OpenTable> tables;
  for (const auto& table : state->version.tables) tables[table->id];
  const std::lock_guard lock(core_.mutex);
  core_.state.swap(state);
  core_.tables.swap(tables);
}

void Engine::Resume() {
  std::unique_lock lock(core_.mutex);
  for (auto& [id, table] : core_.tables) table.needs_picking = true;
  lock.unlock();
  planning_->Request();
  collecting_->Request();
}

absl::Status Engine::CheckWritable() const {
  const std::lock_guard lock(core_.mutex);
  return core_.CheckWritable();
}

absl::StatusOr<std::shared_ptr<TableWriter>> Engine::NewWriter(std::string_view table,
                                                               const WriterOptions& options) {
  // A drop or a rollback holds the turn from when it finds no writer until it is done.
  const VersionLog::Turn turn(log_);
  const std::lock_guard lock(core_.mutex);
  return TableWriter::Open(SharedCore(), {*files_, flusher_, buffers_}, table, options);
}

absl::Status Engine::Commit(Epoch epoch, const CommitOptions& options) {
  std::unique_lock lock(core_.mutex);
  TM_RETURN_IF_ERROR(AdmitCommit(core_, epoch, options));
  return sequencer_.Run(std::move(lock),
                        [&] { return RunCommit(core_, *files_, log_, epoch, options); });
}

void Engine::CommitAsync(Epoch epoch, CommitOptions options,
                         std::function<void(absl::Status)> done) noexcept {
  const auto report = [](const std::function<void(absl::Status)>& to, const absl::Status& status) {
    if (to) Attempt([&] { to(status); });
  };
  const absl::Status refusal = Catching([&] {
    TM_RETURN_IF_ERROR(core_.birthplace.Check());
    const auto kept = std::make_shared<std::function<void(absl::Status)>>();
    std::list<Sequencer::Queued> work;
    work.push_back({[this, epoch, options, kept, report] {
      const absl::Status status = RunCommit(core_, *files_, log_, epoch, options);
      if (!status.ok())
        Attempt([&] { core_.Log("the commit of epoch ", epoch, " failed: ", status.ToString()); });
      report(*kept, status);
    }});
    std::unique_lock lock(core_.mutex);
    TM_RETURN_IF_ERROR(AdmitCommit(core_, epoch, options));
    *kept = std::move(done);
    sequencer_.Start(std::move(lock), std::move(work));
    return absl::OkStatus();
  });
  if (!refusal.ok()) report(done, refusal);
}

absl::Status Engine::Edit(absl::FunctionRef<absl::Status(const VersionLog::Turn&)> edit) {
  std::unique_lock lock(core_.mutex);
  TM_RETURN_IF_ERROR(core_.CheckWritable());
  return sequencer_.Run(std::move(lock), [&] { return edit(VersionLog::Turn(log_)); });
}

absl::Status Engine::RunWhileOpen(absl::FunctionRef<absl::Status()> work) {
  absl::Status status = Core::ClosedError();
  core_.background->RunNow([&] { status = work(); });
  return status;
}

absl::Status Engine::Flush() {
  TM_RETURN_IF_ERROR(CheckWritable());
  return RunWhileOpen([&] {
    const Version version = core_.CurrentState()->version;
    std::vector<TableId> tables(version.tables.size());
    std::ranges::transform(version.tables, tables.begin(), &TableVersion::id);
    return flusher_.Flush(std::move(tables));
  });
}

absl::Status Engine::Compact(std::string_view table) {
  TM_RETURN_IF_ERROR(CheckWritable());
  const Version version = core_.CurrentState()->version;
  TM_ASSIGN_OR_RETURN(const TableVersion* found, version.TableNamed(table));
  return RunWhileOpen([&] {
    TM_RETURN_IF_ERROR(flusher_.Flush({found->id}));
    return compactor_.CompactAll(found->id);
  });
}

absl::Status Engine::WaitForIdle() {
  compactor_.EndBursts();
  absl::Status status = core_.background->WaitForIdle();
  // A commit that was under way may have begun another.
  if (compactor_.EndBursts()) status = core_.background->WaitForIdle();
  const std::lock_guard lock(core_.mutex);
  if (core_.is_closing) return Core::ClosedError();
  return core_.stopped.ok() ? status : core_.stopped;
}

absl::Status Engine::Refresh() {
  TM_RETURN_IF_ERROR(core_.CheckOpen());
  if (!read_only_journal_) return absl::OkStatus();
  // In line, so that a slow refresh cannot undo a later one.
  return sequencer_.Run(std::unique_lock(core_.mutex), [&] {
    TM_ASSIGN_OR_RETURN(const JournalContents contents, read_only_journal_->Read());
    TM_ASSIGN_OR_RETURN(Recovered recovered, Recover(contents, core_.resources.budget()));
    Install(std::move(recovered));
    core_.manifest_bytes = contents.manifest.payload.size();
    return absl::OkStatus();
  });
}

Stats Engine::GetStats() {
  for (const auto& writer : buffers_.OpenWriters()) writer->ReportCounts();
  return GatherStats(core_, *files_);
}

void Engine::EndBackgroundWork() {
  {
    const std::lock_guard lock(core_.mutex);
    core_.closed = true;
    core_.changed.notify_all();
  }
  core_.resources.write_pool().Remove(buffers_);
  core_.resources.write_pool().Wake();
  core_.background->Close();
}

absl::Status Engine::Close() {
  std::unique_lock lock(core_.mutex);
  const bool is_first = !std::exchange(core_.is_closing, true);
  core_.refuses_writes = true;
  core_.changed.notify_all();
  // The line holds the commits under way, and any Close that came before.
  return sequencer_.Run(std::move(lock), [&] {
    if (!is_first) return absl::OkStatus();
    EndBackgroundWork();
    absl::Status status = Catching(
        [&] { return core_.options.read_only ? collector_.CollectAllUnnamed() : FinishWriting(); });
    log_.Close();
    return status;
  });
}

// Once the journal is synced, nothing is lost if the rest fails: the next opening makes up for it.
absl::Status Engine::FinishWriting() {
  TM_RETURN_IF_ERROR(log_.Sync());
  for (const absl::Status& status : {Catching([&] { return collector_.CollectAllUnnamed(); }),
                                     Catching([&] { return log_.Checkpoint(); })}) {
    if (!status.ok()) core_.Log("tidying up at closing failed: ", status.ToString());
  }
  const std::lock_guard lock(core_.mutex);
  return core_.stopped;
}

}  // namespace tidemark::internal
