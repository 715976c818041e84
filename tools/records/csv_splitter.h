// Splits lines into the cells of rows, with libcsv.
#pragma once

#include <csv.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/common/line_reader.h"

namespace tidemark::tools {

// Spaces around a cell are no part of it, unless they are in its quotes. A double quote inside a
// cell that has none around it, as in `5" disk`, stands for itself.
class CsvSplitter {
 public:
  static constexpr size_t kMaxCells = 16'384;  // As many as a spreadsheet has columns.

  enum class Outcome : uint8_t {
    kTooWide,   // cells() has one more than the limit, and the rest was not read.
    kRow,       // cells() is whole.
    kInQuotes,  // The row goes on in the next line.
    kBroken,    // Text follows the closing quote of the cell after cells().
  };

  // Inside a cell, `line_end` is read as "\n": it tells how the file was saved, not what it holds.
  CsvSplitter(char delimiter, std::string_view line_end);
  CsvSplitter(const CsvSplitter&) = delete;
  CsvSplitter& operator=(const CsvSplitter&) = delete;
  ~CsvSplitter() { csv_free(&parser_); }

  // Not after kBroken or kTooWide.
  Outcome Feed(const Line& line);
  std::vector<std::string>& cells() { return cells_; }

 private:
  bool Parse(std::string_view text);

  const std::string_view line_end_;
  csv_parser parser_{};
  std::vector<std::string> cells_;
  bool row_ended_ = false;
};

absl::Status TooManyCells(std::string_view file, uint64_t line);

}  // namespace tidemark::tools
