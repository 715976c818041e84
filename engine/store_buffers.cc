#include "engine/store_buffers.h"

#include "base/status.h"
#include "engine/table_writer.h"

namespace tidemark::internal {

std::vector<std::shared_ptr<TableWriter>> StoreBuffers::OpenWriters() const {
  std::vector<std::shared_ptr<TableWriter>> writers;
  const std::lock_guard lock(core_.mutex);
  for (const auto& [id, table] : core_.tables) {
    for (const auto& seat : table.writers) {
      if (auto writer = seat->writer.lock()) writers.push_back(std::move(writer));
    }
  }
  return writers;
}

size_t StoreBuffers::ReleaseFlushed(size_t bytes) {
  const auto writers = OpenWriters();
  size_t freed = 0;
  // First a share from each, since each one's oldest rows are the least likely to be read.
  for (const size_t most : {bytes / std::max<size_t>(writers.size(), 1) + 1, bytes}) {
    for (const auto& writer : writers) {
      if (freed < bytes) freed += writer->ReleaseFlushed(std::min(most, bytes - freed));
    }
  }
  return freed;
}

void StoreBuffers::ListDrainable(bool is_urgent, std::vector<Drainable>& out) {
  const std::lock_guard lock(core_.mutex);
  if (!core_.CheckWritable().ok()) return;
  const bool may_spill = is_urgent || !flusher_.are_spills_paused();
  auto view = core_.state->views.begin();
  for (const auto& [id, table] : core_.tables) {
    const size_t committed = MemoryBytesOf((*view++)->layers);
    if (committed > 0 && !table.is_flush_queued && !table.flushing_through &&
        (is_urgent || !core_.background->IsPaused(table.flush_failed))) {
      out.push_back({committed, [this, table = id] {
                       const std::lock_guard relock(core_.mutex);
                       flusher_.StartFlush(table);
                     }});
    }
    if (!may_spill) continue;
    for (const auto& piece : table.pieces) {
      if (piece->is_queued || !table.MaySpill(*piece)) continue;
      out.push_back({piece->layer.rows.segment->memory_bytes(),
                     [this, table = id, weak = std::weak_ptr(piece)] {
                       const std::lock_guard relock(core_.mutex);
                       if (const auto frozen = weak.lock()) flusher_.StartSpill(table, frozen);
                     }});
    }
    for (const auto& seat : table.writers) {
      if (seat->active_bytes == 0) continue;
      out.push_back({seat->active_bytes, [weak = seat->writer] {
                       if (const auto writer = weak.lock())
                         writer->SpillActiveRows(/*is_urgent=*/true);
                     }});
    }
  }
}

absl::Status StoreBuffers::Trouble(uint64_t failures_before) {
  const std::lock_guard lock(core_.mutex);
  TM_RETURN_IF_ERROR(core_.CheckWritable());
  return core_.drain->failures > failures_before ? flusher_.last_failure() : absl::OkStatus();
}

}  // namespace tidemark::internal
