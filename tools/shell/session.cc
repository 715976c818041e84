#include "tools/shell/session.h"

#include <algorithm>

#include "tools/common/errors.h"

namespace tidemark::tools {
namespace {

absl::Status NoTable(std::string_view name) {
  return NotFound("there is no table ", Excerpt(name));
}

absl::Status NoSnapshot(std::string_view name) {
  return NotFound("there is no snapshot ", Excerpt(name));
}

}  // namespace

absl::Status Session::Open() {
  // Reopening is the way out of whatever makes closing fail.
  Close().IgnoreError();
  TM_ASSIGN_OR_RETURN(store_, Store::Open(location_, options_));
  options_.create_if_missing = false;
  last_seal_ = store_->LastCommit().epoch;
  return AttachAll();
}

absl::Status Session::Close() {
  DetachAll();
  snapshots_.clear();
  const std::unique_ptr<Store> store = std::move(store_);
  return store ? store->Close() : absl::OkStatus();
}

absl::Status Session::CheckWritable() const {
  return options_.read_only ? FailedPrecondition("the store is open read-only") : absl::OkStatus();
}

absl::Status Session::Attach(const TableInfo& info) {
  Table table{info.options};
  if (!options_.read_only) {
    TM_ASSIGN_OR_RETURN(table.writer, store_->NewWriter(info.name, {.first_epoch = last_seal_}));
    // Or it would hold up the commits of epochs that the other tables have sealed.
    // It refuses if the table has sealed them too.
    if (const absl::Status sealed = table.writer->Seal(last_seal_);
        absl::IsResourceExhausted(sealed))
      return sealed;
  }
  tables_.emplace(info.name, std::move(table));
  return absl::OkStatus();
}

absl::Status Session::AttachAll() {
  for (const TableInfo& info : store_->ListTables()) TM_RETURN_IF_ERROR(Attach(info));
  return absl::OkStatus();
}

void Session::DetachAll() {
  for (auto& [name, table] : tables_) {
    if (table.writer) table.writer->Discard();
  }
  tables_.clear();
}

absl::Status Session::CreateTable(const std::string& name, const TableOptions& options) {
  TM_RETURN_IF_ERROR(store_->CreateTable(name, options));
  return tables_.contains(name) ? absl::OkStatus() : Attach({name, options});
}

absl::Status Session::AlterTable(const std::string& name, const TableOptions& options) {
  TM_RETURN_IF_ERROR(WriterOf(name).status());
  if (tables_.at(name).has_unsealed)
    return FailedPrecondition("table ", Quote(name), " has unsealed writes; commit them first");
  SealOptions next_seal = std::move(tables_.at(name).next_seal);
  const TableOptions before = tables_.at(name).options;
  tables_.erase(name);
  absl::Status status = store_->AlterTable(name, options);
  status.Update(Attach({name, status.ok() ? options : before}));
  if (tables_.contains(name)) tables_.at(name).next_seal = std::move(next_seal);
  return status;
}

absl::Status Session::DropTable(const std::string& name) {
  TM_ASSIGN_OR_RETURN(Writer* const writer, WriterOf(name));
  const TableInfo info = {name, tables_.at(name).options};
  writer->Discard();
  tables_.erase(name);
  const absl::Status status = store_->DropTable(name);
  if (!status.ok()) Attach(info).IgnoreError();
  return WithContext(status, "after discarding the table's unsealed writes");
}

absl::StatusOr<TableOptions> Session::OptionsOf(const std::string& table) const {
  const auto found = tables_.find(table);
  if (found == tables_.end()) return NoTable(table);
  return found->second.options;
}

absl::StatusOr<Writer*> Session::WriterOf(const std::string& table) {
  TM_RETURN_IF_ERROR(CheckWritable());
  const auto found = tables_.find(table);
  if (found == tables_.end()) return NoTable(table);
  return &*found->second.writer;
}

absl::Status Session::Write(const std::string& table,
                            absl::FunctionRef<absl::Status(Writer&, const KeyFormat&)> write) {
  TM_ASSIGN_OR_RETURN(Writer* const writer, WriterOf(table));
  Table& state = tables_.at(table);
  TM_RETURN_IF_ERROR(write(*writer, state.options.key_format));
  state.has_unsealed = true;
  return absl::OkStatus();
}

absl::Status Session::SetWatermark(const std::string& table, Watermark watermark) {
  TM_RETURN_IF_ERROR(WriterOf(table).status());
  Table& state = tables_.at(table);
  TM_ASSIGN_OR_RETURN(const VnodeSet held, store_->VnodesOf(table));
  if (!watermark.vnodes.is_all() && !held.Contains(watermark.vnodes)) {
    return InvalidArgument("table ", Quote(table), " has vnodes ", held.ToString(), ", not ",
                           (watermark.vnodes - held).ToString());
  }
  const auto* key = std::get_if<std::string>(&watermark.bound);
  if (key != nullptr && key->size() > kMaxKeyBytes) {
    return InvalidArgument("a bound has at most ", kMaxKeyBytes, " bytes, like a key, not ",
                           key->size());
  }
  if (!watermark.vnodes.empty()) state.next_seal.watermarks.push_back(std::move(watermark));
  return absl::OkStatus();
}

absl::Status Session::Seal(Epoch epoch) {
  TM_RETURN_IF_ERROR(CheckWritable());
  if (epoch <= last_seal_) {
    return FailedPrecondition("epoch ", epoch, " is not above the last seal, ", last_seal_);
  }
  // All writers stand at one epoch, and their watermarks are checked: if one can seal, all can.
  for (auto& [name, table] : tables_) {
    TM_RETURN_IF_ERROR(table.writer->Seal(epoch, table.next_seal));
    table.next_seal = {};
    table.has_unsealed = false;
  }
  last_seal_ = epoch;
  return absl::OkStatus();
}

absl::Status Session::Commit(Epoch epoch, const CommitOptions& options) {
  if (epoch > last_seal_) TM_RETURN_IF_ERROR(Seal(epoch));
  return store_->Commit(epoch, options);
}

absl::Status Session::Rollback(Epoch epoch) {
  TM_RETURN_IF_ERROR(CheckWritable());
  // The store would say so too, but only once the writers and their rows are gone.
  const std::vector<CommitInfo> commits = store_->ListCommits();
  if (std::ranges::find(commits, epoch, &CommitInfo::epoch) == commits.end()) {
    return internal::OutOfRange("epoch ", epoch, " is not a retained commit; there are ",
                                commits.size(), ", from ", commits.front().epoch, " to ",
                                commits.back().epoch);
  }
  DetachAll();
  absl::Status status = store_->Rollback(epoch);
  if (status.ok()) last_seal_ = epoch;
  status.Update(AttachAll());
  return WithContext(status, "after discarding the unsealed writes");
}

absl::Status Session::Refresh() {
  TM_RETURN_IF_ERROR(store_->Refresh());
  if (!options_.read_only) return absl::OkStatus();
  DetachAll();
  return AttachAll();
}

absl::Status Session::TakeSnapshot(const std::string& name, std::optional<Epoch> epoch) {
  TM_ASSIGN_OR_RETURN(Snapshot snapshot, store_->NewSnapshot(epoch));
  snapshots_.insert_or_assign(name, std::move(snapshot));
  return absl::OkStatus();
}

absl::Status Session::ReleaseSnapshot(const std::string& name) {
  return snapshots_.erase(name) == 0 ? NoSnapshot(name) : absl::OkStatus();
}

absl::StatusOr<Session::Source> Session::Read(const std::string& table, const View& view) const {
  Source source;
  if (view.snapshot) {
    if (view.epoch) return InvalidArgument("a read takes at= or snapshot=, not both");
    const auto found = snapshots_.find(*view.snapshot);
    if (found == snapshots_.end()) return NoSnapshot(*view.snapshot);
    TM_ASSIGN_OR_RETURN(source.past, found->second.Read(table));
    source.options = source.past->table_options();
    return source;
  }
  const auto found = tables_.find(table);
  if (found == tables_.end()) return NoTable(table);
  const Table& state = found->second;
  source.options = state.options;
  if (state.writer && !view.epoch) {
    source.writer = &*state.writer;
  } else {
    TM_ASSIGN_OR_RETURN(const Snapshot snapshot, store_->NewSnapshot(view.epoch));
    TM_ASSIGN_OR_RETURN(source.past, snapshot.Read(table));
  }
  return source;
}

}  // namespace tidemark::tools
