// The public handle of a store. It hands its calls to the engine, and lets no exception out of
// those that give a status.
#include "tidemark/store.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "engine/engine.h"
#include "engine/runtime/access.h"
#include "engine/write/edits.h"
#include "engine/write/table_writer.h"

namespace tidemark {
namespace {

template <typename Call>
auto InProcess(internal::Engine& engine, Call call) noexcept {
  return internal::Catching([&]() -> decltype(call()) {
    TM_RETURN_IF_ERROR(engine.life().birthplace().Check());
    return call();
  });
}

absl::Status Edit(internal::Engine& engine,
                  absl::FunctionRef<absl::Status(const internal::VersionLog::Turn&)> edit) {
  return InProcess(engine, [&] { return engine.Edit(edit); });
}

}  // namespace

Store::Store(std::shared_ptr<internal::Engine> engine) : engine_(std::move(engine)) {}

Store::~Store() { Close().IgnoreError(); }

absl::StatusOr<std::unique_ptr<Store>> Store::Open(std::string_view location,
                                                   const Options& options) {
  return internal::Catching([&]() -> absl::StatusOr<std::unique_ptr<Store>> {
    TM_ASSIGN_OR_RETURN(auto engine, internal::Engine::Open(location, options));
    return internal::Access::MakeUnique<Store>(std::move(engine));
  });
}

absl::Status Store::CreateTable(std::string_view name, const TableOptions& options) {
  return Edit(*engine_,
              [&](const auto& turn) { return internal::CreateTable(turn, name, options); });
}

absl::Status Store::AlterTable(std::string_view name, const TableOptions& options) {
  return InProcess(*engine_, [&] { return engine_->AlterTable(name, options); });
}

absl::Status Store::DropTable(std::string_view name) {
  return Edit(*engine_, [&](const auto& turn) {
    return internal::DropTable(turn, engine_->pending(), name);
  });
}

std::vector<TableInfo> Store::ListTables() const {
  const auto state = engine_->CurrentState();
  std::vector<TableInfo> tables;
  tables.reserve(state->version.tables.size());
  for (const auto& table : state->version.tables) tables.push_back({table->name, table->options});
  std::ranges::sort(tables, {}, &TableInfo::name);
  return tables;
}

VnodeSet Store::HeldVnodes() const { return engine_->CurrentState()->version.HeldEverywhere(); }

absl::StatusOr<VnodeSet> Store::VnodesOf(std::string_view table) const {
  return InProcess(*engine_, [&]() -> absl::StatusOr<VnodeSet> {
    const auto state = engine_->CurrentState();
    TM_ASSIGN_OR_RETURN(const internal::TableVersion* found, state->version.TableNamed(table));
    return state->version.VnodesOf(*found);
  });
}

absl::StatusOr<Writer> Store::NewWriter(std::string_view table, const WriterOptions& options) {
  return InProcess(*engine_, [&]() -> absl::StatusOr<Writer> {
    TM_ASSIGN_OR_RETURN(auto writer, engine_->NewWriter(table, options));
    return internal::Access::Make<Writer>(std::move(writer));
  });
}

absl::Status Store::Commit(Epoch epoch, const CommitOptions& options) {
  return InProcess(*engine_, [&] { return engine_->Commit(epoch, options); });
}

std::future<absl::Status> Store::CommitAsync(Epoch epoch, CommitOptions options) {
  const auto promise = std::make_shared<std::promise<absl::Status>>();
  std::future<absl::Status> future = promise->get_future();
  std::function<void(absl::Status)> done = [promise](absl::Status status) {
    promise->set_value(std::move(status));
  };
  CommitAsync(epoch, std::move(options), std::move(done));
  return future;
}

void Store::CommitAsync(Epoch epoch, CommitOptions options,
                        std::function<void(absl::Status)> done) {
  engine_->CommitAsync(epoch, std::move(options), internal::RowsGo::kByTheirSize, std::move(done));
}

CommitInfo Store::LastCommit() const { return engine_->CurrentState()->version.commits.back(); }

std::vector<CommitInfo> Store::ListCommits() const {
  const auto state = engine_->CurrentState();
  std::vector<CommitInfo> commits;
  commits.reserve(state->version.commits.size());
  for (size_t i = 0; i < state->version.commits.size(); ++i)
    commits.push_back(state->version.commits[i]);
  return commits;
}

absl::StatusOr<Snapshot> Store::NewSnapshot(std::optional<Epoch> epoch) const {
  return InProcess(*engine_, [&]() -> absl::StatusOr<Snapshot> {
    TM_RETURN_IF_ERROR(engine_->life().CheckOpen());
    const auto state = engine_->CurrentState();
    const Epoch at = epoch.value_or(state->version.committed_epoch());
    TM_RETURN_IF_ERROR(state->version.CheckReadable(at));
    return internal::Access::Make<Snapshot>(engine_->Pin(state), at);
  });
}

absl::StatusOr<Epoch> Store::EpochAt(WallTime time) const {
  return InProcess(*engine_, [&]() -> absl::StatusOr<Epoch> {
    TM_RETURN_IF_ERROR(engine_->life().CheckOpen());
    return engine_->CurrentState()->version.EpochAt(time);
  });
}

absl::Status Store::SetRetention(const Retention& retention) {
  return Edit(*engine_, [&](const auto& turn) { return internal::SetRetention(turn, retention); });
}

Retention Store::GetRetention() const { return engine_->CurrentState()->version.retention; }

absl::Status Store::AdvanceSafeEpoch(Epoch epoch) {
  return Edit(*engine_, [&](const auto& turn) { return internal::AdvanceSafeEpoch(turn, epoch); });
}

Epoch Store::SafeEpoch() const { return engine_->CurrentState()->version.safe_epoch; }

absl::Status Store::Rollback(Epoch epoch) {
  return Edit(*engine_, [&](const auto& turn) {
    return internal::Rollback(turn, engine_->pending(), epoch);
  });
}

absl::Status Store::Flush() {
  return InProcess(*engine_, [&] { return engine_->Flush(); });
}

absl::Status Store::Compact(std::string_view table) {
  return InProcess(*engine_, [&] { return engine_->Compact(table); });
}

absl::Status Store::WaitForIdle() {
  return InProcess(*engine_, [&] { return engine_->WaitForIdle(); });
}

absl::Status Store::Refresh() {
  return InProcess(*engine_, [&] { return engine_->Refresh(); });
}

absl::StatusOr<CommitInfo> Store::WaitForCommit(const CommitInfo& after,
                                                std::chrono::milliseconds timeout) {
  return InProcess(*engine_, [&] { return engine_->WaitForCommit(after, timeout); });
}

Stats Store::GetStats() const {
  return engine_->life().birthplace().is_here() ? engine_->GetStats() : Stats();
}

absl::Status Store::Close() {
  return InProcess(*engine_, [&] { return engine_->Close(); });
}

}  // namespace tidemark
