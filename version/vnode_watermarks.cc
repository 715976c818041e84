#include "version/vnode_watermarks.h"

#include <map>
#include <utility>

namespace tidemark::internal {

VnodeWatermarks::Mark::Mark(WatermarkKind kind, Bound value) : bound(std::move(value)) {
  switch (kind) {
    case WatermarkKind::kAscending:
      alive.keys.lower = std::get<std::string>(bound);
      break;
    case WatermarkKind::kDescending:
      end = PrefixEnd(std::get<std::string>(bound));
      if (end) alive.keys.upper = *end;
      break;
    case WatermarkKind::kTime:
      alive.min_time = std::get<EventTime>(bound);
      break;
  }
}

bool VnodeWatermarks::Mark::HidesMoreThan(const Mark& other) const {
  return alive.min_time > other.alive.min_time ||
         KeyLess(other.alive.keys.lower, alive.keys.lower) ||
         (end && !other.alive.keys.EndsBefore(*end));
}

VnodeWatermarks::VnodeWatermarks(WatermarkKind kind) : kind_(kind), spans_{{0, nullptr}} {}

VnodeWatermarks::Advanced VnodeWatermarks::Advance(std::span<const Watermark> watermarks) const {
  struct Paint {
    std::shared_ptr<const Mark> mark;
    bool moved = false;
  };
  std::map<uint32_t, Paint> paint;
  for (const Start& span : spans_) paint.emplace_hint(paint.end(), span.begin, Paint{span.mark});
  const auto split = [&](uint32_t at) {
    const auto before = std::prev(paint.upper_bound(at));
    return paint.emplace_hint(std::next(before), at, before->second);
  };

  Advanced result;
  for (const Watermark& watermark : watermarks) {
    const auto mark = std::make_shared<const Mark>(kind_, watermark.bound);
    bool behind = false;
    for (const auto [begin, end] : watermark.vnodes.intervals()) {
      const auto last = split(end);
      for (auto it = split(begin); it != last; ++it) {
        Paint& span = it->second;
        if (!span.mark || mark->HidesMoreThan(*span.mark)) {
          span = {mark, true};
        } else if (span.mark->HidesMoreThan(*mark)) {
          behind = true;
        }
      }
    }
    if (behind) ++result.steps_back;
  }

  auto next = std::make_shared<VnodeWatermarks>(kind_);
  next->spans_.clear();
  std::vector<Start> moved;
  for (const auto& [begin, span] : paint) {
    moved.push_back({begin, span.moved ? span.mark : nullptr});
    if (!next->spans_.empty()) {
      const auto& before = next->spans_.back().mark;
      if (before == span.mark || (before && span.mark && before->bound == span.mark->bound))
        continue;
    }
    next->spans_.push_back({begin, span.mark});
  }
  result.watermarks = std::move(next);
  result.moved = GroupsOf(moved);
  return result;
}

std::optional<Bound> VnodeWatermarks::BoundOf(Vnode vnode) const {
  const auto& mark = spans_[IndexOf(vnode)].mark;
  return mark ? std::optional(mark->bound) : std::nullopt;
}

std::vector<Watermark> VnodeWatermarks::Groups() const { return GroupsOf(spans_); }

std::vector<Watermark> VnodeWatermarks::GroupsOf(std::span<const Start> spans) {
  std::vector<Watermark> groups;
  std::map<Bound, size_t> group_of;
  for (size_t i = 0; i < spans.size(); ++i) {
    if (!spans[i].mark) continue;
    const auto [it, is_new] = group_of.try_emplace(spans[i].mark->bound, groups.size());
    if (is_new) groups.push_back({VnodeSet(), it->first});
    groups[it->second].vnodes.Add(spans[i].begin, i + 1 < spans.size() ? spans[i + 1].begin : kEnd);
  }
  return groups;
}

}  // namespace tidemark::internal
