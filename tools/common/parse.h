// Values as people type them. Every failure is INVALID_ARGUMENT, and says what would work.
#pragma once

#include <charconv>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

#include "tools/common/errors.h"

namespace tidemark::tools {

// Decimal, and in the range of T. `what` names the value in the message, like "an epoch".
template <std::integral T>
absl::StatusOr<T> ParseInteger(std::string_view text, std::string_view what) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc() && end == text.end()) return value;
  return InvalidArgument(what, " is a whole number from ", std::numeric_limits<T>::min(), " to ",
                         std::numeric_limits<T>::max(), ", not ", Excerpt(text));
}

// Like "64MiB", "1.5GB" or "4096". A lone K, M or G is binary.
absl::StatusOr<size_t> ParseSize(std::string_view text);

// Like "90s", "5m", "1h30m" or "7d". At most 10,000 years, so sums with times do not overflow.
absl::StatusOr<std::chrono::seconds> ParseDuration(std::string_view text);

// Undoes Quote for the quoted bytes that `text` starts with, and removes them from it.
absl::StatusOr<std::string> TakeQuoted(std::string_view& text);

// Undoes Escape. A backslash that starts neither \\ nor \xNN stands for itself.
std::string Unescape(std::string_view text);

// Bytes in a program's argument: as Quote writes them, or, since a Unix shell takes the quotes off,
// as Escape does.
absl::StatusOr<std::string> ParseBytes(std::string_view text);

}  // namespace tidemark::tools
