// Who is moving a table's journal rows to files: one flush or large commit at a time. Thread-safe.
//
// Rights are taken before the log's turn, and never while it is held. Only a commit waits for one
// while it holds others, and there is one commit at a time.
#pragma once

#include <map>
#include <vector>

#include "base/executor.h"
#include "version/version.h"

namespace tidemark::internal {

class FlushRights {
 public:
  // The rights to some tables, until it is destroyed. For one thread at a time.
  class Held {
   public:
    explicit Held(FlushRights& rights) : rights_(rights) {}
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held();

    // Waits until some of `wanted` are free, and takes those out of it.
    void TakeSome(std::vector<TableId>& wanted);
    // In the log's turn: the rows of records up to this one are being written.
    void FixThrough(VersionNumber record);
    const std::vector<TableId>& tables() const { return tables_; }

   private:
    FlushRights& rights_;
    std::vector<TableId> tables_;
  };

  explicit FlushRights(Executor& executor) : executor_(executor) {}

  bool IsHeld(TableId table) const;
  // Layers of records up to this one must not be fused with later ones.
  VersionNumber FixedThrough(TableId table) const;

 private:
  Executor& executor_;
  mutable Mutex mutex_;
  std::condition_variable released_;
  std::map<TableId, VersionNumber> held_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal
