#include "tools/records/record_reader.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "tools/common/errors.h"
#include "tools/records/record_parser.h"

namespace tidemark::tools {
namespace {

// Takes the blank lines at the start, and gives the first other line, if there is one.
absl::StatusOr<const Line*> PeekFirstLine(Lookahead& lines) {
  for (Line blank;;) {
    TM_ASSIGN_OR_RETURN(const Line* const line, lines.Peek(0));
    if (line == nullptr || !IsBlank(*line)) return line;
    TM_RETURN_IF_ERROR(lines.Take(blank).status());
  }
}

absl::StatusOr<RecordFormat> DetectFormat(Lookahead& lines, const Line& first) {
  const std::string& file = lines.reader().name();
  auto text = absl::StripAsciiWhitespace(first.text);
  if (absl::StartsWith(text, "{")) return RecordFormat::kJsonLines;
  if (absl::StartsWith(text, "PK\x03\x04") || absl::StartsWith(text, "\xd0\xcf\x11\xe0")) {
    return InvalidArgument(file, " is a spreadsheet or an archive; save it as CSV");
  }
  if (absl::StartsWith(text, "\x1f\x8b")) {
    return InvalidArgument(file, " is compressed; pipe it through zcat, and name - as the file");
  }
  if (absl::ConsumePrefix(&text, "[")) {
    text = absl::StripAsciiWhitespace(text);
    if (text.empty() || text[0] == '{' || text[0] == ']') {
      return ErrorAt(file, first.number, 1,
                     "this is a JSON array; `jq -c '.[]'` writes one object on each line");
    }
  }
  // Under a comment, JSON Lines is broken, and should not be told that it lacks a header.
  TM_ASSIGN_OR_RETURN(const Line* const second, lines.Peek(1));
  const bool is_json = second != nullptr && second->text.starts_with("{\"");
  return is_json ? RecordFormat::kJsonLines : RecordFormat::kCsv;
}

}  // namespace

absl::StatusOr<const Line*> Lookahead::Peek(size_t skipped) {
  while (ahead_.size() <= skipped) {
    Line line;
    TM_ASSIGN_OR_RETURN(const bool more, reader_->Next(line));
    if (!more) return nullptr;
    ahead_.push_back(std::move(line));
  }
  return &ahead_[skipped];
}

absl::StatusOr<bool> Lookahead::Take(Line& line) {
  if (ahead_.empty()) return reader_->Next(line);
  line = std::move(ahead_.front());
  ahead_.pop_front();
  return true;
}

absl::StatusOr<std::unique_ptr<RecordReader>> RecordReader::Open(
    const std::string& path, const std::vector<WantedColumn>& columns,
    const InputOptions& options) {
  TM_ASSIGN_OR_RETURN(auto line_reader, LineReader::Open(path, options.encoding));
  auto lines = std::make_unique<Lookahead>(std::move(line_reader));
  TM_ASSIGN_OR_RETURN(const Line* const first, PeekFirstLine(*lines));

  std::optional<RecordFormat> format = first == nullptr ? RecordFormat::kJsonLines : options.format;
  if (!format) {
    TM_ASSIGN_OR_RETURN(format, DetectFormat(*lines, *first));
  }
  std::unique_ptr<RecordParser> parser;
  if (format == RecordFormat::kCsv) {
    TM_ASSIGN_OR_RETURN(parser, NewCsvParser(*lines, columns, options));
  } else {
    parser = NewJsonLinesParser();
  }
  return std::unique_ptr<RecordReader>(new RecordReader(std::move(lines), std::move(parser)));
}

RecordReader::RecordReader(std::unique_ptr<Lookahead> lines, std::unique_ptr<RecordParser> parser)
    : lines_(std::move(lines)), parser_(std::move(parser)) {
  record_.file = lines_->reader().name();
}

RecordReader::~RecordReader() = default;

absl::StatusOr<const Record*> RecordReader::Next() {
  TM_ASSIGN_OR_RETURN(const bool more, parser_->Next(*lines_, record_));
  return more ? &record_ : nullptr;
}

uint64_t RecordReader::bytes_read() const { return lines_->reader().bytes_read(); }

uint64_t RecordReader::size() const { return lines_->reader().size(); }

}  // namespace tidemark::tools
