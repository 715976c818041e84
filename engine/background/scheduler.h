// Holds a store's background workers, and sees that all their due work is under way. Thread-safe.
#pragma once

#include <memory>
#include <optional>

#include "engine/background/collector.h"
#include "engine/background/compactor.h"
#include "engine/background/flusher.h"
#include "engine/background/pin_spiller.h"
#include "engine/background/spiller.h"

namespace tidemark::internal {

class Scheduler {
 public:
  // The chores call Plan and Collect.
  Scheduler(StoreParts store, Chore& planning, Chore& collecting)
      : flusher(store, planning),
        spiller(store),
        pin_spiller(store),
        compactor(store, planning),
        checkpointer(store),
        collector(store, checkpointer),
        store_(store),
        planning_(planning),
        collecting_(collecting) {}

  // The log's listener. It asks for a plan only if the change has made work due.
  void Notice(const StoreState& before, const Delta& delta, const StoreState& after) noexcept;
  // Looks at everything: at opening, and when failed work is due again.
  void Resume();
  void Plan();
  void Collect();

  Flusher flusher;
  Spiller spiller;
  PinSpiller pin_spiller;
  Compactor compactor;
  Checkpointer checkpointer;
  Collector collector;

 private:
  // Whether the journal can now be cut at `cut`.
  bool StartFlushes(std::optional<RecordNumber> cut);

  const StoreParts store_;
  Chore& planning_;
  Chore& collecting_;
  FailedIn checkpoint_failed_;  // Plan's own.
};

}  // namespace tidemark::internal
