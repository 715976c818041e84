#include "tests/durability/job.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/status.h"
#include "base/text.h"

namespace tidemark::test {
namespace {

using internal::Cat;
using internal::Quote;

std::string KeyAt(step::Position position, WatermarkKind kind) {
  // In a time table keys come round again, with later times.
  if (kind == WatermarkKind::kTime) position %= 16;
  if (kind == WatermarkKind::kDescending) position = 9999 - position;
  const std::string digits = Cat("k", absl::Dec(position, absl::kZeroPad4));
  return Key().String(digits.substr(0, 4)).Rest(digits.substr(4)).ToString();
}

// Empty if the table has none.
std::string PrefixOf(const std::string& key, const TableOptions& options) {
  return key.substr(0, options.prefix_fields > 0 ? key.size() - 1 : options.prefix_length);
}

std::string ChangeableOptions(const TableOptions& options) {
  constexpr std::array kCodecs = {"auto", "none", "lz4", "zstd"};
  return Cat(" prefix=", options.prefix_length, " prefix-fields=", options.prefix_fields,
             " key=", options.key_format.ToString(),
             " compression=", kCodecs.at(static_cast<size_t>(options.compression)));
}

}  // namespace

Job::Job(std::unique_ptr<Store> store, SteppingExecutor& executor, Ledger& ledger,
         std::string& transcript)
    : store_(std::move(store)), executor_(executor), ledger_(ledger), transcript_(transcript) {
  StartFromLastCommit();
}

Job::~Job() { AwaitCommits(); }

void Job::StartFromLastCommit() {
  last_sealed_ = ledger_.latest().last_epoch();
  written_ = *ledger_.latest().commits.at(last_sealed_).contents;
  sealed_.clear();
}

const StoredState::Table* Job::Find(const std::string& name) const {
  const auto found = ledger_.latest().tables.find(name);
  return found == ledger_.latest().tables.end() ? nullptr : &found->second;
}

absl::StatusOr<Job::OpenTable*> Job::Opened(const std::string& name) {
  if (!tables_.contains(name)) {
    TM_ASSIGN_OR_RETURN(Writer writer, store_->NewWriter(name, {.first_epoch = last_sealed_ + 1}));
    tables_.emplace(name, OpenTable{std::move(writer)});
  }
  return &tables_.at(name);
}

void Job::AwaitCommits() {
  while (ledger_.under_way() > 0) executor_.StepOrSleep();
}

absl::Status Job::Change(Ledger::Change change, const std::function<absl::Status()>& call) {
  AwaitCommits();
  ledger_.Begin(std::move(change));
  absl::Status status = call();
  ledger_.End(status, /*sync=*/true);
  return status;
}

absl::Status Job::Do(const step::Create& create) {
  if (Find(create.table) != nullptr) return absl::OkStatus();
  constexpr std::array kKinds = {"ascending", "descending", "time"};
  Say(Cat("create ", create.table, " vnodes=", create.options.vnode_count,
          " watermark=", kKinds.at(static_cast<size_t>(create.options.watermark)),
          ChangeableOptions(create.options)));
  const StoredState::Table table{.id = transcript_.size(), .options = create.options};
  return Change([create, table](StoredState& state) { state.tables[create.table] = table; },
                [&] { return store_->CreateTable(create.table, create.options); });
}

absl::Status Job::Do(const step::Alter& alter) {
  if (Find(alter.table) == nullptr) return absl::OkStatus();
  TableOptions options = alter.options;
  options.watermark = Find(alter.table)->options.watermark;
  if (options == Find(alter.table)->options) return absl::OkStatus();
  AwaitCommits();
  TM_RETURN_IF_ERROR(Do(step::Commit{}));
  Say(Cat("alter ", alter.table, ChangeableOptions(options)));
  tables_.erase(alter.table);
  return Change(
      [name = alter.table, options](StoredState& state) {
        if (state.tables.contains(name)) state.tables.at(name).options = options;
      },
      [&] { return store_->AlterTable(alter.table, options); });
}

absl::Status Job::Do(const step::Drop& drop) {
  if (Find(drop.table) == nullptr) return absl::OkStatus();
  Say(Cat("drop ", drop.table));
  if (auto open = tables_.extract(drop.table)) open.mapped().writer.Discard();
  // If the drop fails, the table goes on from what was sealed.
  const uint64_t id = Find(drop.table)->id;
  const StoreContents& sealed = sealed_.empty()
                                    ? *ledger_.latest().commits.rbegin()->second.contents
                                    : *sealed_.rbegin()->second;
  written_[id] = sealed.contains(id) ? sealed.at(id) : TableContents();
  return Change([drop](StoredState& state) { state.tables.erase(drop.table); },
                [&] { return store_->DropTable(drop.table); });
}

absl::Status Job::Do(const step::Put& put) {
  if (Find(put.table) == nullptr) return absl::OkStatus();
  const auto [id, options] = *Find(put.table);
  std::string key = KeyAt(put.position, options.watermark);
  const std::string prefix = put.appends ? PrefixOf(key, options) : "";
  const bool timed = options.watermark == WatermarkKind::kTime;
  Say(Cat(prefix.empty() ? "put " : "append ", put.table, " ", put.vnode, " ",
          Quote(prefix.empty() ? key : prefix), " ", put.value,
          timed ? Cat(" time=", put.position) : ""));
  TM_ASSIGN_OR_RETURN(OpenTable* const table, Opened(put.table));
  if (prefix.empty()) {
    TM_RETURN_IF_ERROR(timed ? table->writer.Put(put.vnode, key, put.value, put.position)
                             : table->writer.Put(put.vnode, key, put.value));
  } else {
    TM_ASSIGN_OR_RETURN(const Key made,
                        timed ? table->writer.Append(put.vnode, prefix, put.value, put.position)
                              : table->writer.Append(put.vnode, prefix, put.value));
    key = made.ToString();
  }
  written_[id].rows[{put.vnode, key}] = {put.value, timed ? put.position : 0};
  return absl::OkStatus();
}

absl::Status Job::Do(const step::Delete& erase) {
  if (Find(erase.table) == nullptr) return absl::OkStatus();
  const auto [id, options] = *Find(erase.table);
  const std::string key = KeyAt(erase.position, options.watermark);
  const std::string prefix = erase.whole_prefix ? PrefixOf(key, options) : "";
  Say(Cat(prefix.empty() ? "delete " : "delete-prefix ", erase.table, " ", erase.vnode, " ",
          Quote(prefix.empty() ? key : prefix)));
  TM_ASSIGN_OR_RETURN(OpenTable* const table, Opened(erase.table));
  TM_RETURN_IF_ERROR(prefix.empty() ? table->writer.Delete(erase.vnode, key)
                                    : table->writer.DeletePrefix(erase.vnode, prefix));
  std::erase_if(written_[id].rows, [&](const auto& row) {
    const auto& [vnode, other] = row.first;
    return vnode == erase.vnode && (prefix.empty() ? other == key : other.starts_with(prefix));
  });
  return absl::OkStatus();
}

absl::Status Job::Do(const step::MoveWatermark& move) {
  if (Find(move.table) == nullptr) return absl::OkStatus();
  const WatermarkKind kind = Find(move.table)->options.watermark;
  const bool timed = kind == WatermarkKind::kTime;
  const std::string text = timed ? Cat(move.position) : KeyAt(move.position, kind);
  Say(Cat("watermark ", move.table, " ", move.vnodes.ToString(), " ", Quote(text)));
  TM_ASSIGN_OR_RETURN(OpenTable* const table, Opened(move.table));
  table->next_seal.watermarks.push_back(
      {move.vnodes, timed ? Bound(EventTime{move.position}) : Bound(text)});
  return absl::OkStatus();
}

absl::Status Job::Do(const step::Seal& /*seal*/) {
  Say(Cat("seal ", ++last_sealed_));
  for (auto& [name, table] : tables_) {
    const SealOptions options = std::exchange(table.next_seal, {});
    TM_RETURN_IF_ERROR(table.writer.Seal(last_sealed_, options));
    const bool descending = Find(name)->options.watermark == WatermarkKind::kDescending;
    auto& bounds = written_[Find(name)->id].watermarks;
    for (const auto& [vnodes, bound] : options.watermarks) {
      for (const Vnode vnode : VnodeSet::Range(0, kScriptVnodes)) {
        if (!vnodes.Contains(vnode)) continue;
        Bound& furthest = bounds.try_emplace(vnode, bound).first->second;
        furthest = descending ? std::min(furthest, bound) : std::max(furthest, bound);
      }
    }
  }
  sealed_[last_sealed_] = std::make_shared<const StoreContents>(written_);
  return absl::OkStatus();
}

absl::Status Job::Do(const step::Commit& commit) {
  if (ledger_.under_way() > 1) AwaitCommits();
  const Epoch committed = ledger_.latest().last_epoch();
  sealed_.erase(sealed_.begin(), sealed_.upper_bound(committed));
  const auto oldest = sealed_.upper_bound(ledger_.under_way() > 0 ? last_begun_ : committed);
  const bool seal = commit.seal || oldest == sealed_.end();
  if (seal) TM_RETURN_IF_ERROR(Do(step::Seal{}));
  const Epoch epoch = last_begun_ = seal ? last_sealed_ : oldest->first;

  // The metadata tells apart two commits of one epoch, on either side of a rollback or a crash.
  const CommitOptions options{.metadata = Cat("m", transcript_.size()), .sync = commit.sync};
  if (!commit.sync) Say("# without a sync:");
  if (!commit.wait) Say("# without waiting:");
  Say(Cat("commit ", epoch, " meta=", options.metadata));
  const Ledger::Change change = [epoch, options, contents = sealed_.at(epoch)](StoredState& state) {
    state.commits[epoch] = {options.metadata, contents};
    state.ApplyRetention();
  };
  if (commit.wait && ledger_.under_way() == 0) {
    ledger_.Begin(change);
    absl::Status status = store_->Commit(epoch, options);
    ledger_.End(status, commit.sync);
    return status;
  }
  ledger_.Begin(change);
  const auto done = [this, sync = commit.sync](const absl::Status& status) {
    ledger_.End(status, sync);
    if (!status.ok()) late_errors_.push_back(status);
  };
  if (transcript_.size() % 3 == 0) {
    Say("# that one as files");
    store_->CommitAsFiles(epoch, options, [done](const auto& files) { done(files.status()); });
  } else {
    store_->CommitAsync(epoch, options, done);
  }
  if (commit.wait) AwaitCommits();
  return absl::OkStatus();
}

absl::Status Job::Do(const step::Rollback& rollback) {
  AwaitCommits();
  const auto& commits = ledger_.latest().commits;
  const uint64_t back = std::min<uint64_t>(rollback.commits_back, commits.size() - 1);
  const Epoch epoch = std::next(commits.rbegin(), static_cast<ptrdiff_t>(back))->first;
  Say(Cat("rollback ", epoch));
  for (auto& [name, table] : tables_) table.writer.Discard();
  tables_.clear();
  // If the rollback fails, the job goes on from what was sealed.
  written_ = sealed_.empty() ? *commits.rbegin()->second.contents : *sealed_.rbegin()->second;
  const auto call = [&] { return store_->Rollback(epoch); };
  const auto change = [epoch](StoredState& state) {
    state.commits.erase(state.commits.upper_bound(epoch), state.commits.end());
  };
  TM_RETURN_IF_ERROR(back == 0 ? call() : Change(change, call));
  StartFromLastCommit();
  return absl::OkStatus();
}

absl::Status Job::Do(const step::Retain& retain) {
  if (retain.commits == ledger_.latest().retained) return absl::OkStatus();
  Say(Cat("retain ", retain.commits));
  return Change(
      [retain](StoredState& state) {
        state.retained = retain.commits;
        state.ApplyRetention();
      },
      [&] { return store_->SetRetention({.commits = retain.commits}); });
}

absl::Status Job::Do(const step::Flush& /*flush*/) {
  Say("flush");
  return store_->Flush();
}

absl::Status Job::Do(const step::Compact& compact) {
  if (Find(compact.table) == nullptr) return absl::OkStatus();
  Say(Cat("compact ", compact.table));
  return store_->Compact(compact.table);
}

absl::Status Job::Do(const step::Settle& /*settle*/) {
  Say("settle");
  return store_->WaitForIdle();
}

absl::Status Job::Do(const step::TakeSnapshot& /*take*/) {
  AwaitCommits();
  Say("snapshot s");
  TM_ASSIGN_OR_RETURN(Snapshot snapshot, store_->NewSnapshot());
  snapshot_ = {std::move(snapshot), ledger_.latest()};
  return absl::OkStatus();
}

absl::Status Job::Do(const step::Scan& /*scan*/) {
  const auto check = [](const Reader& reader, const StoredState::Table& table,
                        const StoreContents& contents) {
    const auto found = Describe(reader, table.options);
    return found.ok() ? ExpectSameText(*found, Describe(table, contents)) : found.status();
  };
  for (const auto& [name, table] : std::map(ledger_.latest().tables)) {
    Say(Cat("scan ", name, " all"));
    TM_ASSIGN_OR_RETURN(const OpenTable* open, Opened(name));
    TM_RETURN_IF_ERROR(check(open->writer, table, written_));
  }
  if (!snapshot_) return absl::OkStatus();
  for (const auto& [name, table] : snapshot_->state.tables) {
    Say(Cat("scan ", name, " all snapshot=s"));
    TM_ASSIGN_OR_RETURN(const Reader reader, snapshot_->snapshot.Read(name));
    TM_RETURN_IF_ERROR(check(reader, table, *snapshot_->state.commits.rbegin()->second.contents));
  }
  return absl::OkStatus();
}

}  // namespace tidemark::test
