// The public handles that read and write rows. Each hands its calls to what stands behind it,
// and lets no exception out. In a forked child they destroy nothing.
#include <utility>

#include "base/status.h"
#include "engine/engine.h"
#include "engine/read/open_changes.h"
#include "engine/runtime/access.h"
#include "engine/write/table_writer.h"

namespace tidemark {
namespace {

using internal::Catching;
using internal::OpenChanges;

absl::Status MovedFrom() { return internal::FailedPrecondition("the handle has been moved from"); }

// Calls `call` with what stands behind a handle.
template <typename Pointer, typename Call>
[[gnu::always_inline]] inline auto Through(const Pointer& target, Call call) noexcept {
  return Catching([&]() -> decltype(call(*target)) {
    if (!target) return MovedFrom();
    return call(*target);
  });
}

const std::optional<Row>& NoRow() {
  static constexpr std::optional<Row> kNone;
  return kNone;
}

template <typename Open>
void LetGo(std::unique_ptr<Open>& open) {
  if (open && !open->context().life.birthplace().is_here()) std::ignore = open.release();
  open.reset();
}

// Calls `call(pin, state, table)`.
template <typename Call>
auto WithTable(const std::shared_ptr<const internal::PinnedState>& pin, std::string_view name,
               Call call) {
  using Result = decltype(call(*pin, *pin->state(), *pin->state()->version.tables[0]));
  return Through(pin, [&](const internal::PinnedState& pinned) -> Result {
    TM_RETURN_IF_ERROR(pinned.context->life.CheckOpen());
    const auto state = pinned.state();
    TM_ASSIGN_OR_RETURN(const internal::TableVersion* table, state->version.TableNamed(name));
    return call(pinned, *state, *table);
  });
}

}  // namespace

Iterator::Iterator(absl::StatusOr<std::unique_ptr<internal::OpenScan>> scan) {
  if (scan.ok()) {
    scan_ = *std::move(scan);
    try {
      Load();
    } catch (...) {
      EndAfterException();
    }
  } else {
    status_ = std::move(scan).status();
  }
}

Iterator::Iterator(Iterator&& other) noexcept { *this = std::move(other); }

Iterator& Iterator::operator=(Iterator&& other) noexcept {
  if (this == &other) return *this;
  LetGo(scan_);
  scan_ = std::move(other.scan_);
  status_ = other.status_;
  valid_ = std::exchange(other.valid_, false);
  vnode_ = other.vnode_;
  key_ = other.key_;
  value_ = other.value_;
  time_ = other.time_;
  return *this;
}

Iterator::~Iterator() { LetGo(scan_); }

void Iterator::EndAfterException() {
  status_ = internal::StatusOfException();
  scan_.reset();
  valid_ = false;
  key_ = value_ = {};
}

void Iterator::Load() {
  const internal::RowView* row = scan_->row();
  if (row == nullptr && scan_->follows()) [[unlikely]] {
    internal::OpenScan::GoOnAfterLoss(scan_);
    row = scan_->row();
  }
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
  try {
    scan_->Next();
    Load();
  } catch (...) {
    EndAfterException();
  }
}

void Iterator::Seek(Vnode vnode, std::string_view key) {
  if (!scan_) return;
  try {
    scan_->Seek(vnode, key);
    Load();
  } catch (...) {
    EndAfterException();
  }
}

absl::Status Iterator::status() const {
  if (!status_.ok()) return status_;
  return Through(scan_, [](const auto& scan) { return scan.status(); });
}

absl::StatusOr<bool> Reader::Get(Vnode vnode, std::string_view key, std::string* value,
                                 EventTime* time) const {
  return Through(source_, [&](auto& source) { return source.Get(vnode, key, {value, time}); });
}

absl::Status Reader::MultiGet(std::span<const RowKey> keys,
                              std::span<std::optional<Row>> rows) const {
  return Through(source_, [&](auto& source) { return source.MultiGet(keys, rows); });
}

Iterator Reader::Scan(Vnode vnode, const ScanOptions& options) const {
  return Iterator(Through(source_, [&](auto& source) { return source.Scan(vnode, options); }));
}

Iterator Reader::Scan(const VnodeSet& vnodes, const ScanOptions& options) const {
  return Iterator(Through(source_, [&](auto& source) { return source.Scan(vnodes, options); }));
}

absl::StatusOr<std::optional<Bound>> Reader::GetWatermark(Vnode vnode) const {
  return Through(source_, [&](auto& source) { return source.GetWatermark(vnode); });
}

TableOptions Reader::table_options() const { return source_ ? source_->options() : TableOptions(); }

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
  return Through(writer_, [&](auto& writer) { return writer.Add({vnode, key, value}); });
}

