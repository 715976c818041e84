#include "engine/write/store_buffers.h"

#include <algorithm>

namespace tidemark::internal {

void StoreBuffers::ReleaseFlushed(size_t bytes) {
  const auto writers = Writers();
  size_t freed = 0;
  // First a share from each, since each one's oldest rows are the least likely to be read.
  for (const size_t most : {bytes / std::max<size_t>(writers.size(), 1) + 1, bytes}) {
    for (const auto& writer : writers) {
      if (freed < bytes) freed += writer->ReleaseFlushed(std::min(most, bytes - freed));
    }
  }
}

void StoreBuffers::ListDrainable(bool is_urgent, std::vector<Drainable>& out) {
  if (context_.life.refuses_writes()) return;
  workers_.flusher.ListDrainable(is_urgent, out);
  workers_.pin_spiller.ListDrainable(is_urgent, out);
  if (!is_urgent && workers_.spiller.is_paused()) return;
  workers_.spiller.ListDrainable(out);
  for (const auto& writer : Writers()) {
    if (const size_t bytes = writer->drainable_bytes(); bytes > 0)
      out.push_back({bytes, [writer] { writer->SpillInBackground(); }});
  }
}

}  // namespace tidemark::internal
