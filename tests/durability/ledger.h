// What a store may hold after a crash. Each state is kept whole, the plainest way, and compared
// with a store as text.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tidemark/store.h"

namespace tidemark::test {

struct TableContents {
  std::map<std::pair<Vnode, std::string>, Row> rows;  // Dead ones too.
  std::map<Vnode, Bound> watermarks;
};

// By table id. A table that is not there is empty.
using StoreContents = std::map<uint64_t, TableContents>;

// All that a store keeps across a reopening.
struct StoredState {
  struct Table {
    uint64_t id;
    TableOptions options;
  };
  struct Commit {
    std::string metadata;
    std::shared_ptr<const StoreContents> contents = std::make_shared<const StoreContents>();
  };

  Epoch last_epoch() const { return commits.rbegin()->first; }
  void ApplyRetention();

  std::map<std::string, Table> tables;
  std::map<Epoch, Commit> commits = {{0, {}}};  // The first is the safe epoch.
  uint64_t retained = Retention().commits;
};

// The same text from a model and from a store, if they agree.
std::string Describe(const StoredState::Table& table, const StoreContents& contents);
absl::StatusOr<std::string> Describe(const Reader& reader, const TableOptions& options,
                                     const VnodeSet& held = VnodeSet::All());
std::string Describe(const StoredState& state);
absl::StatusOr<std::string> Describe(const Store& store);

// An error that shows the first line in which they differ.
absl::Status ExpectSameText(std::string_view found, std::string_view expected);

enum class Loss : uint8_t { kProcess, kPower };

class Ledger {
 public:
  using Change = std::function<void(StoredState&)>;

  explicit Ledger(StoredState durable = {}) : acknowledged_{std::move(durable)} {}

  const StoredState& latest() const { return acknowledged_.back(); }
  size_t under_way() const { return under_way_.size(); }

  // Changes end in the order in which they begin. One that ends with UNKNOWN stays in doubt.
  void Begin(Change change) { under_way_.push_back(std::move(change)); }
  void End(const absl::Status& status, bool sync);

  // The state that the store is in, or an error if it may be in none such after `loss`.
  absl::StatusOr<StoredState> Identify(const Store& store, Loss loss) const;

 private:
  std::vector<StoredState> acknowledged_;  // From the last that is known to be durable.
  std::vector<Change> in_doubt_;
  std::deque<Change> under_way_;
};

}  // namespace tidemark::test
