// Recipe: sums for each key in tumbling windows, which a watermark expires without a delete.
#pragma once

#include <tidemark/tidemark.h>

#include <functional>
#include <string>
#include <utility>

#include "tidemark/recipes/event_times.h"
#include "tidemark/recipes/status_macros.h"

namespace tidemark::recipes {

class WindowSums {
 public:
  static constexpr TableOptions kTable = {.watermark = WatermarkKind::kAscending,
                                          .key_format = {Field::kInt64, Field::kString}};
  using Emit = std::function<void(EventTime window, std::string_view key, int64_t sum)>;

  WindowSums(Writer writer, EventTime width) : writer_(std::move(writer)), width_(width) {}

  // An event for a closed window needs no check: its row is dead as it is written.
  absl::Status Add(std::string_view key, EventTime time, int64_t amount) {
    const Vnode vnode = VnodeOf(key, kTable.vnode_count);
    const Key row = Key().Int64(WindowOf(time, width_)).String(key);
    ASSIGN_OR_RETURN(found, writer_.Get(vnode, row, &value_));
    ASSIGN_OR_RETURN(sum, found ? KeyReader(value_).Int64() : 0);
    return writer_.Put(vnode, row, Key().Int64(sum + amount));
  }

  // Emits the windows that end at or before `watermark`, oldest first, and expires them.
  absl::Status Seal(Epoch epoch, EventTime watermark, const Emit& emit) {
    const Key first_open = Key().Int64(WindowOf(watermark, width_));
    Iterator rows = writer_.Scan(VnodeSet::All(), {.to = first_open, .by_key = true});
    for (; rows.Valid(); rows.Next()) {
      KeyReader fields(rows.key());
      ASSIGN_OR_RETURN(window, fields.Int64());
      ASSIGN_OR_RETURN(key, fields.String());
      ASSIGN_OR_RETURN(sum, KeyReader(rows.value()).Int64());
      emit(window, key, sum);
    }
    RETURN_IF_ERROR(rows.status());
    return writer_.Seal(epoch, {.watermarks = {{.bound = first_open.ToString()}}});
  }

 private:
  Writer writer_;
  EventTime width_;
  std::string value_;
};

}  // namespace tidemark::recipes
