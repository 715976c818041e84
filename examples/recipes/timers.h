// Recipe: event-time timers for each key, which fire in order of time.
#pragma once

#include <tidemark/tidemark.h>

#include <functional>
#include <string>
#include <utility>

#include "examples/recipes/status_macros.h"

namespace tidemark::recipes {

class Timers {
 public:
  static constexpr TableOptions kTable = {.watermark = WatermarkKind::kAscending};
  using Callback = std::function<absl::Status(EventTime when, std::string_view key)>;

  explicit Timers(Writer writer) : writer_(std::move(writer)) {}

  // False if `when` has passed, perhaps before a restart: then the caller acts at once.
  absl::StatusOr<bool> Set(std::string_view key, EventTime when) {
    const Vnode vnode = VnodeOf(key, kTable.vnode_count);
    const Key row = Key().Int64(when).String(key);
    ASSIGN_OR_RETURN(expired, writer_.GetWatermark(vnode));
    if (row.view() < fired_ || (expired && row.view() < std::get<std::string>(*expired))) {
      return false;
    }
    RETURN_IF_ERROR(writer_.Put(vnode, row, ""));
    return true;
  }

  absl::Status Cancel(std::string_view key, EventTime when) {
    return writer_.Delete(VnodeOf(key, kTable.vnode_count), Key().Int64(when).String(key));
  }

  // Fires the timers before `now`. The callback may set and cancel timers from `now` on.
  absl::Status Fire(EventTime now, const Callback& callback) {
    const std::string until = Key().Int64(now).ToString();
    if (until <= fired_) return absl::OkStatus();
    Iterator rows = writer_.Scan(VnodeSet::All(), {.from = fired_, .to = until, .by_key = true});
    fired_ = until;
    for (; rows.Valid(); rows.Next()) {
      KeyReader fields(rows.key());
      ASSIGN_OR_RETURN(when, fields.Int64());
      ASSIGN_OR_RETURN(key, fields.String());
      RETURN_IF_ERROR(callback(when, key));
    }
    return rows.status();
  }

  // One watermark removes all the timers that have fired.
  absl::Status Seal(Epoch epoch) {
    return writer_.Seal(epoch, {.watermarks = {{.bound = fired_}}});
  }

 private:
  Writer writer_;
  std::string fired_;  // Timers below this key have fired.
};

}  // namespace tidemark::recipes
