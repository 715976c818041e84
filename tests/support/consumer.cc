#include "tests/support/consumer.h"

#include <algorithm>
#include <stdexcept>

#include "base/status.h"
#include "tests/support/status_matchers.h"

namespace tidemark::test {
namespace {

void Require(bool holds, std::string_view what) {
  if (!holds) throw std::runtime_error(internal::Cat("a consumer ", what));
}

}  // namespace

bool Consumer::MayBeLost(const CommitInfo& seen, const Store& writer) const {
  const auto is_seen = [&](const CommitInfo& commit) {
    return commit == seen && commit.id == seen.id;
  };
  return (last_drop_ && *last_drop_ >= seen.epoch) || seen.epoch < writer.SafeEpoch() ||
         std::ranges::none_of(writer.ListCommits(), is_seen);
}

void Consumer::FinishScan(Copy& copy, const Store& writer) const {
  if (!copy.scan) return;
  Iterator row = *std::exchange(copy.scan, std::nullopt);
  auto expected = copy.rows.begin();
  for (; row.Valid(); row.Next(), ++expected) {
    Require(expected != copy.rows.end() &&
                expected->first == std::pair(row.vnode(), std::string(row.key())) &&
                expected->second.value == row.value(),
            "scanned a wrong row");
  }
  if (absl::IsOutOfRange(row.status()) && MayBeLost(copy.seen, writer)) return;
  ThrowIfError(row.status());
  Require(expected == copy.rows.end(), "scanned too few rows");
}

bool Consumer::Apply(const Snapshot& snapshot, const std::string& table, Copy& copy,
                     const Store& writer) {
  absl::StatusOr<ChangeIterator> changes = snapshot.ChangesSince(table, copy.seen);
  if (absl::IsOutOfRange(changes.status())) {
    Require(MayBeLost(copy.seen, writer), "lost its place without cause");
    ++tally_.losses;
    return false;
  }
  for (const ChangedRow& change : Drain(Must(std::move(changes)))) {
    const auto old = copy.rows.extract({change.vnode, change.key});
    Require(change.before == (old ? std::optional(old.mapped()) : std::nullopt),
            "was told of a row that it does not have");
    Require(change.before != change.after, "was told of no change");
    if (change.after) copy.rows[{change.vnode, change.key}] = *change.after;
  }
  ++tally_.batches;
  return true;
}

void Consumer::CatchUp(const std::string& location, Options options, const Store& writer,
                       const Model& model) {
  for (auto& [name, copy] : copies_) FinishScan(copy, writer);
  options.read_only = true;
  if (!follower_) follower_ = Must(Store::Open(location, options));
  ThrowIfError(follower_->Refresh());
  Require(follower_->ListCommits() == model.commits, "sees other commits");
  const Snapshot snapshot = Must(follower_->NewSnapshot());
  for (const auto& [name, table] : model.tables) {
    Rows expected;
    for (const ScannedRow& row : table.Scan(VnodeSet::All(), {}, model.committed()))
      expected[{row.vnode, row.key}] = row.row;
    const auto [place, is_new] = copies_.try_emplace(name);
    Copy& copy = place->second;
    if (is_new || !Apply(snapshot, name, copy, writer)) copy.rows = expected;
    Require(copy.rows == expected, "has a copy that differs from the table");
    copy.seen = Must(snapshot.Commit());
    copy.scan = Must(snapshot.Read(name)).Scan(VnodeSet::All());
  }
}

}  // namespace tidemark::test
