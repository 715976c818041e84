// Moves a table's committed rows from the journal into files of the version. Thread-safe.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "engine/state/store_parts.h"

namespace tidemark::internal {

class Flusher {
 public:
  Flusher(StoreParts store, Chore& planning) : store_(store), planning_(planning) {}

  // On this thread, after any flush of theirs that is running. They share one record and its syncs.
  absl::Status Flush(std::vector<TableId> tables) {
    return Flush(std::move(tables), /*is_background=*/false);
  }
  // In the background, unless that is in hand, or paused after a failure and not urgent.
  void Start(TableId table, size_t bytes, bool is_urgent);
  void ListDrainable(bool is_urgent, std::vector<Drainable>& out);

 private:
  struct Request {
    TableId table;
    size_t bytes;
    std::shared_ptr<WritePool::Ticket> ticket;  // Null once a flush has taken the request.
  };
  // One table's part in a flush. It pins just that table's rows and files.
  struct Input {
    TableId table;
    std::shared_ptr<const TableView> view;
    std::shared_ptr<const VnodeWatermarks> watermarks;
  };
  struct Job {
    std::vector<Input> tables;
    VersionNumber through = 0;
    Epoch safe_epoch = 0;
    uint64_t rollbacks = 0;
  };

  bool MayStart(TableId table, bool is_urgent) const TM_REQUIRES(mutex_);
  void FlushRequested(Request& own);
  absl::Status Flush(std::vector<TableId> tables, bool is_background);
  Job Prepare(FlushRights::Held& rights);
  absl::Status Write(const Job& job, bool is_background);

  const StoreParts store_;
  Chore& planning_;

  Mutex mutex_;  // Guards the requests' tickets too.
  // Its task holds each, so one that never runs leaves no ticket.
  std::deque<std::weak_ptr<Request>> requests_ TM_GUARDED_BY(mutex_);
  std::set<TableId> requested_ TM_GUARDED_BY(mutex_);  // Until their flush has ended.
  std::map<TableId, FailedIn> failed_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal
