// One store's write buffers, as the runtime's write pool sees them. Thread-safe.
#pragma once

#include <memory>
#include <vector>

#include "engine/write/table_writer.h"

namespace tidemark::internal {

class StoreBuffers final : public BufferOwner {
 public:
  StoreBuffers(StoreContext& context, Scheduler& workers) : context_(context), workers_(workers) {}

  void Add(const std::shared_ptr<TableWriter>& writer) { writers_.Add(writer); }
  std::vector<std::shared_ptr<TableWriter>> Writers() const { return writers_.Living(); }

  void ReleaseFlushed(size_t bytes) override;
  void ListDrainable(bool is_urgent, std::vector<Drainable>& out) override;
  const Drain& drain() const override { return *context_.drain; }
  absl::Status CheckWritable() const override { return context_.life.CheckWritable(); }

 private:
  StoreContext& context_;
  Scheduler& workers_;
  WeakList<TableWriter> writers_;
};

}  // namespace tidemark::internal
