// The lines of a file or a pipe, as UTF-8.
#pragma once

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tidemark::tools {

struct Line {
  uint64_t number = 0;  // From 1.
  std::string text;
  std::string_view end;  // "\n", "\r\n", "\r", or nothing if the input stops here.
};

// Holds one line at a time, and does not wait for more input than that line.
class LineReader {
 public:
  // The largest key and value fit, with every byte escaped in JSON.
  static constexpr size_t kMaxLineBytes = size_t{384} << 20;

  // "-" is standard input. `encoding` is a name that iconv knows. Without one, a byte order
  // mark gives it, and input that has none is passed on unchanged.
  static absl::StatusOr<std::unique_ptr<LineReader>> Open(const std::string& path,
                                                          const std::string& encoding = {});
  // Gives `name` back, if it is that of an encoding.
  static absl::StatusOr<std::string> ParseEncoding(std::string_view name);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  // False at the end. A byte order mark is no part of a line.
  absl::StatusOr<bool> Next(Line& line);

  const std::string& name() const { return name_; }  // For messages.
  uint64_t bytes_read() const { return bytes_read_; }
  uint64_t size() const { return size_; }  // 0 for a pipe.

 private:
  LineReader(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  absl::Status SetEncoding(const std::string& encoding);
  absl::Status ReadMore();
  void Convert();

  const int descriptor_;
  const std::string name_;
  uint64_t size_ = 0;
  uint64_t bytes_read_ = 0;
  uint64_t lines_ = 0;
  std::string encoding_;  // Empty until known.
  std::optional<iconv_t> converter_;
  std::string raw_;   // Read, and not yet converted.
  std::string text_;  // Converted; handed out up to `taken_`.
  size_t taken_ = 0;
  bool ended_ = false;
  bool malformed_ = false;  // What follows `text_` is not in the encoding.
};

}  // namespace tidemark::tools
