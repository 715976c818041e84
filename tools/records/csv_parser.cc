// The rows of a CSV file, as records.

#include <algorithm>

#include "tools/common/errors.h"
#include "tools/common/format.h"
#include "tools/records/csv_header.h"
#include "tools/records/csv_splitter.h"
#include "tools/records/record_parser.h"

namespace tidemark::tools {
namespace {

// Without the empty cells at the end, which spreadsheets add to fill a rectangle.
size_t UsedCells(const std::vector<std::string>& cells) {
  size_t used = cells.size();
  while (used > 0 && cells[used - 1].empty()) --used;
  return used;
}

class CsvParser final : public RecordParser {
 public:
  explicit CsvParser(CsvHeader header)
      : splitter_(header.delimiter, header.line_end), names_(std::move(header.names)) {
    names_.resize(UsedCells(names_));
  }

  absl::StatusOr<bool> Next(Lookahead& lines, Record& record) override {
    std::vector<std::string>& cells = splitter_.cells();
    do {
      TM_ASSIGN_OR_RETURN(const bool more, ReadRow(lines, record));
      if (!more) return false;
    } while (UsedCells(cells) == 0);

    if (cells.size() < names_.size() || UsedCells(cells) > names_.size()) {
      return ErrorAt(record.file, record.line, std::min(cells.size(), names_.size()) + 1,
                     Cat("the row has ", Plural(cells.size(), "cell"), ", but the header has ",
                         names_.size(), "; check its quotes, or --delimiter and --header-line"));
    }
    if (names_.size() > 1 && std::equal(names_.begin(), names_.end(), cells.begin())) {
      return ErrorAt(record.file, record.line, 1, "the header is repeated; remove this line");
    }
    if (record.fields.empty()) {
      for (const std::string& name : names_) record.fields.push_back({.name = name, .text = {}});
    }
    for (size_t i = 0; i < names_.size(); ++i) record.fields[i].text = std::move(cells[i]);
    return true;
  }

 private:
  absl::StatusOr<bool> ReadRow(Lookahead& lines, Record& record) {
    TM_ASSIGN_OR_RETURN(bool more, lines.Take(line_));
    if (!more) return false;
    record.line = line_.number;
    for (size_t bytes = 0; more && bytes <= kMaxValueBytes; bytes += line_.text.size() + 1) {
      const CsvSplitter::Outcome outcome = splitter_.Feed(line_);
      if (outcome == CsvSplitter::Outcome::kRow) return true;
      if (outcome == CsvSplitter::Outcome::kTooWide) return TooManyCells(record.file, record.line);
      if (outcome == CsvSplitter::Outcome::kBroken) {
        return Broken(record, Cat("text follows the cell's closing quote",
                                  line_.number > record.line ? Cat(" in line ", line_.number) : "",
                                  R"(; inside quotes, write a quote as "")"));
      }
      TM_ASSIGN_OR_RETURN(more, lines.Take(line_));
    }
    return Broken(record, "the cell's opening quote is never closed");
  }

  absl::Status Broken(const Record& record, std::string_view problem) {
    return ErrorAt(record.file, record.line, splitter_.cells().size() + 1, problem);
  }

  CsvSplitter splitter_;
  std::vector<std::string> names_;
  Line line_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RecordParser>> NewCsvParser(Lookahead& lines,
                                                           const std::vector<WantedColumn>& columns,
                                                           const InputOptions& options) {
  TM_ASSIGN_OR_RETURN(CsvHeader header, FindCsvHeader(lines, columns, options));
  if (header.names.size() > CsvSplitter::kMaxCells)
    return TooManyCells(lines.reader().name(), header.first_line);
  for (Line line; line.number < header.last_line;) TM_RETURN_IF_ERROR(lines.Take(line).status());
  return std::make_unique<CsvParser>(std::move(header));
}

}  // namespace tidemark::tools
