// The rows of one epoch, kept in front of RocksDB so that they reach it sorted, and each key once.
// Their memory is not charged to RocksDB.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "bench/rows.h"

namespace tidemark::bench {

class StagedRows {
 public:
  // Unless `indexed`, no key may be put twice, and Find finds nothing.
  StagedRows(size_t value_bytes, bool indexed) : value_bytes_(value_bytes), indexed_(indexed) {}

  bool empty() const { return entries_.empty(); }

  void Put(const Address& row, std::string_view value) {
    const Entry entry = {PlaceOf(row), values_.size()};
    if (indexed_) {
      const auto [found, added] = offsets_.try_emplace(entry.place, entry.offset);
      if (!added) {
        value.copy(&values_[found->second], value_bytes_);
        return;
      }
    }
    entries_.push_back(entry);
    values_.append(value);
  }

  std::optional<std::string_view> Find(const Address& row) const {
    const auto found = offsets_.find(PlaceOf(row));
    if (found == offsets_.end()) return std::nullopt;
    return std::string_view(&values_[found->second], value_bytes_);
  }

  // Hands each row to `take(address, value)` in order, and forgets them all.
  template <typename Take>
  void Drain(const Take& take) {
    Sort();
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (i + kAhead < entries_.size()) {
        const char* ahead = &values_[entries_[i + kAhead].offset];
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + value_bytes_ - 1);
      }
      const auto& [partition, first, second] = entries_[i].place;
      take(Address(partition >> 16, partition & 0xffff, first, second),
           std::string_view(&values_[entries_[i].offset], value_bytes_));
    }
    entries_.clear();
    values_.clear();
    offsets_.erase(offsets_.begin(), offsets_.end());  // Unlike clear, keeps the capacity.
  }

 private:
  using Place = std::tuple<uint32_t, uint64_t, uint64_t>;  // Table and vnode, and the key's halves.
  struct Entry {
    Place place;
    size_t offset;
  };
  static constexpr size_t kAhead = 8;

  static Place PlaceOf(const Address& row) {
    return {uint32_t{row.table} << 16 | row.vnode, row.first(), row.second()};
  }

  void Sort() {
    const auto before = [](const Entry& a, const Entry& b) { return a.place < b.place; };
    if (!std::ranges::is_sorted(entries_, before)) std::ranges::sort(entries_, before);
  }

  size_t value_bytes_;
  bool indexed_;
  std::vector<Entry> entries_;
  std::string values_;
  absl::flat_hash_map<Place, size_t> offsets_;
};

}  // namespace tidemark::bench
