// The public handles that read and write rows. Each hands its calls to what stands behind it.
#include <utility>

#include "base/status.h"
#include "engine/access.h"
#include "engine/engine.h"
#include "engine/table_writer.h"
#include "read/changes.h"

namespace tidemark {
namespace internal {

class OpenChanges {
 public:
  OpenChanges(std::shared_ptr<Core> store, const SnapshotTable& table, VnodeSet vnodes, Epoch from,
              Epoch to)
      : core(std::move(store)),
        changes(table.view(), table.watermarks(), std::move(vnodes), from, to) {}

  const std::shared_ptr<Core> core;  // First, so that it goes last.
  Changes changes;
};

}  // namespace internal

namespace {

absl::Status MovedFrom() { return internal::FailedPrecondition("the handle has been moved from"); }

const std::optional<Row>& NoRow() {
  static const std::optional<Row> kNone;
  return kNone;
}

}  // namespace

Iterator::Iterator(absl::StatusOr<std::unique_ptr<internal::OpenScan>> scan) {
  if (scan.ok()) {
    scan_ = *std::move(scan);
    Load();
  } else {
    status_ = std::move(scan).status();
  }
}

Iterator::Iterator(Iterator&& other) noexcept { *this = std::move(other); }

Iterator& Iterator::operator=(Iterator&& other) noexcept {
  scan_ = std::move(other.scan_);
  status_ = other.status_;
  valid_ = std::exchange(other.valid_, false);
  vnode_ = other.vnode_;
  key_ = other.key_;
  value_ = other.value_;
  time_ = other.time_;
  return *this;
}

Iterator::~Iterator() = default;

void Iterator::Load() {
  const internal::RowView* row = scan_->row();
  valid_ = row != nullptr;
  if (row == nullptr) [[unlikely]] {
    key_ = value_ = {};
    return;
  }
  vnode_ = scan_->vnode();
  key_ = row->key;
  value_ = row->value;
  time_ = row->time;
}

[[gnu::flatten]] void Iterator::Next() {
  if (!valid_) return;
  scan_->Next();
  Load();
}

void Iterator::Seek(Vnode vnode, std::string_view key) {
  if (!scan_) return;
  scan_->Seek(vnode, key);
  Load();
}

absl::Status Iterator::status() const {
  if (scan_) return scan_->status();
  return status_.ok() ? MovedFrom() : status_;
}

absl::StatusOr<bool> Reader::Get(Vnode vnode, std::string_view key, std::string* value,
                                 EventTime* time) const {
  if (!source_) return MovedFrom();
  return source_->Get(vnode, key, {value, time});
}

absl::Status Reader::MultiGet(std::span<const RowKey> keys,
                              std::span<std::optional<Row>> rows) const {
  return source_ ? source_->MultiGet(keys, rows) : MovedFrom();
}

Iterator Reader::Scan(Vnode vnode, const ScanOptions& options) const {
  return Iterator(source_ ? source_->Scan(vnode, options) : MovedFrom());
}

Iterator Reader::Scan(const VnodeSet& vnodes, const ScanOptions& options) const {
  return Iterator(source_ ? source_->Scan(vnodes, options) : MovedFrom());
}

absl::StatusOr<std::optional<Bound>> Reader::GetWatermark(Vnode vnode) const {
  if (!source_) return MovedFrom();
  return source_->GetWatermark(vnode);
}

Writer::Writer(std::shared_ptr<internal::TableWriter> writer)
    : Reader(writer), writer_(std::move(writer)) {}

Writer::Writer(Writer&& other) noexcept
    : Reader(std::move(other.source_)), writer_(std::move(other.writer_)) {}

Writer& Writer::operator=(Writer&& other) noexcept {
  if (this == &other) return *this;
  if (writer_) writer_->Close();
  source_ = std::move(other.source_);
  writer_ = std::move(other.writer_);
  return *this;
}

Writer::~Writer() {
  if (writer_) writer_->Close();
}

absl::Status Writer::Put(Vnode vnode, std::string_view key, std::string_view value) {
  return writer_ ? writer_->Add({vnode, key, value}) : MovedFrom();
}

absl::Status Writer::Put(Vnode vnode, std::string_view key, std::string_view value,
                         EventTime time) {
  return writer_ ? writer_->Add({vnode, key, value, time}) : MovedFrom();
}

absl::Status Writer::Delete(Vnode vnode, std::string_view key) {
  return writer_ ? writer_->Add({.vnode = vnode, .key = key, .is_delete = true}) : MovedFrom();
}

absl::Status Writer::Seal(Epoch epoch, const SealOptions& options) {
  return writer_ ? writer_->Seal(epoch, options) : MovedFrom();
}

void Writer::Discard() {
  if (writer_) writer_->Discard();
}

absl::StatusOr<Reader> Snapshot::Read(std::string_view table) const {
  if (!state_) return MovedFrom();
  TM_RETURN_IF_ERROR(state_->core->CheckOpen());
  TM_ASSIGN_OR_RETURN(const internal::TableVersion* found,
                      state_->state->version.TableNamed(table));
  return internal::Access::Make<Reader>(
      std::make_shared<internal::SnapshotTable>(state_->core, *state_->state, *found, epoch_));
}

absl::StatusOr<ChangeIterator> Snapshot::Changes(std::string_view table, Epoch from,
                                                 const VnodeSet& vnodes) const {
  if (!state_) return MovedFrom();
  TM_RETURN_IF_ERROR(state_->core->CheckOpen());
  const internal::Version& version = state_->state->version;
  TM_ASSIGN_OR_RETURN(const internal::TableVersion* found, version.TableNamed(table));
  if (from > epoch_)
    return internal::InvalidArgument("changes up to epoch ", epoch_,
                                     " cannot begin at the later epoch ", from);
  TM_RETURN_IF_ERROR(version.CheckReadable(from));
  const internal::SnapshotTable source(state_->core, *state_->state, *found, epoch_);
  TM_ASSIGN_OR_RETURN(VnodeSet resolved, source.Resolve(vnodes));
  return ChangeIterator(std::make_unique<internal::OpenChanges>(state_->core, source,
                                                                std::move(resolved), from, epoch_));
}

ChangeIterator::ChangeIterator(std::unique_ptr<internal::OpenChanges> changes)
    : changes_(std::move(changes)) {}
ChangeIterator::ChangeIterator(ChangeIterator&& other) noexcept = default;
ChangeIterator& ChangeIterator::operator=(ChangeIterator&& other) noexcept = default;
ChangeIterator::~ChangeIterator() = default;

bool ChangeIterator::Valid() const {
  return changes_ && !changes_->core->closed && changes_->changes.Valid();
}

void ChangeIterator::Next() {
  if (Valid()) changes_->changes.Next();
}

Vnode ChangeIterator::vnode() const { return Valid() ? changes_->changes.vnode() : 0; }
std::string_view ChangeIterator::key() const { return Valid() ? changes_->changes.key() : ""; }
const std::optional<Row>& ChangeIterator::before() const {
  return Valid() ? changes_->changes.before() : NoRow();
}
const std::optional<Row>& ChangeIterator::after() const {
  return Valid() ? changes_->changes.after() : NoRow();
}

absl::Status ChangeIterator::status() const {
  if (!changes_) return MovedFrom();
  TM_RETURN_IF_ERROR(changes_->core->CheckOpen());
  return changes_->changes.status();
}

}  // namespace tidemark
