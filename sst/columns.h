// Rows laid out by column, and read in place. Data blocks and indexes are both such tables.
//
//   u32 rows
//   for each column, numbers first:   u8 width, u64 base
//   for each column, in that order:   rows × width bytes
//   for each string column:           its bytes, end to end
//
// A number is its column's base plus its own `width` bytes, so a column whose numbers are all equal
// takes no room. A string column of width 0 has strings that are all `base` bytes long; any other
// holds the offset at which each string ends. The epochs 7, 9, 7 and the keys "a", "bc", "d" are:
//
//   03 00 00 00   01 07 00 00 00 00 00 00 00   01 00 00 00 00 00 00 00 00   00 02 00   01 03 04
//   abcd
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/byte_buffer.h"
#include "base/coding.h"

namespace tidemark::internal {

inline constexpr size_t kColumnHeaderBytes = 1 + sizeof(uint64_t);

// Times are stored in this form, which keeps their order as unsigned numbers.
inline uint64_t BiasTime(int64_t time) {
  return static_cast<uint64_t>(time) ^ uint64_t { 1 } << 63;
}
inline int64_t UnbiasTime(uint64_t stored) {
  return static_cast<int64_t>(stored ^ uint64_t{1} << 63);
}

// Borrows its bytes, which must be followed by 8 that can be read.
template <size_t kNumbers, size_t kStrings>
class ColumnTable {
 public:
  static constexpr size_t kColumns = kNumbers + kStrings;
  static constexpr size_t kHeaderBytes = sizeof(uint32_t) + kColumns * kColumnHeaderBytes;

  ColumnTable() = default;
  // `bytes` have passed IsWellFormed.
  explicit ColumnTable(std::string_view bytes) {
    const char* at = LocateColumns(bytes.data());
    for (size_t i = 0; i < kStrings; ++i) {
      strings_[i] = at;
      if (i + 1 < kStrings) at += EndOf(i, size_ - 1);
    }
  }

  // Whether every access to a table of these bytes stays inside them. It has at least one row.
  static bool IsWellFormed(std::string_view bytes, size_t max_rows) {
    if (bytes.size() < kHeaderBytes) return false;
    const uint64_t rows = LoadFixed<uint32_t>(bytes.data());
    uint64_t used = kHeaderBytes;
    for (size_t i = 0; i < kColumns; ++i) {
      const auto width = static_cast<uint8_t>(bytes[sizeof(uint32_t) + i * kColumnHeaderBytes]);
      if (width > sizeof(uint64_t)) return false;
      used += rows * width;
    }
    if (rows == 0 || rows > max_rows || used > bytes.size()) return false;
    ColumnTable table;
    table.LocateColumns(bytes.data());
    for (size_t i = 0; i < kStrings; ++i) {
      const Column& column = table.columns_[kNumbers + i];
      if (column.base > bytes.size()) return false;
      for (size_t row = 1; column.width > 0 && row < rows; ++row) {
        if (column[row] < column[row - 1]) return false;
      }
      if (table.EndOf(i, rows - 1) > bytes.size() - used) return false;
      used += table.EndOf(i, rows - 1);
    }
    return used == bytes.size();
  }

  size_t size() const { return size_; }
  bool IsConstant(size_t column) const { return columns_[column].width == 0; }
  uint64_t Number(size_t column, size_t row) const { return columns_[column][row]; }
  [[gnu::always_inline]] std::string_view String(size_t column, size_t row) const {
    const Column& ends = columns_[kNumbers + column];
    if (ends.width == 0) return {strings_[column] + row * ends.base, ends.base};
    const uint64_t begin = row == 0 ? 0 : ends[row - 1];
    return {strings_[column] + begin, ends[row] - begin};
  }

 private:
  struct Column {
    uint64_t operator[](size_t row) const {
      return base + (LoadFixed<uint64_t>(data + row * width) & mask);
    }

    const char* data;
    uint64_t base;
    uint64_t mask;
    size_t width;
  };

