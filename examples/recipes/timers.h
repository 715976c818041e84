// Recipe: event-time timers for each key, which fire in order of time.
#pragma once

#include <tidemark/tidemark.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/recipes/status_macros.h"

namespace tidemark::recipes {

class Timers {
 public:
  static constexpr TableOptions kTable = {.watermark = WatermarkKind::kAscending,
                                          .key_format = {Field::kInt64, Field::kString}};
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
    LowerHead(vnode, when);
    return true;
  }

  absl::Status Cancel(std::string_view key, EventTime when) {
    return writer_.Delete(VnodeOf(key, kTable.vnode_count), Key().Int64(when).String(key));
  }

  // Fires the timers before `now`. The callback may set and cancel timers from `now` on.
  absl::Status Fire(EventTime now, const Callback& callback) {
    const std::string until = Key().Int64(now).ToString();
    if (until <= fired_) return absl::OkStatus();
    if (!std::exchange(knows_heads_, true)) RETURN_IF_ERROR(FindHeads(VnodeSet::All()));
    const std::string from = std::exchange(fired_, until);
    std::vector<Vnode> due;
    for (; !heads_.empty() && heads_.begin()->first < now; heads_.erase(heads_.begin())) {
      due.push_back(heads_.begin()->second);
      head_of_.erase(due.back());
    }
    if (due.empty()) return absl::OkStatus();

    Iterator rows = writer_.Scan(VnodeSet::Of(due), {.from = from, .to = fired_, .by_key = true});
    for (; rows.Valid(); rows.Next()) {
      KeyReader fields(rows.key());
      ASSIGN_OR_RETURN(when, fields.Int64());
      ASSIGN_OR_RETURN(key, fields.String());
      RETURN_IF_ERROR(callback(when, key));
    }
    RETURN_IF_ERROR(rows.status());
    return FindHeads(VnodeSet::Of(due));
  }

  // One watermark removes all the timers that have fired.
  absl::Status Seal(Epoch epoch) {
    return writer_.Seal(epoch, {.watermarks = {{.bound = fired_}}});
  }

 private:
  absl::Status FindHeads(const VnodeSet& vnodes) {
    Iterator rows = writer_.Scan(vnodes, {.from = fired_, .limit = 1});
    for (; rows.Valid(); rows.Seek(rows.vnode() + 1, "")) {
      ASSIGN_OR_RETURN(when, KeyReader(rows.key()).Int64());
      LowerHead(rows.vnode(), when);
    }
    return rows.status();
  }

  void LowerHead(Vnode vnode, EventTime when) {
    const auto [head, is_new] = head_of_.try_emplace(vnode, when);
    if (!is_new && head->second <= when) return;
    heads_.erase({std::exchange(head->second, when), vnode});
    heads_.emplace(when, vnode);
  }

  Writer writer_;
  std::string fired_;  // Timers below this key have fired.
  // No timer of a vnode is earlier than its head.
  std::map<Vnode, EventTime> head_of_;
  std::set<std::pair<EventTime, Vnode>> heads_;
  bool knows_heads_ = false;
};

}  // namespace tidemark::recipes
