#include "tidemark/vnode_set.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "base/status.h"
#include "base/text.h"

namespace tidemark {
namespace {

constexpr uint32_t kVnodeNumbers = uint32_t{UINT16_MAX} + 1;

std::optional<uint32_t> ParseVnode(std::string_view text) {
  uint32_t vnode = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), vnode);
  if (error != std::errc() || end != text.data() + text.size() || vnode >= kMaxVnodeCount) {
    return std::nullopt;
  }
  return vnode;
}

VnodeSet FromUnsorted(std::vector<VnodeSet::Interval> intervals) {
  std::ranges::sort(intervals, {}, &VnodeSet::Interval::begin);
  VnodeSet set;
  for (const auto [begin, end] : intervals) set.Add(begin, end);
  return set;
}

}  // namespace

VnodeSet VnodeSet::All() {
  VnodeSet set = Range(0, kVnodeNumbers);
  set.all_ = true;
  return set;
}

VnodeSet VnodeSet::Of(const std::vector<Vnode>& vnodes) {
  std::vector<Interval> intervals;
  intervals.reserve(vnodes.size());
  for (const Vnode vnode : vnodes) intervals.push_back({vnode, vnode + 1U});
  return FromUnsorted(std::move(intervals));
}

VnodeSet VnodeSet::Range(uint32_t begin, uint32_t end) {
  VnodeSet set;
  set.Add(begin, end);
  return set;
}

VnodeSet VnodeSet::Share(uint32_t index, uint32_t workers, uint32_t vnode_count) {
  if (index >= workers) return {};
  const auto start = [&](uint64_t worker) {
    return static_cast<uint32_t>((worker * vnode_count + workers - 1) / workers);
  };
  return Range(start(index), start(uint64_t{index} + 1));
}

absl::StatusOr<VnodeSet> VnodeSet::Parse(std::string_view text) {
  if (text == "all") return All();
  if (text == "none") return VnodeSet();
  std::vector<Interval> intervals;
  for (size_t at = 0; at <= text.size();) {
    const std::string_view part = text.substr(at, text.find(',', at) - at);
    const size_t dash = part.find('-');
    const std::optional<uint32_t> first = ParseVnode(part.substr(0, dash));
    const std::optional<uint32_t> last =
        dash == std::string_view::npos ? first : ParseVnode(part.substr(dash + 1));
    if (!first || !last || *last < *first) {
      return internal::InvalidArgument(internal::Quote(part.substr(0, 40)),
                                       " is no vnode or rising range of vnodes below ",
                                       kMaxVnodeCount, "; write a set like 0-3,7 or all");
    }
    intervals.push_back({*first, *last + 1});
    at += part.size() + 1;
  }
  return FromUnsorted(std::move(intervals));
}

bool VnodeSet::Search(Vnode vnode) const {
  const auto found = std::ranges::upper_bound(intervals_, uint32_t{vnode}, {}, &Interval::end);
  return found != intervals_.end() && found->begin <= vnode;
}

bool VnodeSet::Contains(const VnodeSet& other) const { return other.Difference(*this).empty(); }

bool VnodeSet::Intersects(const VnodeSet& other) const { return !Intersection(other).empty(); }

size_t VnodeSet::size() const {
  size_t count = 0;
  for (const auto [begin, end] : intervals_) count += end - begin;
  return count;
}

void VnodeSet::Add(uint32_t begin, uint32_t end) {
  if (begin >= end) return;
  // A number that no Vnode can hold stays in the set as the highest, which no table has.
  begin = std::min(begin, kVnodeNumbers - 1);
  end = std::min(end, kVnodeNumbers);
  if (empty() || begin > intervals_.back().end) {
    intervals_.push_back({begin, end});
    return;
  }
  auto first = begin >= intervals_.back().begin
                   ? intervals_.end() - 1
                   : std::ranges::lower_bound(intervals_, begin, {}, &Interval::end);
  auto last = std::ranges::upper_bound(first, intervals_.end(), end, {}, &Interval::begin);
  if (first == last) {
    intervals_.insert(first, {begin, end});
  } else {
    *first = {std::min(begin, first->begin), std::max(end, (last - 1)->end)};
    intervals_.erase(first + 1, last);
  }
}

VnodeSet VnodeSet::Union(const VnodeSet& other) const {
  if (all_ || other.all_) return All();
  std::vector<Interval> intervals(intervals_.begin(), intervals_.end());
  intervals.insert(intervals.end(), other.intervals_.begin(), other.intervals_.end());
  return FromUnsorted(std::move(intervals));
}

VnodeSet VnodeSet::Intersection(const VnodeSet& other) const {
  if (all_) return other;
  VnodeSet set;
  auto a = intervals_.begin();
  auto b = other.intervals_.begin();
  while (a != intervals_.end() && b != other.intervals_.end()) {
    set.Add(std::max(a->begin, b->begin), std::min(a->end, b->end));
    ++(a->end < b->end ? a : b);
  }
  return set;
}

VnodeSet VnodeSet::Difference(const VnodeSet& other) const {
  VnodeSet outside;
  uint32_t at = 0;
  for (const auto [begin, end] : other.intervals_) {
    outside.Add(at, begin);
    at = end;
  }
  outside.Add(at, kVnodeNumbers);
  return other.empty() ? *this : Intersection(outside);
}

std::string VnodeSet::ToString() const {
  if (all_) return "all";
  if (empty()) return "none";
  std::string text;
  for (const auto [begin, end] : intervals_) {
    absl::StrAppend(&text, text.empty() ? "" : ",", begin);
    if (end - begin > 1) absl::StrAppend(&text, "-", end - 1);
  }
  return text;
}

}  // namespace tidemark
