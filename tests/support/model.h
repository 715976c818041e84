// The contract as plainly as it can be put: every write and watermark is kept, and every read works
// its answer out from the visibility rule. It shares no code with the store.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tidemark/tidemark.h"

namespace tidemark::test {

inline constexpr Epoch kUnsealed = UINT64_MAX;

struct ScannedRow {
  Vnode vnode = 0;
  std::string key;
  Row row;

  bool operator==(const ScannedRow&) const = default;
};

struct ChangedRow {
  Vnode vnode = 0;
  std::string key;
  std::optional<Row> before;
  std::optional<Row> after;

  bool operator==(const ChangedRow&) const = default;
};

struct ModelTable {
  // No row stands for a delete.
  void Write(Vnode vnode, const std::string& key, std::optional<Row> row) {
    rows[{vnode, key}][kUnsealed] = std::move(row);
  }
  void DeletePrefix(Vnode vnode, const std::string& prefix);
  std::optional<std::string> PrefixOf(const std::string& key) const;
  void Seal(const VnodeSet& vnodes, Epoch epoch, const SealOptions& seal);
  void ForgetAbove(Epoch epoch, const VnodeSet& vnodes = VnodeSet::All());

  std::optional<Bound> WatermarkAt(Vnode vnode, Epoch epoch) const;
  std::optional<Row> Get(Vnode vnode, const std::string& key, Epoch epoch) const {
    return Get(vnode, key, epoch, epoch);
  }
  std::optional<Row> Get(Vnode vnode, const std::string& key, Epoch epoch,
                         Epoch watermark_epoch) const;
  // Takes no notice of the limit.
  std::vector<ScannedRow> Scan(const VnodeSet& vnodes, const ScanOptions& scan, Epoch epoch) const;
  std::vector<ChangedRow> Changes(const VnodeSet& vnodes, Epoch from, Epoch to) const;

  TableOptions options;
  std::map<std::pair<Vnode, std::string>, std::map<Epoch, std::optional<Row>>> rows = {};
  std::map<Vnode, std::map<Epoch, Bound>> watermarks = {};
};

struct Model {
  Epoch committed() const { return commits.back().epoch; }
  void Commit(CommitInfo commit);
  void SetRetention(const Retention& rule);
  void AdvanceSafeEpoch(Epoch epoch);
  void Rollback(Epoch epoch);
  // All that is above `epoch`. With the last commit, this is what reopening does.
  void Forget(Epoch epoch);

  std::map<std::string, ModelTable> tables;
  std::vector<CommitInfo> commits = {{}};
  Epoch safe_epoch = 0;
  Retention retention;
  std::vector<WallTime> doubted;  // The readings of the last commits, if all were far behind.
};

// Up to `most` rows. An error ends the test, by throwing.
std::vector<ScannedRow> Drain(Iterator& rows, size_t most = SIZE_MAX);
inline std::vector<ScannedRow> Drain(Iterator&& rows) { return Drain(rows); }
std::vector<ChangedRow> Drain(ChangeIterator changes);
std::string Show(const std::vector<ScannedRow>& rows);

}  // namespace tidemark::test
