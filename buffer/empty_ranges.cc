#include "buffer/empty_ranges.h"

#include <algorithm>
#include <utility>

namespace tidemark::internal {

namespace {

// No end is above every key.
bool EndsBelow(const std::optional<std::string>& end, std::optional<std::string_view> key) {
  return end && (!key || KeyLess(*end, *key));
}

}  // namespace

bool EmptyRanges::Visit::Find(Vnode vnode, std::optional<std::string_view> edge, bool reverse,
                              uint64_t least_rows, EmptyRange& out) const {
  if (!owner_->has_ranges_.load(std::memory_order_relaxed)) return false;
  const MutexLock lock(owner_->mutex_);
  const auto found = owner_->vnodes_.find(vnode);
  if (found == owner_->vnodes_.end()) return false;
  const Ranges& ranges = found->second;
  const auto after = !edge     ? ranges.end()
                     : reverse ? ranges.lower_bound(*edge)
                               : ranges.upper_bound(*edge);
  if (after == ranges.begin()) return false;
  const auto& [begin, range] = *std::prev(after);
  if (EndsBelow(range.end, edge) || (!reverse && range.end == edge) || range.stamp > stamp_ ||
      range.rows < least_rows)
    return false;
  out.begin = begin;
  out.end = range.end;
  return true;
}

void EmptyRanges::Visit::Record(Vnode vnode, const DeadStretch& stretch) const noexcept {
  EmptyRanges& owner = *owner_;
  if (stretch.rows < kRowsWorthARange && !owner.has_ranges_.load(std::memory_order_relaxed)) return;
  const MutexLock lock(owner.mutex_);
  const uint64_t puts = owner.puts_.load(std::memory_order_relaxed);
  if (stamp_ <= owner.stale_through_ || puts - puts_ > kLoggedPuts) return;
  try {
    owner.Join(vnode, stretch, stamp_);
    for (uint64_t put = puts_; put < puts; ++put) {
      if (const auto& [at, key] = owner.log_[put % kLoggedPuts]; at == vnode) owner.Split(at, key);
    }
    owner.KeepToShare();
  } catch (const std::bad_alloc&) {
    owner.Forget();
  }
}

void EmptyRanges::NotePutAfterScans(Vnode vnode, std::string_view key) noexcept {
  const MutexLock lock(mutex_);
  try {
    if (visits_ > 0) {
      log_.resize(kLoggedPuts);
      auto& [logged_vnode, logged_key] = log_[puts_ % kLoggedPuts];
      logged_vnode = vnode;
      logged_key = key;
      puts_.store(puts_ + 1, std::memory_order_relaxed);
    }
    if (vnodes_.empty()) return;
    Split(vnode, key);
    KeepToShare();
  } catch (const std::bad_alloc&) {
    stale_through_ = scans_;
    Forget();
  }
}

void EmptyRanges::Clear() noexcept {
  const MutexLock lock(mutex_);
  stale_through_ = scans_;
  Forget();
}

void EmptyRanges::Forget() noexcept {
  vnodes_.clear();
  charge_.Set(0);
  has_ranges_ = false;
  highest_head_ = 0;
}

void EmptyRanges::Insert(Ranges& ranges, std::string_view begin, Range range) {
  constexpr size_t kNodeBytes = sizeof(Ranges::value_type) + 64;
  range.bytes = kNodeBytes + 2 * (range.first_dead.size() + range.last_dead.size());
  charge_.Add(range.bytes);
  ranges.emplace(begin, std::move(range));
  has_ranges_ = true;
}

EmptyRanges::Ranges::iterator EmptyRanges::Erase(Ranges& ranges, Ranges::iterator range) {
  charge_.Set(charge_.bytes() - range->second.bytes);
  return ranges.erase(range);
}

void EmptyRanges::Join(Vnode vnode, const DeadStretch& stretch, uint64_t stamp) {
  const auto& [begin, end] = stretch.keys;
  const auto touches = [&](Ranges::const_iterator range) {
    return !(end && KeyLess(*end, range->first));
  };
  if (stretch.rows < kRowsWorthARange && !vnodes_.contains(vnode)) return;
  if (const uint64_t head = end ? KeyHead(*end) : UINT64_MAX; head > highest_head_)
    highest_head_.store(head, std::memory_order_relaxed);
  Ranges& ranges = vnodes_[vnode];
  auto at = ranges.upper_bound(begin);
  if (at != ranges.begin() && !EndsBelow(std::prev(at)->second.end, begin)) --at;
  if (at == ranges.end() || !touches(at)) {
    if (stretch.rows < kRowsWorthARange) return;
    Insert(ranges, begin,
           {std::optional<std::string>(end), std::string(stretch.first), std::string(stretch.last),
            stretch.rows, stamp, 0});
    return;
  }

  Range& joined = at->second;
  for (auto next = std::next(at); next != ranges.end() && touches(next);) {
    joined.end = std::move(next->second.end);
    joined.last_dead = std::move(next->second.last_dead);
    joined.rows += next->second.rows;
    stamp = std::max(stamp, next->second.stamp);
    next = Erase(ranges, next);
  }
  if (EndsBelow(joined.end, end)) joined.end = end;
  if (KeyLess(stretch.first, joined.first_dead)) joined.first_dead = stretch.first;
  if (KeyLess(joined.last_dead, stretch.last)) joined.last_dead = stretch.last;
  joined.rows += stretch.rows;
  joined.stamp = std::max(joined.stamp, stamp);
  if (!KeyLess(begin, at->first)) return;
  auto node = ranges.extract(at);
  node.key() = begin;
  ranges.insert(std::move(node));
}

// A side without dead rows is given up, so puts into a range do not multiply it for ever.
void EmptyRanges::Split(Vnode vnode, std::string_view key) {
  const auto found = vnodes_.find(vnode);
  if (found == vnodes_.end()) return;
  Ranges& ranges = found->second;
  auto at = ranges.upper_bound(key);
  if (at == ranges.begin()) return;
  Range& range = (--at)->second;
  if (range.end && !KeyLess(key, *range.end)) return;

  const bool has_below = KeyLess(range.first_dead, key);
  const bool has_above = KeyLess(key, range.last_dead);
  uint64_t below = has_below ? range.rows : 0;
  if (has_below && has_above) {
    const double share = ShareBefore(key, range.first_dead, range.last_dead);
    below = static_cast<uint64_t>(static_cast<double>(below) * std::clamp(share, 0.125, 0.875));
  }
  if (has_above && range.rows - below >= kRowsWorthARange) {
    const std::string after = KeyAfter(key);
    Insert(ranges, after,
           {range.end, std::max(range.first_dead, after), range.last_dead, range.rows - below,
            range.stamp, 0});
  }
  if (below < kRowsWorthARange) {
    Erase(ranges, at);
    return;
  }
  range.end = key;
  range.rows = below;
  if (has_above) range.last_dead = key;
}

// Those with the fewest rows go first.
void EmptyRanges::KeepToShare() {
  constexpr size_t kAssuredBytes = 64 * kKiB;
  if (charge_.bytes() <= kAssuredBytes ||
      budget_.used(MemoryUse::kEmptyRanges) <= budget_.shares().empty_ranges)
    return;
  const size_t wanted = charge_.bytes() / 4 * 3;
  for (uint64_t rows = 2 * kRowsWorthARange; charge_.bytes() > wanted; rows *= 2) {
    for (auto& [vnode, ranges] : vnodes_) {
      for (auto at = ranges.begin(); at != ranges.end() && charge_.bytes() > wanted;)
        at = at->second.rows < rows ? Erase(ranges, at) : std::next(at);
    }
  }
}

}  // namespace tidemark::internal
