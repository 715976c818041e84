#include "tools/common/parse.h"

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"

namespace tidemark::tools {
namespace {

// Removes the \\ or \xNN that `text` starts with, and gives its byte.
std::optional<char> TakeEscape(std::string_view& text) {
  if (text.starts_with("\\\\")) {
    text.remove_prefix(2);
    return '\\';
  }
  if (!text.starts_with("\\x") || text.size() < 4) return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(text.data() + 2, text.data() + 4, byte, 16).ptr != text.data() + 4) {
    return std::nullopt;
  }
  text.remove_prefix(4);
  return static_cast<char>(byte);
}

std::optional<double> BytesInUnit(std::string unit) {
  absl::StripAsciiWhitespace(&unit);
  absl::AsciiStrToLower(&unit);
  if (unit.empty() || unit == "b") return 1;
  double binary = 1;
  double decimal = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    binary *= 1024;
    decimal *= 1000;
    if (unit == prefix || unit == prefix + "i" || unit == prefix + "ib") return binary;
    if (unit == prefix + "b") return decimal;
  }
  return std::nullopt;
}

int64_t SecondsInUnit(char unit) {
  constexpr std::pair<char, int64_t> kUnits[] = {{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}};
  for (const auto& [letter, seconds] : kUnits) {
    if (letter == unit) return seconds;
  }
  return 0;
}

}  // namespace

absl::StatusOr<size_t> ParseSize(std::string_view text) {
  constexpr double kLargest = 1e18;
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::optional<double> unit = BytesInUnit(std::string(end, text.end()));
  if (error == std::errc() && unit && number >= 0 && number * *unit <= kLargest) {
    return static_cast<size_t>(number * *unit);
  }
  return InvalidArgument(Excerpt(text), " is no size; write one like 64MiB or 2GiB");
}

absl::StatusOr<std::chrono::seconds> ParseDuration(std::string_view text) {
  constexpr int64_t kLongest = int64_t{10000} * 366 * 86400;
  if (text == "0") return std::chrono::seconds(0);
  int64_t total = 0;
  const char* at = text.begin();
  do {
    int64_t count = 0;
    const auto [end, error] = std::from_chars(at, text.end(), count);
    const int64_t unit = end == text.end() ? 0 : SecondsInUnit(*end);
    if (error != std::errc() || count < 0 || unit == 0) {
      return InvalidArgument(Excerpt(text), " is no duration; write one like 30s, 5m, 1h or 7d");
    }
    if (count > (kLongest - total) / unit) {
      return InvalidArgument("a duration is at most 10000 years, not ", Excerpt(text));
    }
    total += count * unit;
    at = end + 1;
  } while (at != text.end());
  return std::chrono::seconds(total);
}

absl::StatusOr<std::string> TakeQuoted(std::string_view& text) {
  std::string bytes;
  for (text.remove_prefix(1); !text.starts_with('"');) {
    if (text.empty()) return InvalidArgument("a double quote is not closed");
    if (text.starts_with("\\\"")) {
      bytes += '"';
      text.remove_prefix(2);
    } else if (text[0] != '\\') {
      bytes += text[0];
      text.remove_prefix(1);
    } else if (const std::optional<char> byte = TakeEscape(text)) {
      bytes += *byte;
    } else {
      return InvalidArgument(R"(in double quotes, a backslash starts \", \\ or \xNN, not )",
                             OneLine(text.substr(0, text.starts_with("\\x") ? 4 : 2)));
    }
  }
  text.remove_prefix(1);
  return bytes;
}

std::string Unescape(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    if (const std::optional<char> byte = TakeEscape(text)) {
      bytes += *byte;
    } else {
      bytes += text[0];
      text.remove_prefix(1);
    }
  }
  return bytes;
}

absl::StatusOr<std::string> ParseBytes(std::string_view text) {
  if (!text.starts_with('"')) return Unescape(text);
  TM_ASSIGN_OR_RETURN(std::string bytes, TakeQuoted(text));
  if (!text.empty()) return InvalidArgument(Excerpt(text), " follows a closing double quote");
  return bytes;
}

}  // namespace tidemark::tools