absl::Status Writer::Put(Vnode vnode, std::string_view key, std::string_view value,
                         EventTime time) {
  return Through(writer_, [&](auto& writer) { return writer.Add({vnode, key, value, time}); });
}

absl::Status Writer::Delete(Vnode vnode, std::string_view key) {
  return Through(writer_, [&](auto& writer) {
    return writer.Add({.vnode = vnode, .key = key, .is_delete = true});
  });
}

absl::Status Writer::DeletePrefix(Vnode vnode, std::string_view prefix) {
  return Through(writer_, [&](auto& writer) { return writer.DeletePrefix(vnode, prefix); });
}

absl::StatusOr<Key> Writer::Append(Vnode vnode, std::string_view prefix, std::string_view value) {
  return Through(writer_, [&](auto& writer) { return writer.Append({vnode, prefix, value}); });
}

absl::StatusOr<Key> Writer::Append(Vnode vnode, std::string_view prefix, std::string_view value,
                                   EventTime time) {
  return Through(writer_,
                 [&](auto& writer) { return writer.Append({vnode, prefix, value, time}); });
}

absl::Status Writer::Seal(Epoch epoch, const SealOptions& options) {
  return Through(writer_, [&](auto& writer) { return writer.Seal(epoch, options); });
}

void Writer::Discard() {
  if (writer_) writer_->Discard();
}

absl::StatusOr<Reader> Snapshot::Read(std::string_view table) const {
  return WithTable(
      state_, table,
      [&](const auto& pin, const auto& state, const auto& found) -> absl::StatusOr<Reader> {
        return internal::Access::Make<Reader>(
            internal::ShareInProcess(new internal::SnapshotTable(pin, state, found, epoch_)));
      });
}

absl::StatusOr<ChangeIterator> Snapshot::Changes(std::string_view table, Epoch from,
                                                 const VnodeSet& vnodes) const {
  TM_ASSIGN_OR_RETURN(
      auto changes,
      WithTable(state_, table, [&](const auto& pin, const auto& state, const auto& found) {
        return OpenChanges::Open(pin, state, found, vnodes, from, epoch_,
                                 OpenChanges::Expiry::kIsNoChange);
      }));
  return ChangeIterator(std::move(changes));
}

absl::StatusOr<ChangeIterator> Snapshot::ChangesSince(std::string_view table,
                                                      const CommitInfo& seen,
                                                      const VnodeSet& vnodes) const {
  const auto open = [&](const auto& pin, const auto& state,
                        const auto& found) -> absl::StatusOr<std::unique_ptr<OpenChanges>> {
    TM_RETURN_IF_ERROR(OpenChanges::CheckSeen(state.version, found, seen));
    return OpenChanges::Open(pin, state, found, vnodes, seen.epoch, epoch_,
                             OpenChanges::Expiry::kIsAChange);
  };
  TM_ASSIGN_OR_RETURN(auto changes, WithTable(state_, table, open));
  return ChangeIterator(std::move(changes));
}

absl::StatusOr<CommitInfo> Snapshot::Commit() const {
  return Through(state_, [&](const internal::PinnedState& pin) -> absl::StatusOr<CommitInfo> {
    TM_RETURN_IF_ERROR(pin.context->life.CheckOpen());
    const auto state = pin.state();
    TM_ASSIGN_OR_RETURN(const CommitInfo* commit, state->version.CommitAt(epoch_));
    return *commit;
  });
}

ChangeIterator::ChangeIterator(std::unique_ptr<internal::OpenChanges> changes)
    : changes_(std::move(changes)) {}
ChangeIterator::ChangeIterator(ChangeIterator&& other) noexcept = default;
ChangeIterator& ChangeIterator::operator=(ChangeIterator&& other) noexcept {
  if (this == &other) return *this;
  LetGo(changes_);
  changes_ = std::move(other.changes_);
  return *this;
}

ChangeIterator::~ChangeIterator() { LetGo(changes_); }

bool ChangeIterator::Valid() const { return changes_ && changes_->change() != nullptr; }

void ChangeIterator::Next() {
  if (Valid()) changes_->Next();
}

Vnode ChangeIterator::vnode() const { return Valid() ? changes_->change()->vnode() : 0; }
std::string_view ChangeIterator::key() const { return Valid() ? changes_->change()->key() : ""; }
const std::optional<Row>& ChangeIterator::before() const {
  return Valid() ? changes_->change()->before() : NoRow();
}
const std::optional<Row>& ChangeIterator::after() const {
  return Valid() ? changes_->change()->after() : NoRow();
}

absl::Status ChangeIterator::status() const {
  return Through(changes_, [](const OpenChanges& open) { return open.status(); });
}

}  // namespace tidemark
