// Recipe: gathers each key's events into sessions, which end after a gap without any.
#pragma once

#include <tidemark/tidemark.h>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tidemark/recipes/event_times.h"
#include "tidemark/recipes/status_macros.h"
#include "timers.h"

namespace tidemark::recipes {

class SessionWindows {
 public:
  // A map for each key: from the time of a session's last event to that of its first.
  static constexpr TableOptions kSessions = {.key_format = {Field::kString, Field::kInt64},
                                             .prefix_fields = 1};
  // Lists of events, each named by its key and a time within its session.
  static constexpr TableOptions kEvents = {
      .key_format = {Field::kString, Field::kInt64, Field::kRest}, .prefix_fields = 2};
  using Emit = std::function<void(std::string_view key, EventTime first, EventTime last,
                                  const std::vector<std::string>& events)>;

  // Events at most `gap` apart are in one session.
  SessionWindows(Writer sessions, Writer events, Timers timers, EventTime gap)
      : sessions_(std::move(sessions)),
        events_(std::move(events)),
        timers_(std::move(timers)),
        gap_(gap) {}

  // False if the event is late: its session would have ended.
  absl::StatusOr<bool> Add(std::string_view key, EventTime time, std::string_view event) {
    const Vnode vnode = VnodeOf(key, kSessions.vnode_count);
    EventTime first = time;
    EventTime last = time;
    Iterator rows =
        sessions_.Scan(vnode, {.from = At(key, Earlier(time, gap_)), .prefix = Key().String(key)});
    for (; rows.Valid(); rows.Next()) {
      ASSIGN_OR_RETURN(its_first, KeyReader(rows.value()).Int64());
      if (its_first > Later(time, gap_)) break;
      ASSIGN_OR_RETURN(its_last, TimeIn(rows.key()));
      first = std::min(first, its_first);
      last = std::max(last, its_last);
      RETURN_IF_ERROR(sessions_.Delete(vnode, rows.key()));
      RETURN_IF_ERROR(timers_.Cancel(key, Later(its_last, gap_)));
    }
    RETURN_IF_ERROR(rows.status());
    ASSIGN_OR_RETURN(is_open, timers_.Set(key, Later(last, gap_)));
    if (!is_open) return false;
    RETURN_IF_ERROR(sessions_.Put(vnode, At(key, last), Key().Int64(first)));
    RETURN_IF_ERROR(events_.Append(vnode, At(key, first), event).status());
    return true;
  }

  // Emits the sessions that no event from `watermark` on can join, and removes them.
  absl::Status Seal(Epoch epoch, EventTime watermark, const Emit& emit) {
    RETURN_IF_ERROR(timers_.Fire(watermark, [&](EventTime when, std::string_view key) {
      return Close(key, when - gap_, emit);
    }));
    RETURN_IF_ERROR(sessions_.Seal(epoch));
    RETURN_IF_ERROR(events_.Seal(epoch));
    return timers_.Seal(epoch);
  }

 private:
  static Key At(std::string_view key, EventTime time) { return Key().String(key).Int64(time); }
  static absl::StatusOr<EventTime> TimeIn(std::string_view row) {
    KeyReader fields(row);
    RETURN_IF_ERROR(fields.String().status());
    return fields.Int64();
  }

  absl::Status Close(std::string_view key, EventTime last, const Emit& emit) {
    const Vnode vnode = VnodeOf(key, kSessions.vnode_count);
    std::string value;
    RETURN_IF_ERROR(sessions_.Get(vnode, At(key, last), &value).status());
    ASSIGN_OR_RETURN(first, KeyReader(value).Int64());
    std::vector<std::string> events;
    std::optional<EventTime> cleared;
    Iterator rows = events_.Scan(vnode, {.from = At(key, first), .to = At(key, last + 1)});
    for (; rows.Valid(); rows.Next()) {
      events.emplace_back(rows.value());
      ASSIGN_OR_RETURN(list, TimeIn(rows.key()));
      if (std::exchange(cleared, list) != list)
        RETURN_IF_ERROR(events_.DeletePrefix(vnode, At(key, list)));
    }
    RETURN_IF_ERROR(rows.status());
    emit(key, first, last, events);
    return sessions_.Delete(vnode, At(key, last));
  }

  Writer sessions_;
  Writer events_;
  Timers timers_;
  EventTime gap_;
};

}  // namespace tidemark::recipes
