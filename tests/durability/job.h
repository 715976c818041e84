// One opening of a store, used as the shell uses it: a writer for each table, all sealed together.
// Every call goes into the transcript, and every change into the ledger.
//
// The functions give the store's own errors as they are, and INTERNAL for a wrong answer.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tests/durability/ledger.h"
#include "tests/durability/machine.h"
#include "tests/durability/script.h"

namespace tidemark::test {

class Job {
 public:
  Job(std::unique_ptr<Store> store, SteppingExecutor& executor, Ledger& ledger,
      std::string& transcript);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  absl::Status Do(const step::Create& create);
  absl::Status Do(const step::Alter& alter);
  absl::Status Do(const step::Drop& drop);
  absl::Status Do(const step::Put& put);
  absl::Status Do(const step::Delete& erase);
  absl::Status Do(const step::MoveWatermark& move);
  absl::Status Do(const step::Seal& seal);
  absl::Status Do(const step::Commit& commit);
  absl::Status Do(const step::Rollback& rollback);
  absl::Status Do(const step::Retain& retain);
  absl::Status Do(const step::Flush& flush);
  absl::Status Do(const step::Compact& compact);
  absl::Status Do(const step::Settle& settle);
  absl::Status Do(const step::TakeSnapshot& take);
  absl::Status Do(const step::Scan& scan);

  Store& store() { return *store_; }
  void AwaitCommits();
  // The errors of commits that were not waited for.
  std::vector<absl::Status> TakeLateErrors() { return std::exchange(late_errors_, {}); }
  void ReleaseSnapshot() { snapshot_.reset(); }

 private:
  struct OpenTable {
    Writer writer;
    SealOptions next_seal = {};
  };
  struct HeldSnapshot {
    Snapshot snapshot;
    StoredState state;
  };

  const StoredState::Table* Find(const std::string& name) const;
  absl::StatusOr<OpenTable*> Opened(const std::string& name);
  absl::Status Change(Ledger::Change change, const std::function<absl::Status()>& call);
  void Say(const std::string& line) { transcript_.append(line).push_back('\n'); }
  void StartFromLastCommit();

  const std::unique_ptr<Store> store_;
  SteppingExecutor& executor_;
  Ledger& ledger_;
  std::string& transcript_;

  std::map<std::string, OpenTable> tables_;
  StoreContents written_;
  std::map<Epoch, std::shared_ptr<const StoreContents>> sealed_;
  Epoch last_sealed_ = 0;
  Epoch last_begun_ = 0;  // Of the commits under way.
  std::vector<absl::Status> late_errors_;
  std::optional<HeldSnapshot> snapshot_;
};

}  // namespace tidemark::test
