// Reads CSV and JSON Lines as people save them, one record at a time.
//
// Encoding, format, delimiter and header are found from the start of the input. Whatever could be
// read in two ways is refused, with its line and column and the flag that settles it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/records/record.h"

namespace tidemark::tools {

class Lookahead;
class RecordParser;

enum class RecordFormat : uint8_t { kCsv, kJsonLines };

// Each is found out if it is left empty.
struct InputOptions {
  std::optional<RecordFormat> format = {};
  std::string encoding = {};
  std::optional<char> delimiter = {};
  std::optional<uint64_t> header_line = {};  // From 1.
};

struct WantedColumn {
  std::string name;
  std::string_view flag;  // That names it, for messages.
};

// For one thread at a time.
class RecordReader {
 public:
  // "-" is standard input. A CSV file's header is the row that names all of `columns`.
  // An input of nothing but blank lines has no records.
  static absl::StatusOr<std::unique_ptr<RecordReader>> Open(
      const std::string& path, const std::vector<WantedColumn>& columns,
      const InputOptions& options = {});
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;
  ~RecordReader();

  // Null at the end. The record lasts until the next call.
  absl::StatusOr<const Record*> Next();

  uint64_t bytes_read() const;
  uint64_t size() const;  // 0 for a pipe.

 private:
  RecordReader(std::unique_ptr<Lookahead> lines, std::unique_ptr<RecordParser> parser);

  std::unique_ptr<Lookahead> lines_;
  std::unique_ptr<RecordParser> parser_;
  Record record_;
};

}  // namespace tidemark::tools
