// Abseil's hash tables, for code that survives a failed allocation.
//
// One of those whose growth throws is left with the new capacity and the old array, and cannot even
// be destroyed. This one never lets it grow: it moves to a larger table that it has made
// beforehand.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace tidemark::internal {

// Making and moving a Value must not throw.
template <typename Key, typename Value, typename Hasher = absl::Hash<Key>>
class HashMap : private absl::flat_hash_map<Key, Value, Hasher> {
  using Table = absl::flat_hash_map<Key, Value, Hasher>;

 public:
  using Table::begin;
  using Table::capacity;
  using Table::clear;
  using Table::contains;
  using Table::empty;
  using Table::end;
  using Table::erase;
  using Table::extract;
  using Table::find;
  using Table::prefetch;
  using Table::size;
  using typename Table::value_type;

  template <typename... Parts>
  auto try_emplace(const Key& key, Parts&&... parts) {  // NOLINT(readability-identifier-naming)
    // Up to 25/32 full, Abseil clears erased slots in place. Above that it may grow.
    if (32 * (size() + 1) > 24 * capacity()) [[unlikely]]
      MoveTo(std::max<size_t>(2 * capacity() + 1, 3));
    return Table::try_emplace(key, std::forward<Parts>(parts)...);
  }
  Value& operator[](const Key& key) { return try_emplace(key).first->second; }

 private:
  [[gnu::noinline]] void MoveTo(size_t slots) {
    Table table(slots);
    for (auto& [key, value] : *this) table.try_emplace(key, std::move(value));
    Table::swap(table);
  }
};

}  // namespace tidemark::internal
