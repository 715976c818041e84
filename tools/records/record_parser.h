// What the formats behind RecordReader have in common.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "tools/common/line_reader.h"
#include "tools/records/record_reader.h"

namespace tidemark::tools {

// Lines, of which the next few can be looked at before they are taken.
class Lookahead {
 public:
  explicit Lookahead(std::unique_ptr<LineReader> reader) : reader_(std::move(reader)) {}

  // The line after `skipped` others; null past the end. It lasts until it is taken.
  absl::StatusOr<const Line*> Peek(size_t skipped);
  absl::StatusOr<bool> Take(Line& line);

  const LineReader& reader() const { return *reader_; }

 private:
  std::unique_ptr<LineReader> reader_;
  std::deque<Line> ahead_;
};

inline bool IsBlank(const Line& line) {
  return line.text.find_first_not_of(" \t") == std::string::npos;
}

class RecordParser {
 public:
  virtual ~RecordParser() = default;
  // False at the end. `record` is the same one in every call.
  virtual absl::StatusOr<bool> Next(Lookahead& lines, Record& record) = 0;
};

std::unique_ptr<RecordParser> NewJsonLinesParser();
// Takes the header, and all above it, from `lines`.
absl::StatusOr<std::unique_ptr<RecordParser>> NewCsvParser(Lookahead& lines,
                                                           const std::vector<WantedColumn>& columns,
                                                           const InputOptions& options);

}  // namespace tidemark::tools
