// Recipe: joins events of two streams that have the same key and are close in time.
#pragma once

#include <tidemark/tidemark.h>

#include <functional>
#include <utility>

#include "tidemark/recipes/event_times.h"
#include "tidemark/recipes/status_macros.h"

namespace tidemark::recipes {

class IntervalJoin {
 public:
  static constexpr TableOptions kTable = {
      .watermark = WatermarkKind::kTime,
      .key_format = {Field::kString, Field::kInt64, Field::kUint64},
      .prefix_fields = 1};
  struct Event {
    std::string_view key;
    EventTime time;
    uint64_t id;  // Tells apart events of one key and time: the source offset, say.
    std::string_view payload;
  };
  using Emit = std::function<void(std::string_view left, std::string_view right)>;

  // Two events match if their times differ by at most `reach`.
  IntervalJoin(Writer left, Writer right, EventTime reach)
      : left_(std::move(left)), right_(std::move(right)), reach_(reach) {}

  absl::Status AddLeft(const Event& event, const Emit& emit) {
    return Add(event, left_, right_, [&](std::string_view match) { emit(event.payload, match); });
  }
  absl::Status AddRight(const Event& event, const Emit& emit) {
    return Add(event, right_, left_, [&](std::string_view match) { emit(match, event.payload); });
  }

  // No event is expected before `watermark` any more, so rows out of its reach expire.
  absl::Status Seal(Epoch epoch, EventTime watermark) {
    const SealOptions expire = {.watermarks = {{.bound = Earlier(watermark, reach_)}}};
    RETURN_IF_ERROR(left_.Seal(epoch, expire));
    return right_.Seal(epoch, expire);
  }

 private:
  absl::Status Add(const Event& event, Writer& own, const Reader& other,
                   const std::function<void(std::string_view)>& matched) const {
    const Vnode vnode = VnodeOf(event.key, kTable.vnode_count);
    const auto at = [&](EventTime time) -> Key { return Key().String(event.key).Int64(time); };
    const Key past_last = at(Later(event.time, reach_)).Uint64(UINT64_MAX).Uint64(0);
    Iterator rows = other.Scan(vnode, {.from = at(Earlier(event.time, reach_)), .to = past_last});
    for (; rows.Valid(); rows.Next()) matched(rows.value());
    RETURN_IF_ERROR(rows.status());
    return own.Put(vnode, at(event.time).Uint64(event.id), event.payload, event.time);
  }

  Writer left_;
  Writer right_;
  EventTime reach_;
};

}  // namespace tidemark::recipes
