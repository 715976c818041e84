#include "tools/records/csv_header.h"

#include <algorithm>
#include <optional>

#include "tools/common/errors.h"
#include "tools/records/csv_splitter.h"

namespace tidemark::tools {
namespace {

constexpr std::string_view kDelimiters = ",;\t|";
constexpr size_t kSearchedLines = 50;
constexpr size_t kHeaderLines = 20;  // The most that one header spreads over.

size_t FilledCells(const CsvHeader& row) {
  return row.names.size() - static_cast<size_t>(std::ranges::count(row.names, ""));
}

const WantedColumn* FirstMissing(const CsvHeader& row, const std::vector<WantedColumn>& columns) {
  for (const WantedColumn& column : columns) {
    if (std::ranges::find(row.names, NormalName(column.name), NormalName) == row.names.end()) {
      return &column;
    }
  }
  return nullptr;
}

// The row that would start after `skipped` lines. It has no cells if it is broken.
absl::StatusOr<CsvHeader> PeekRow(Lookahead& lines, size_t skipped, char delimiter) {
  TM_ASSIGN_OR_RETURN(const Line* line, lines.Peek(skipped));
  CsvHeader row{delimiter, line->end, line->number, line->number, {}};
  CsvSplitter splitter(delimiter, line->end);
  for (size_t i = 1; line != nullptr && i <= kHeaderLines; ++i) {
    const CsvSplitter::Outcome outcome = splitter.Feed(*line);
    if (outcome == CsvSplitter::Outcome::kRow || outcome == CsvSplitter::Outcome::kTooWide) {
      row.last_line = line->number;
      row.names = std::move(splitter.cells());
    }
    if (outcome != CsvSplitter::Outcome::kInQuotes) break;
    TM_ASSIGN_OR_RETURN(line, lines.Peek(skipped + i));
  }
  return row;
}

// Under the delimiter that gives the wanted columns, or else the most cells.
absl::StatusOr<CsvHeader> PeekLikeliestRow(Lookahead& lines, size_t skipped,
                                           const std::vector<WantedColumn>& columns,
                                           const InputOptions& options) {
  if (options.delimiter) return PeekRow(lines, skipped, *options.delimiter);
  const auto merit = [&](const CsvHeader& row) {
    return std::pair(FirstMissing(row, columns) == nullptr, row.names.size());
  };
  std::optional<CsvHeader> best;
  for (const char delimiter : kDelimiters) {
    TM_ASSIGN_OR_RETURN(CsvHeader row, PeekRow(lines, skipped, delimiter));
    if (!best || merit(row) > merit(*best)) best = std::move(row);
  }
  return *std::move(best);
}

absl::Status NoSuchColumn(const std::string& file, const CsvHeader& row,
                          const std::vector<WantedColumn>& columns) {
  constexpr size_t kListed = 20;
  if (row.names.size() > CsvSplitter::kMaxCells) return TooManyCells(file, row.first_line);
  if (row.names.empty()) {
    return ErrorAt(file, row.first_line, 1, "the double quotes of the header do not pair up");
  }
  std::string names;
  for (size_t i = 0; i < std::min(row.names.size(), kListed); ++i) {
    names += Cat(i == 0 ? "" : ", ", Excerpt(row.names[i]));
  }
  const WantedColumn* const missing = FirstMissing(row, columns);
  if (missing == nullptr) {
    return ErrorAt(file, row.first_line, 1,
                   "this could be the header, or a row of data; say which with --header-line");
  }
  return InvalidArgument(file, ": line ", row.first_line, " has no column ", Excerpt(missing->name),
                         "; choose with ", missing->flag, " from ", names,
                         row.names.size() > kListed ? " and more" : "",
                         ", or point to another header with --header-line or --delimiter");
}

absl::StatusOr<CsvHeader> GivenHeader(Lookahead& lines, const std::vector<WantedColumn>& columns,
                                      const InputOptions& options, uint64_t number) {
  const std::string& file = lines.reader().name();
  for (Line above;;) {
    TM_ASSIGN_OR_RETURN(const Line* const line, lines.Peek(0));
    if (line == nullptr || line->number > number) {
      return InvalidArgument(file, ": line ", number, " is blank or past the end, not a header");
    }
    if (line->number == number) break;
    TM_RETURN_IF_ERROR(lines.Take(above).status());
  }
  TM_ASSIGN_OR_RETURN(CsvHeader row, PeekLikeliestRow(lines, 0, columns, options));
  if (FirstMissing(row, columns)) return NoSuchColumn(file, row, columns);
  return row;
}

}  // namespace

absl::StatusOr<CsvHeader> FindCsvHeader(Lookahead& lines, const std::vector<WantedColumn>& columns,
                                        const InputOptions& options) {
  if (options.header_line) return GivenHeader(lines, columns, options, *options.header_line);
  const std::string& file = lines.reader().name();
  std::optional<CsvHeader> header;
  std::optional<CsvHeader> widest;  // Above the header.
  bool after_gap = false;
  for (size_t skipped = 0; skipped < kSearchedLines;) {
    TM_ASSIGN_OR_RETURN(const Line* const line, lines.Peek(skipped));
    if (line == nullptr) break;
    TM_ASSIGN_OR_RETURN(CsvHeader row, PeekLikeliestRow(lines, skipped, columns, options));
    skipped += row.last_line - row.first_line + 1;
    const size_t cells = FilledCells(row);
    const bool names_all = FirstMissing(row, columns) == nullptr;
    if (header) {
      // A note like "Date,2001-01-01" above the table names a column too.
      if (names_all && cells > FilledCells(*header)) {
        return ErrorAt(file, row.first_line, 1,
                       Cat("this could be the header, and so could line ", header->first_line,
                           "; choose with --header-line"));
      }
      continue;
    }
    // Below a row as wide as itself, it is a row of data that happens to hold the name. Notes of a
    // label and a value are told from a table by the gap under them.
    const size_t above = widest ? FilledCells(*widest) : 0;
    if (names_all && (above < cells || (after_gap && above <= 2))) {
      header = std::move(row);
    } else if (!widest || cells > above) {
      widest = std::move(row);
    }
    after_gap = cells == 0;
  }
  if (header) return *std::move(header);
  return NoSuchColumn(file, widest.value_or(CsvHeader()), columns);
}

}  // namespace tidemark::tools
