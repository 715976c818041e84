// The states that snapshots and their readers hold. A pinned state gives the same answers for good,
// but a view of it may be replaced by one that has the same rows in files. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "base/weak_list.h"
#include "engine/state/store_context.h"
#include "engine/state/store_state.h"

namespace tidemark::internal {

class Pins;

class PinnedState {
 public:
  using Replacements = std::map<std::shared_ptr<const TableView>, std::shared_ptr<const TableView>>;

  PinnedState(std::shared_ptr<StoreContext> store, Pins& pins,
              std::shared_ptr<const StoreState> state);

  std::shared_ptr<const StoreState> state() const;
  // A pin of just that one of its tables.
  std::shared_ptr<const PinnedState> PinTable(TableId table) const;
  void Replace(const Replacements& views);  // For one thread at a time.

  const std::shared_ptr<StoreContext> context;  // First, so that it goes last.

 private:
  Pins& pins_;
  const MemoryCharge charge_;  // For the state itself, as if no other pin shared it.
  mutable Mutex mutex_;
  std::shared_ptr<const StoreState> state_ TM_GUARDED_BY(mutex_);
};

class Pins {
 public:
  // `context` keeps this alive.
  std::shared_ptr<const PinnedState> Pin(std::shared_ptr<StoreContext> context,
                                         std::shared_ptr<const StoreState> state);
  std::vector<std::shared_ptr<PinnedState>> List() const { return pins_.Living(); }

 private:
  WeakList<PinnedState> pins_;
};

}  // namespace tidemark::internal
