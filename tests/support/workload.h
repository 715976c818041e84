// Seeded random operations on a store, each held against the model.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "tests/support/consumer.h"
#include "tests/support/model.h"
#include "tests/support/stepping_executor.h"

namespace tidemark::test {

// Any disagreement or unexpected error throws, naming the seed and the step.
class RandomWorkload {
 public:
  // `pause` is called between operations and while a future is awaited. With a stepping executor it
  // lets background tasks run.
  RandomWorkload(uint64_t seed, std::string location, Options options,
                 std::function<void()> pause = {});

  // Ends by reading all retained epochs, before and after a reopening.
  void Run(int steps);
  const Model& model() const { return model_; }
  Store& store() { return *store_; }
  const Consumer& consumer() const { return consumer_; }

 private:
  struct OpenWriter {
    std::string table;
    VnodeSet vnodes;
    Writer writer;
  };
  struct HeldSnapshot {
    Snapshot snapshot;
    Model model;
  };
  struct HeldScan {
    Iterator rows;
    std::vector<ScannedRow> expected;
  };

  void Step();
  void ChangeTables();
  void DrawPrefix(TableOptions& options);
  void AlterTable();
  void DealWriters();
  void Write(OpenWriter& open);
  Row AnyRow(const ModelTable& table);
  void Append(OpenWriter& open, Vnode vnode, const std::string& prefix);
  void Pop(OpenWriter& open);
  void SealAll();
  WallTime ReadClock();
  void Commit();
  void ChangeRetention();
  void Rollback();
  void Reopen();
  void Maintain();
  void ReadSnapshot(const Snapshot& snapshot, const Model& model);
  void Read(const Reader& reader, const ModelTable& table, const VnodeSet& vnodes, Epoch epoch);
  void CheckScan(const Reader& reader, const ModelTable& table, const VnodeSet& vnodes,
                 Epoch epoch);
  void CheckCommits();
  void CheckEverything();

  std::string AnyKey(const ModelTable& table);
  std::string AnyPrefix(const ModelTable& table);  // Often the table's own kind.
  std::string KeyHead(const ModelTable& table) const;
  std::string TimedKey(const ModelTable& table, int64_t time);
  Vnode AnyOf(const VnodeSet& vnodes);
  VnodeSet SomeOf(const VnodeSet& vnodes);
  Epoch AnyEpoch(Epoch low, Epoch high) { return low + random_.Below(high - low + 1); }

  const uint64_t seed_;
  const std::string location_;
  const Options options_;
  const std::function<void()> pause_;
  SeededRandom random_;
  const std::string shared_bytes_;  // Most keys begin with them.
  // By table and vnode: keys that Append gave, each with its suffix and its value.
  std::map<std::pair<std::string, Vnode>,
           std::map<std::string, std::pair<std::string, std::string>>>
      appended_;
  Model model_;
  Epoch sealed_ = 0;
  int64_t now_ = 20;  // Event time, which keys and watermarks follow.
  uint64_t writes_ = 0;
  std::unique_ptr<Store> store_;
  std::list<OpenWriter> writers_;
  std::list<HeldSnapshot> snapshots_;
  std::list<HeldScan> scans_;
  Consumer consumer_;
};

}  // namespace tidemark::test
