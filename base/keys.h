// Comparing keys, and ranges of them. Keys order bytewise.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "base/coding.h"

namespace tidemark::internal {

// A key's first 8 bytes, padded with zeros, as a number. Where heads differ, they order the keys.
inline uint64_t KeyHead(std::string_view key) {
  if (key.size() >= 8) return __builtin_bswap64(LoadFixed<uint64_t>(key.data()));
  uint64_t head = 0;
  for (size_t i = 0; i < key.size(); ++i) {
    head |= uint64_t{static_cast<uint8_t>(key[i])} << (56 - 8 * i);
  }
  return head;
}

// Like a.compare(b), but with no call: most keys are a few words long.
[[gnu::always_inline]] inline int CompareKeys(std::string_view a, std::string_view b) {
  const size_t shared = std::min(a.size(), b.size());
  size_t at = 0;
  for (; at + 8 <= shared; at += 8) {
    const auto x = LoadFixed<uint64_t>(a.data() + at);
    const auto y = LoadFixed<uint64_t>(b.data() + at);
    if (x != y) return __builtin_bswap64(x) < __builtin_bswap64(y) ? -1 : 1;
  }
  for (; at < shared; ++at) {
    if (a[at] != b[at]) return static_cast<uint8_t>(a[at]) - static_cast<uint8_t>(b[at]);
  }
  return static_cast<int>(a.size() > b.size()) - static_cast<int>(a.size() < b.size());
}

[[gnu::always_inline]] inline bool KeyLess(std::string_view a, std::string_view b) {
  return CompareKeys(a, b) < 0;
}
inline bool KeyEqual(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CompareKeys(a, b) == 0;
}

// The first key above all that start with `prefix`. There is none if it is empty or all \xff.
inline std::optional<std::string> PrefixEnd(std::string_view prefix) {
  while (!prefix.empty() && prefix.back() == '\xff') prefix.remove_suffix(1);
  if (prefix.empty()) return std::nullopt;
  std::string end(prefix);
  end.back() = static_cast<char>(static_cast<uint8_t>(end.back()) + 1);
  return end;
}

// Whether `key` is PrefixEnd(prefix).
inline bool IsPrefixEnd(const std::optional<std::string_view>& key, std::string_view prefix) {
  while (!prefix.empty() && prefix.back() == '\xff') prefix.remove_suffix(1);
  if (!key || prefix.empty()) return !key && prefix.empty();
  return key->size() == prefix.size() && key->back() == static_cast<char>(prefix.back() + 1) &&
         key->starts_with(prefix.substr(0, prefix.size() - 1));
}

// How many leading bytes two keys share.
inline size_t SharedBytes(std::string_view a, std::string_view b) {
  const size_t most = std::min(a.size(), b.size());
  size_t at = 0;
  while (at + 8 <= most && LoadFixed<uint64_t>(&a[at]) == LoadFixed<uint64_t>(&b[at])) at += 8;
  while (at < most && a[at] == b[at]) ++at;
  return at;
}

// The first key above `key`.
inline std::string KeyAfter(std::string_view key) { return std::string(key) + '\0'; }

// [lower, upper), with borrowed bytes. The empty key is the lowest, so only `upper` can be absent.
struct KeyRange {
  std::string_view lower = {};
  std::optional<std::string_view> upper = {};

  bool empty() const { return upper && !KeyLess(lower, *upper); }
  bool EndsBefore(std::string_view key) const { return upper && !KeyLess(key, *upper); }
  bool Contains(std::string_view key) const { return !KeyLess(key, lower) && !EndsBefore(key); }
  // With [first, last].
  bool Overlaps(std::string_view first, std::string_view last) const {
    return !KeyLess(last, lower) && !EndsBefore(first);
  }
  void RaiseLower(std::string_view key) {
    if (KeyLess(lower, key)) lower = key;
  }
  void Intersect(const KeyRange& other) {
    RaiseLower(other.lower);
    if (other.upper && !EndsBefore(*other.upper)) upper = other.upper;
  }
};

// The first index in [begin, end) for which `before` is false; it is true of a leading part only.
template <typename Predicate>
[[gnu::always_inline]] inline size_t PartitionPoint(size_t begin, size_t end, Predicate before) {
  while (begin < end) {
    const size_t middle = begin + (end - begin) / 2;
    if (before(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

// The same over [0, size), with no branch: for a cheap predicate whose outcomes are coin tosses.
// Several such searches also overlap their cache misses.
template <typename Predicate>
[[gnu::always_inline]] inline size_t CountWhile(size_t size, Predicate before) {
  if (size == 0) return 0;
  size_t begin = 0;
  for (; size > 1; size -= size / 2) begin += before(begin + size / 2 - 1) * (size / 2);
  return begin + before(begin);
}

// How far `key` lies from `first` to `last`, from 0 to 1, if keys are spread evenly. Only a guess.
inline double ShareBefore(std::string_view key, std::string_view first, std::string_view last) {
  const size_t size = std::min({key.size(), first.size(), last.size()});
  size_t at = 0;
  while (at + 8 < size && first[at] == last[at]) ++at;
  const auto head = [at](std::string_view of) { return KeyHead({of.data() + at, of.size() - at}); };
  const uint64_t low = head(first);
  const uint64_t high = head(last);
  if (high <= low) return 0;
  return static_cast<double>(std::clamp(head(key), low, high) - low) /
         static_cast<double>(high - low);
}

}  // namespace tidemark::internal
