// One store's write buffers, as the runtime's write pool sees them. Thread-safe.
#pragma once

#include "engine/flusher.h"

namespace tidemark::internal {

class StoreBuffers final : public BufferOwner {
 public:
  StoreBuffers(Core& core, Flusher& flusher) : core_(core), flusher_(flusher) {}

  size_t ReleaseFlushed(size_t bytes) override;
  void ListDrainable(bool is_urgent, std::vector<Drainable>& out) override;
  const Drain& drain() const override { return *core_.drain; }
  absl::Status Trouble(uint64_t failures_before) override;

  std::vector<std::shared_ptr<TableWriter>> OpenWriters() const;

 private:
  Core& core_;
  Flusher& flusher_;
};

}  // namespace tidemark::internal