  // Returns where the strings begin.
  const char* LocateColumns(const char* bytes) {
    size_ = LoadFixed<uint32_t>(bytes);
    const char* header = bytes + sizeof(uint32_t);
    const char* at = bytes + kHeaderBytes;
    for (Column& column : columns_) {
      const size_t width = static_cast<uint8_t>(*header);
      const uint64_t mask = (uint64_t{1} << 4 * width << 4 * width) - 1;
      column = {at, LoadFixed<uint64_t>(header + 1), mask, width};
      header += kColumnHeaderBytes;
      at += size_ * width;
    }
    return at;
  }

  uint64_t EndOf(size_t column, size_t row) const {
    const Column& ends = columns_[kNumbers + column];
    return ends.width == 0 ? (row + 1) * ends.base : ends[row];
  }

  size_t size_ = 0;
  std::array<Column, kColumns> columns_;
  std::array<const char*, kStrings> strings_;
};

template <size_t kNumbers, size_t kStrings>
class ColumnTableBuilder {
 public:
  void Add(const std::array<uint64_t, kNumbers>& numbers,
           const std::array<std::string_view, kStrings>& strings) {
    auto& row = rows_.emplace_back();
    for (size_t i = 0; i < kNumbers; ++i) row[i] = numbers[i];
    for (size_t i = 0; i < kStrings; ++i) {
      strings_[i].Append(strings[i]);
      row[kNumbers + i] = strings[i].size();
    }
  }

  size_t size() const { return rows_.size(); }
  size_t string_bytes() const {
    size_t bytes = 0;
    for (const ByteBuffer& column : strings_) bytes += column.size();
    return bytes;
  }
  std::string_view FirstString(size_t column) const {
    return strings_[column].view().substr(0, rows_.front()[kNumbers + column]);
  }
  std::string_view LastString(size_t column) const {
    const size_t length = rows_.back()[kNumbers + column];
    return {strings_[column].view().end() - length, length};
  }

  // Appends the table, which has at least one row, and starts a new one. Each string of the first
  // column loses its first `cut` bytes.
  void Finish(ByteBuffer& out, size_t cut = 0) {
    for (auto& row : rows_) row[kNumbers] -= cut;
    std::array<uint64_t, kColumns> low = rows_[0];
    std::array<uint64_t, kColumns> high = rows_[0];
    for (const auto& row : rows_) {
      for (size_t i = 0; i < kColumns; ++i) {
        low[i] = std::min(low[i], row[i]);
        high[i] = std::max(high[i], row[i]);
      }
    }
    std::array<size_t, kColumns> widths{};
    out.AppendFixed(static_cast<uint32_t>(rows_.size()));
    for (size_t i = 0; i < kColumns; ++i) {
      if (i >= kNumbers && low[i] != high[i]) {
        for (size_t row = 1; row < rows_.size(); ++row) rows_[row][i] += rows_[row - 1][i];
        low[i] = 0;
        high[i] = rows_.back()[i];
      }
      widths[i] = (std::bit_width(high[i] - low[i]) + 7) / 8;
      out.AppendFixed(static_cast<uint8_t>(widths[i]));
      out.AppendFixed(low[i]);
    }
    for (size_t i = 0; i < kColumns; ++i) {
      if (widths[i] == 0) continue;
      char* at = out.Reserve(rows_.size() * widths[i] + sizeof(uint64_t));
      for (const auto& row : rows_) StoreFixed(std::exchange(at, at + widths[i]), row[i] - low[i]);
      out.Advance(rows_.size() * widths[i]);
    }
    if (cut > 0) {
      const char* from = strings_[0].view().data();
      for (size_t row = 0; row < rows_.size(); ++row) {
        const bool has_ends = widths[kNumbers] > 0 && row > 0;
        const size_t size = rows_[row][kNumbers] - (has_ends ? rows_[row - 1][kNumbers] : 0);
        out.Append({from + cut, size});
        from += cut + size;
      }
      strings_[0].Clear();
    }
    for (ByteBuffer& column : strings_) {
      out.Append(column.view());
      column.Clear();
    }
    rows_.clear();
  }

 private:
  static constexpr size_t kColumns = kNumbers + kStrings;

  std::vector<std::array<uint64_t, kColumns>> rows_;  // The numbers, then the strings' lengths.
  std::array<ByteBuffer, kStrings> strings_;
};

}  // namespace tidemark::internal
