// Dates and times in their common spellings. One without a zone is in UTC.
//
//   2001-03-04T05:06:07.5+01:00    2001/03/04 05:06    20010304    20010304T050607Z
//   4 March 2001 5:06 pm           Mar 4, 2001         04.03.2001  Sun, 04 Mar 2001 05:06:07 GMT
//   983682367                      Unix seconds, ms, µs or ns, where the length leaves no doubt
//
// Nothing is guessed: 03/04/2001, 03/04/01 and 36954 are refused until a format is named.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tidemark::tools {

// A plain value. By default it takes whatever has just one reading.
class TimeFormat {
 public:
  enum class Order : uint8_t { kUnknown, kDayFirst, kMonthFirst, kYearFirst };
  enum class Unit : uint8_t { kSeconds, kMillis, kMicros, kNanos, kSpreadsheetDays };

  // "auto"; the order of a date's numbers, "dmy", "mdy" or "ymd"; the unit of plain numbers,
  // "unix", "unix-ms", "unix-us", "unix-ns" or "excel"; or a pattern of strptime, like "%Y %j".
  static absl::StatusOr<TimeFormat> Named(std::string_view name);

  // Whether the format says what a plain number means.
  bool covers_numbers() const { return unit_.has_value() || !pattern_.empty(); }

  // A time in the years 1 to 9999, or INVALID_ARGUMENT.
  absl::StatusOr<absl::Time> Parse(std::string_view text) const;

 private:
  absl::StatusOr<absl::Time> ParseAnyYear(std::string_view text) const;

  Order order_ = Order::kUnknown;
  std::optional<Unit> unit_;
  std::string pattern_;
};

}  // namespace tidemark::tools
