#include "tests/durability/ledger.h"

#include <algorithm>

#include "base/status.h"

namespace tidemark::test {
namespace {

using internal::Cat;

bool IsDead(WatermarkKind kind, const Bound& bound, const std::string& key, EventTime time) {
  if (kind == WatermarkKind::kTime) return time < std::get<EventTime>(bound);
  const auto& limit = std::get<std::string>(bound);
  return kind == WatermarkKind::kAscending ? key < limit : key.substr(0, limit.size()) > limit;
}

std::string RowLine(Vnode vnode, std::string_view key, std::string_view value, EventTime time) {
  return Cat("row ", vnode, " ", key, " ", time, " ", value, "\n");
}

std::string WatermarkLine(Vnode vnode, const Bound& bound) {
  return std::visit([&](const auto& at) { return Cat("watermark ", vnode, " ", at, "\n"); }, bound);
}

std::string TableLine(std::string_view name, const TableOptions& options) {
  return Cat("table ", name, " ", options.vnode_count, " ", static_cast<int>(options.watermark),
             " ", options.prefix_length, " ", static_cast<int>(options.compression),
             options.key_format.empty()
                 ? ""
                 : Cat(" ", options.key_format.ToString(), " ", options.prefix_fields),
             "\n");
}

std::string HeadLine(Epoch last, Epoch safe, uint64_t retained) {
  return Cat("committed ", last, " safe ", safe, " retain ", retained, "\n");
}

}  // namespace

void StoredState::ApplyRetention() {
  while (commits.size() > retained) commits.erase(commits.begin());
}

std::string Describe(const StoredState::Table& table, const StoreContents& contents) {
  const auto found = contents.find(table.id);
  if (found == contents.end()) return "";
  const auto& [rows, watermarks] = found->second;
  std::string text;
  for (const auto& [vnode, bound] : watermarks) text += WatermarkLine(vnode, bound);
  for (const auto& [place, row] : rows) {
    const auto& [vnode, key] = place;
    const auto bound = watermarks.find(vnode);
    if (bound == watermarks.end() ||
        !IsDead(table.options.watermark, bound->second, key, row.time)) {
      text += RowLine(vnode, key, row.value, row.time);
    }
  }
  return text;
}

absl::StatusOr<std::string> Describe(const Reader& reader, const TableOptions& options,
                                     const VnodeSet& held) {
  std::string text;
  for (const Vnode vnode : VnodeSet::Range(0, options.vnode_count)) {
    if (!held.Contains(vnode)) continue;
    TM_ASSIGN_OR_RETURN(const auto bound, reader.GetWatermark(vnode));
    if (bound) text += WatermarkLine(vnode, *bound);
  }
  std::string value;
  Iterator row = reader.Scan(VnodeSet::All());
  for (; row.Valid(); row.Next()) {
    text += RowLine(row.vnode(), row.key(), row.value(), row.time());
    // Gets go another way, through the filters.
    TM_ASSIGN_OR_RETURN(const bool found, reader.Get(row.vnode(), row.key(), &value));
    if (!found || value != row.value()) text += "but a get disagrees\n";
  }
  TM_RETURN_IF_ERROR(row.status());
  return text;
}

std::string Describe(const StoredState& state) {
  std::string text = HeadLine(state.last_epoch(), state.commits.begin()->first, state.retained);
  for (const auto& [epoch, commit] : state.commits) {
    text += Cat("commit ", epoch, " ", commit.metadata, "\n");
    for (const auto& [name, table] : state.tables) {
      text += TableLine(name, table.options) + Describe(table, *commit.contents);
    }
  }
  return text;
}

absl::StatusOr<std::string> Describe(const Store& store) {
  std::string text =
      HeadLine(store.LastCommit().epoch, store.SafeEpoch(), store.GetRetention().commits);
  for (const CommitInfo& commit : store.ListCommits()) {
    text += Cat("commit ", commit.epoch, " ", commit.metadata, "\n");
    TM_ASSIGN_OR_RETURN(const Snapshot snapshot, store.NewSnapshot(commit.epoch));
    for (const TableInfo& table : store.ListTables()) {
      TM_ASSIGN_OR_RETURN(const Reader reader, snapshot.Read(table.name));
      TM_ASSIGN_OR_RETURN(const std::string rows,
                          Describe(reader, table.options, store.HeldVnodes()));
      text += TableLine(table.name, table.options) + rows;
    }
  }
  return text;
}

absl::Status ExpectSameText(std::string_view found, std::string_view expected) {
  if (found == expected) return absl::OkStatus();
  const size_t same = std::ranges::mismatch(found, expected).in1 - found.begin();
  const size_t start = found.substr(0, same).rfind('\n') + 1;
  const auto line = [&](std::string_view text) {
    return text.substr(start, std::min<size_t>(text.find('\n', start) - start, 80));
  };
  return absl::InternalError(
      Cat("found \"", line(found), "\" in place of \"", line(expected), "\""));
}

void Ledger::End(const absl::Status& status, bool sync) {
  const Change change = std::move(under_way_.front());
  under_way_.pop_front();
  if (absl::IsUnknown(status)) in_doubt_.push_back(change);
  if (!status.ok()) return;
  StoredState next = latest();
  change(next);
  if (sync) acknowledged_.clear();
  acknowledged_.push_back(std::move(next));
}

absl::StatusOr<StoredState> Ledger::Identify(const Store& store, Loss loss) const {
  std::vector<Change> open = in_doubt_;
  open.insert(open.end(), under_way_.begin(), under_way_.end());
  std::vector<StoredState> possible = {latest()};
  for (const Change& change : open) {
    for (StoredState state : std::vector(possible)) {
      change(state);
      possible.push_back(std::move(state));
    }
  }
  if (loss == Loss::kPower) {
    possible.insert(possible.end(), acknowledged_.begin(), acknowledged_.end() - 1);
  }

  TM_ASSIGN_OR_RETURN(const std::string found, Describe(store));
  absl::Status closest =
      absl::InternalError(Cat("the store is at commit ", store.LastCommit().epoch,
                              ", and the last one acknowledged is ", latest().last_epoch()));
  for (StoredState& state : possible) {
    if (state.last_epoch() != store.LastCommit().epoch) continue;
    closest = ExpectSameText(found, Describe(state));
    if (closest.ok()) return std::move(state);
  }
  return closest;
}

}  // namespace tidemark::test
