// Follows a store from outside, and keeps a copy of each table by ChangesSince.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tests/support/model.h"

namespace tidemark::test {

// A copy that differs from the model throws, and so does a place that is lost without cause.
class Consumer {
 public:
  struct Tally {
    int batches = 0;  // That were applied.
    int losses = 0;
  };

  // `writer` is between commits, and `model` is what it holds.
  void CatchUp(const std::string& location, Options options, const Store& writer,
               const Model& model);
  void NoteDrop(Epoch committed) { last_drop_ = std::max(last_drop_.value_or(0), committed); }
  const Tally& tally() const { return tally_; }

 private:
  using Rows = std::map<std::pair<Vnode, std::string>, Row>;
  struct Copy {
    CommitInfo seen;
    Rows rows;
    std::optional<Iterator> scan;  // Of that commit. It is read after the writer has gone on.
  };

  bool MayBeLost(const CommitInfo& seen, const Store& writer) const;
  void FinishScan(Copy& copy, const Store& writer) const;
  bool Apply(const Snapshot& snapshot, const std::string& table, Copy& copy, const Store& writer);

  std::unique_ptr<Store> follower_;
  std::map<std::string, Copy> copies_;
  std::optional<Epoch> last_drop_;
  Tally tally_;
};

}  // namespace tidemark::test
