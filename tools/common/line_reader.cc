#include "tools/common/line_reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unicode/ucnv.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "tools/common/errors.h"
#include "tools/common/format.h"
#include "tools/common/process.h"

namespace tidemark::tools {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kReadBytes = size_t{64} << 10;
constexpr std::string_view kUtf8 = "UTF-8";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

absl::StatusOr<iconv_t> OpenConverter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) != -1) return converter;
  return InvalidArgument("there is no encoding ", Excerpt(encoding), "; `iconv -l` lists them");
}

}  // namespace

absl::StatusOr<std::unique_ptr<LineReader>> LineReader::Open(const std::string& path,
                                                             const std::string& encoding) {
  const std::string name = path == "-" ? "standard input" : Quote(path);
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return SystemError(Cat("cannot open ", name));
  std::unique_ptr<LineReader> reader(new LineReader(descriptor, name));
  struct stat info = {};
  if (fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode)) {
    reader->size_ = static_cast<uint64_t>(info.st_size);
  }
  if (!encoding.empty()) TM_RETURN_IF_ERROR(reader->SetEncoding(encoding));
  return reader;
}

LineReader::~LineReader() {
  if (converter_) iconv_close(*converter_);
  close(descriptor_);
}

absl::StatusOr<std::string> LineReader::ParseEncoding(std::string_view name) {
  if (name.empty()) return InvalidArgument("it cannot be empty");
  TM_ASSIGN_OR_RETURN(iconv_t converter, OpenConverter(std::string(name)));
  iconv_close(converter);
  return std::string(name);
}

absl::Status LineReader::SetEncoding(const std::string& encoding) {
  encoding_ = encoding;
  if (encoding == kUtf8) return absl::OkStatus();
  TM_ASSIGN_OR_RETURN(converter_, OpenConverter(encoding));
  return absl::OkStatus();
}

absl::StatusOr<bool> LineReader::Next(Line& line) {
  const auto is_break = [](char c) { return c == '\n' || c == '\r'; };
  size_t length = 0;
  std::string_view rest;
  while (true) {
    rest = std::string_view(text_).substr(taken_);
    length = static_cast<size_t>(std::find_if(rest.begin() + length, rest.end(), is_break) -
                                 rest.begin());
    const bool may_go_on = length == rest.size() || rest.substr(length) == "\r";
    if (may_go_on && malformed_) {
      return InvalidArgument(name_, ": line ", lines_ + 1, ", column ", length + 1,
                             ": the text is not ", Quote(encoding_),
                             "; name its encoding with --encoding");
    }
    if (!may_go_on || ended_) break;
    if (length > kMaxLineBytes) {
      return InvalidArgument(name_, ": line ", lines_ + 1, " is over ", SizeText(kMaxLineBytes));
    }
    TM_RETURN_IF_ERROR(ReadMore());
  }
  if (rest.empty()) return false;

  line.number = ++lines_;
  line.end = {};
  for (const std::string_view end : {"\r"sv, "\r\n"sv, "\n"sv}) {
    if (rest.substr(length).starts_with(end)) line.end = end;
  }
  taken_ += length + line.end.size();
  // Files that were joined have a mark in the middle, too.
  const size_t mark = rest.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  line.text.assign(rest.substr(mark, length - mark));
  return true;
}

absl::Status LineReader::ReadMore() {
  text_.erase(0, taken_);
  taken_ = 0;
  char bytes[kReadBytes];
  ssize_t count = 0;
  do {
    TM_RETURN_IF_ERROR(CheckInterrupt());
    count = read(descriptor_, bytes, sizeof bytes);
  } while (count < 0 && errno == EINTR);
  if (count < 0) return SystemError(Cat("cannot read ", name_));
  raw_.append(bytes, static_cast<size_t>(count));
  bytes_read_ += static_cast<size_t>(count);
  ended_ = count == 0;

  if (encoding_.empty()) {
    if (raw_.size() < 4 && !ended_) return absl::OkStatus();
    UErrorCode error = U_ZERO_ERROR;
    const char* marked = ucnv_detectUnicodeSignature(raw_.data(), static_cast<int32_t>(raw_.size()),
                                                     nullptr, &error);
    if (marked == nullptr && raw_.find('\0') < 2) {
      return InvalidArgument(name_,
                             ": line 1, column 1: the text is not UTF-8, and has no byte order "
                             "mark; name its encoding, like --encoding utf-16le");
    }
    TM_RETURN_IF_ERROR(SetEncoding(std::string(marked != nullptr ? marked : kUtf8)));
  }
  Convert();
  return absl::OkStatus();
}

void LineReader::Convert() {
  if (!converter_) {
    text_ += raw_;
    raw_.clear();
    return;
  }
  char* in = raw_.data();
  size_t in_left = raw_.size();
  size_t out_left = 4 * in_left;
  text_.resize(text_.size() + out_left);
  char* out = text_.data() + text_.size() - out_left;
  const bool stopped = iconv(*converter_, &in, &in_left, &out, &out_left) == SIZE_MAX;
  // EINVAL is a character of which the rest has yet to be read.
  malformed_ = stopped && (errno != EINVAL || ended_);
  text_.resize(text_.size() - out_left);
  raw_.erase(0, raw_.size() - in_left);
}

}  // namespace tidemark::tools
