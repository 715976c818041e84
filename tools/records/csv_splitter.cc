#include "tools/records/csv_splitter.h"

#include "base/status.h"
#include "tools/common/errors.h"
#include "tools/common/format.h"
#include "tools/records/record.h"

namespace tidemark::tools {
namespace {

constexpr unsigned char kStrict = CSV_STRICT | CSV_REPALL_NL;

}  // namespace

absl::Status TooManyCells(std::string_view file, uint64_t line) {
  return ErrorAt(file, line, CsvSplitter::kMaxCells + 1,
                 Cat("a row has at most ", CountText(CsvSplitter::kMaxCells), " cells"));
}

CsvSplitter::CsvSplitter(char delimiter, std::string_view line_end) : line_end_(line_end) {
  TM_CHECK(csv_init(&parser_, kStrict) == 0);
  csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
  csv_set_blk_size(&parser_, size_t{64} << 10);
}

CsvSplitter::Outcome CsvSplitter::Feed(const Line& line) {
  if (row_ended_) cells_.clear();
  row_ended_ = false;
  for (size_t at = 0; at < line.text.size(); at += kMaxCells) {
    const bool is_sound = Parse(std::string_view(line.text).substr(at, kMaxCells));
    if (cells_.size() > kMaxCells) return Outcome::kTooWide;
    if (!is_sound) return Outcome::kBroken;
  }
  // A line's end is one character to libcsv, which would take "\r\n" for two rows.
  const std::string_view end = line.end.empty() || line.end == line_end_ ? "\n" : line.end;
  for (size_t i = 0; i < end.size() && !row_ended_; ++i) Parse(end.substr(i, 1));
  if (cells_.size() > kMaxCells) return Outcome::kTooWide;
  return row_ended_ ? Outcome::kRow : Outcome::kInQuotes;
}

bool CsvSplitter::Parse(std::string_view text) {
  const auto on_cell = [](void* bytes, size_t size, void* self) {
    std::vector<std::string>& cells = static_cast<CsvSplitter*>(self)->cells_;
    if (cells.size() <= kMaxCells) cells.emplace_back(static_cast<const char*>(bytes), size);
  };
  const auto on_row = [](int /*end*/, void* self) {
    static_cast<CsvSplitter*>(self)->row_ended_ = true;
  };
  while (true) {
    text.remove_prefix(csv_parse(&parser_, text.data(), text.size(), on_cell, on_row, this));
    if (text.empty()) return true;
    if (parser_.quoted != 0 || text[0] != '"') return false;
    // Strict parsing also refuses a quote in a cell without quotes, which has just one reading.
    csv_set_opts(&parser_, CSV_REPALL_NL);
    text.remove_prefix(csv_parse(&parser_, text.data(), 1, on_cell, on_row, this));
    csv_set_opts(&parser_, kStrict);
  }
}

}  // namespace tidemark::tools
