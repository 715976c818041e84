#include "tests/support/model.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "tests/support/status_matchers.h"

namespace tidemark::test {
namespace {

bool IsFurther(WatermarkKind kind, const Bound& a, const Bound& b) {
  if (kind != WatermarkKind::kDescending) return a > b;
  // A descending bound hides the keys above itself followed by endless \xff.
  std::string x = std::get<std::string>(a);
  std::string y = std::get<std::string>(b);
  const size_t size = std::max(x.size(), y.size());
  x.resize(size, '\xff');
  y.resize(size, '\xff');
  return x < y;
}

bool IsDead(WatermarkKind kind, const Bound& bound, const std::string& key, const Row& row) {
  if (kind == WatermarkKind::kTime) return row.time < std::get<EventTime>(bound);
  const auto& mark = std::get<std::string>(bound);
  return kind == WatermarkKind::kAscending ? key < mark : key.substr(0, mark.size()) > mark;
}

}  // namespace

void ModelTable::DeletePrefix(Vnode vnode, const std::string& prefix) {
  for (auto& [place, versions] : rows) {
    if (place.first == vnode && place.second.starts_with(prefix)) versions[kUnsealed].reset();
  }
}

std::optional<std::string> ModelTable::PrefixOf(const std::string& key) const {
  size_t size = options.prefix_length;
  if (options.prefix_fields > 0) {
    KeyReader fields(key);
    for (const Field field : std::span(options.key_format.begin(), options.prefix_fields)) {
      const bool is_there = field == Field::kString  ? fields.String().ok()
                            : field == Field::kSized ? fields.Sized().ok()
                                                     : fields.Uint64().ok();
      if (!is_there) return std::nullopt;
    }
    size = key.size() - fields.rest().size();
  }
  if (size == 0 || size > key.size()) return std::nullopt;
  return key.substr(0, size);
}

void ModelTable::Seal(const VnodeSet& vnodes, Epoch epoch, const SealOptions& seal) {
  for (auto& [place, versions] : rows) {
    if (!vnodes.Contains(place.first)) continue;
    if (auto unsealed = versions.extract(kUnsealed)) versions[epoch] = std::move(unsealed.mapped());
  }
  for (const Watermark& watermark : seal.watermarks) {
    for (const Vnode vnode : watermark.vnodes& vnodes) {
      const std::optional<Bound> current = WatermarkAt(vnode, epoch);
      if (!current || IsFurther(options.watermark, watermark.bound, *current))
        watermarks[vnode][epoch] = watermark.bound;
    }
  }
}

void ModelTable::ForgetAbove(Epoch epoch, const VnodeSet& vnodes) {
  for (auto& [place, versions] : rows) {
    if (vnodes.Contains(place.first)) versions.erase(versions.upper_bound(epoch), versions.end());
  }
  for (auto& [vnode, bounds] : watermarks) {
    if (vnodes.Contains(vnode)) bounds.erase(bounds.upper_bound(epoch), bounds.end());
  }
}

std::optional<Bound> ModelTable::WatermarkAt(Vnode vnode, Epoch epoch) const {
  const auto bounds = watermarks.find(vnode);
  if (bounds == watermarks.end()) return std::nullopt;
  const auto after = bounds->second.upper_bound(epoch);
  if (after == bounds->second.begin()) return std::nullopt;
  return std::prev(after)->second;
}

std::optional<Row> ModelTable::Get(Vnode vnode, const std::string& key, Epoch epoch,
                                   Epoch watermark_epoch) const {
  const auto versions = rows.find({vnode, key});
  if (versions == rows.end()) return std::nullopt;
  const auto after = versions->second.upper_bound(epoch);
  if (after == versions->second.begin()) return std::nullopt;
  const std::optional<Row>& newest = std::prev(after)->second;
  const std::optional<Bound> bound = WatermarkAt(vnode, watermark_epoch);
  if (newest && bound && IsDead(options.watermark, *bound, key, *newest)) return std::nullopt;
  return newest;
}

std::vector<ScannedRow> ModelTable::Scan(const VnodeSet& vnodes, const ScanOptions& scan,
                                         Epoch epoch) const {
  std::vector<ScannedRow> found;
  for (const auto& [place, versions] : rows) {
    const auto& [vnode, key] = place;
    if (!vnodes.Contains(vnode) || !key.starts_with(scan.prefix.view())) continue;
    if ((scan.from && key < scan.from->view()) || (scan.to && key >= scan.to->view())) continue;
    const std::optional<Row> row = Get(vnode, key, epoch);
    if (row && (!scan.since || row->time >= *scan.since)) found.push_back({vnode, key, *row});
  }
  if (scan.by_key) std::ranges::stable_sort(found, {}, &ScannedRow::key);
  if (scan.reverse) std::ranges::reverse(found);
  return found;
}

std::vector<ChangedRow> ModelTable::Changes(const VnodeSet& vnodes, Epoch from, Epoch to) const {
  std::vector<ChangedRow> changes;
  for (const auto& [place, versions] : rows) {
    const auto& [vnode, key] = place;
    ChangedRow change{vnode, key, Get(vnode, key, from, to), Get(vnode, key, to)};
    if (vnodes.Contains(vnode) && change.before != change.after)
      changes.push_back(std::move(change));
  }
  return changes;
}

void Model::Commit(CommitInfo commit) {
  if (commit.time >= commits.back().time - std::chrono::minutes(1)) {
    doubted.clear();
  } else if (doubted.push_back(commit.time); doubted.size() > 1) {
    const WallTime before = doubted[doubted.size() - 2];
    std::set<WallTime> ahead;
    for (const CommitInfo& other : commits) {
      if (other.time > before) ahead.insert(other.time);
    }
    if (ahead.size() < doubted.size()) {
      for (CommitInfo& other : commits) other.time = std::min(other.time, before);
      doubted.clear();
    }
  }
  commit.time = std::max(commit.time, commits.back().time);
  commits.push_back(std::move(commit));
  SetRetention(retention);
}

void Model::SetRetention(const Retention& rule) {
  retention = rule;
  WallTime now = doubted.empty() ? commits.back().time : doubted.back();
  if (doubted.empty() && commits.size() > 1) {
    const WallTime before = commits[commits.size() - 2].time;
    if (now - before > std::chrono::days(1)) now = before;
  }
  // From the newest back, until both rules have all that they ask for.
  for (size_t kept = 1; kept <= commits.size(); ++kept) {
    const size_t i = commits.size() - kept;
    const WallTime start = now - rule.age;
    const bool covers_age = rule.age.count() == 0 || commits[i].time < start ||
                            (commits[i].time == start && (i == 0 || commits[i - 1].time < start));
    if (kept >= rule.commits && covers_age) {
      AdvanceSafeEpoch(commits[i].epoch);
      return;
    }
  }
}

void Model::AdvanceSafeEpoch(Epoch epoch) {
  safe_epoch = std::max(safe_epoch, epoch);
  std::erase_if(commits, [&](const CommitInfo& commit) { return commit.epoch < safe_epoch; });
}

void Model::Rollback(Epoch epoch) {
  doubted.clear();
  Forget(epoch);
}

void Model::Forget(Epoch epoch) {
  std::erase_if(commits, [&](const CommitInfo& commit) { return commit.epoch > epoch; });
  for (auto& [name, table] : tables) table.ForgetAbove(epoch);
}

std::vector<ScannedRow> Drain(Iterator& rows, size_t most) {
  std::vector<ScannedRow> found;
  for (; found.size() < most && rows.Valid(); rows.Next()) {
    found.push_back(
        {rows.vnode(), std::string(rows.key()), {std::string(rows.value()), rows.time()}});
  }
  ThrowIfError(rows.status());
  return found;
}

std::vector<ChangedRow> Drain(ChangeIterator changes) {
  std::vector<ChangedRow> found;
  for (; changes.Valid(); changes.Next()) {
    found.push_back(
        {changes.vnode(), std::string(changes.key()), changes.before(), changes.after()});
  }
  ThrowIfError(changes.status());
  return found;
}

std::string Show(const std::vector<ScannedRow>& rows) {
  std::string text;
  for (const auto& [vnode, key, row] : rows) {
    text += internal::Cat(text.empty() ? "" : " ", vnode, ":", internal::Quote(key), "=",
                          internal::Quote(row.value));
    if (row.time != 0) text += internal::Cat("@", row.time);
  }
  return text;
}

}  // namespace tidemark::test
