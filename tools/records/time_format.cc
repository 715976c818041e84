#include "tools/records/time_format.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "tools/common/errors.h"

namespace tidemark::tools {
namespace {

using Order = TimeFormat::Order;

constexpr std::string_view kMonths[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
constexpr std::string_view kWeekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                          "friday", "saturday", "sunday"};
constexpr std::string_view kDecimalDigits = "0123456789";

absl::Status NoTime() {
  return InvalidArgument(
      "is no date or time; write it like 2001-03-04 05:06:07, or give a --time-format");
}

// Of at most 18 digits.
int64_t ToNumber(std::string_view digits) {
  int64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

// `unit` times 0.digits.
absl::Duration Fraction(std::string_view digits, absl::Duration unit) {
  absl::Duration sum;
  for (size_t i = digits.size(); i-- > 0;) sum = (sum + unit * (digits[i] - '0')) / 10;
  return sum;
}

// Takes text in lower case apart, from the front.
struct Scanner {
  std::string_view Span(std::string_view characters) {
    const std::string_view span = rest.substr(0, rest.find_first_not_of(characters));
    rest.remove_prefix(span.size());
    return span;
  }
  std::string_view Digits() { return Span(kDecimalDigits); }
  std::string_view Letters() { return Span("abcdefghijklmnopqrstuvwxyz"); }
  bool Take(std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }
  // One of `names`, or its first three or more letters. Gives its number from 1, or else 0.
  int Name(std::span<const std::string_view> names) {
    Scanner after = *this;
    const std::string_view word = after.Letters();
    for (size_t i = 0; i < names.size() && word.size() >= 3; ++i) {
      if (!names[i].starts_with(word)) continue;
      *this = after;
      return static_cast<int>(i) + 1;
    }
    return 0;
  }

  std::string_view rest;
};

absl::StatusOr<absl::CivilDay> MakeDay(std::string_view year, int64_t month, std::string_view day) {
  if (year.size() != 2 && year.size() != 4) return NoTime();
  if (day.empty() || day.size() > 2) return NoTime();
  int64_t full_year = ToNumber(year);
  if (year.size() == 2) full_year += full_year < 69 ? 2000 : 1900;  // As strptime does.
  const absl::CivilDay date(full_year, month, ToNumber(day));
  if (date.month() == month && date.day() == ToNumber(day)) return date;
  return InvalidArgument("has day ", day, " of month ", month, ", which does not exist");
}

// Three numbers, or two and a month's name, with any of " ,./-" between them.
absl::StatusOr<absl::CivilDay> TakeDate(Scanner& in, Order order) {
  if (Scanner after = in; after.Digits().size() == 8) {
    const std::string_view digits = in.Digits();
    return MakeDay(digits.substr(0, 4), ToNumber(digits.substr(4, 2)), digits.substr(6));
  }
  std::vector<std::string_view> numbers;
  int named_month = 0;
  bool dotted = false;
  for (int part = 0; part < 3; ++part) {
    if (part > 0) dotted = in.Span(" ,./-").starts_with('.');
    if (named_month == 0) {
      named_month = in.Name(kMonths);
      if (named_month != 0) continue;
    }
    numbers.push_back(in.Digits());
    if (numbers.back().empty() || numbers.back().size() > 4) return NoTime();
    for (const char* ordinal : {"st", "nd", "rd", "th"}) in.Take(ordinal);
  }

  if (numbers.front().size() == 4) order = Order::kYearFirst;
  if (order == Order::kUnknown && numbers.back().size() != 4) {
    return InvalidArgument("has a short year; give the order with --time-format dmy, mdy or ymd");
  }
  if (named_month != 0) {
    if (order != Order::kYearFirst) std::swap(numbers[0], numbers[1]);
    return MakeDay(numbers[0], named_month, numbers[1]);
  }
  const int64_t first = ToNumber(numbers[0]);
  const int64_t second = ToNumber(numbers[1]);
  if (order == Order::kUnknown) {
    // Dates with dots have the day first, wherever they are in use.
    if (!dotted && first <= 12 && second <= 12 && first != second) {
      return InvalidArgument(
          "may have the day or the month first; say which with --time-format dmy or mdy");
    }
    order = dotted || first > 12 ? Order::kDayFirst : Order::kMonthFirst;
  }
  if (order == Order::kYearFirst) return MakeDay(numbers[0], second, numbers[2]);
  if (order == Order::kDayFirst) return MakeDay(numbers[2], second, numbers[0]);
  return MakeDay(numbers[2], first, numbers[1]);
}

// Like 5:06, 05:06:07.5, 050607 or 5 pm. Midnight if there is none.
absl::StatusOr<absl::Duration> TakeClock(Scanner& in) {
  in.Span(" ,_:");
  const bool marked = in.Take("t") || in.Take("at ");
  const std::string_view digits = in.Digits();
  if (digits.empty()) return marked ? absl::StatusOr<absl::Duration>(NoTime()) : absl::Duration();
  std::vector<std::string_view> parts = {digits.substr(0, 2)};
  for (size_t at = 2; at < digits.size(); at += 2) parts.push_back(digits.substr(at, 2));
  while (digits.size() <= 2 && in.Take(":")) parts.push_back(in.Digits());
  const auto is_malformed = [](std::string_view part) { return part.size() != 2; };
  if (parts.size() > 3 || std::any_of(parts.begin() + 1, parts.end(), is_malformed))
    return NoTime();
  absl::Duration clock;
  if (parts.size() == 3 && (in.Take(".") || in.Take(","))) {
    clock = Fraction(in.Digits(), absl::Seconds(1));
  }

  in.Span(" ");
  int64_t hour = ToNumber(parts[0]);
  const bool am = in.Take("am") || in.Take("a.m.");
  const bool pm = !am && (in.Take("pm") || in.Take("p.m."));
  if (am || pm ? hour < 1 || hour > 12 : parts.size() == 1 && !marked) return NoTime();
  if (am || pm) hour = hour % 12 + (pm ? 12 : 0);
  parts.resize(3);
  const int64_t minute = ToNumber(parts[1]);
  const int64_t second = ToNumber(parts[2]);
  // A leap second counts as the one before it, so that it stays in its day.
  clock += absl::Hours(hour) + absl::Minutes(minute) + absl::Seconds(std::min<int64_t>(second, 59));
  if (minute > 59 || second > 60 || clock > absl::Hours(24)) {
    return InvalidArgument("has a time of day that does not exist");
  }
  return clock;
}

// Like Z, UTC, +01, -0530 or GMT+05:30. Gives how far it is ahead of UTC.
absl::StatusOr<absl::Duration> TakeZone(Scanner& in) {
  in.Span(" ");
  const std::string_view name = in.Letters();
  if (!name.empty() && name != "z" && name != "utc" && name != "gmt") {
    return InvalidArgument("ends in ", Excerpt(name),
                           "; a zone is Z, UTC or an offset like +01:00");
  }
  in.Span(" ");
  const bool behind = in.Take("-");
  if (!behind && !in.Take("+")) return absl::Duration();
  std::string_view hours = in.Digits();
  std::string_view minutes = in.Take(":") ? in.Digits() : "00";
  if (hours.size() == 4) {
    minutes = hours.substr(2);
    hours.remove_suffix(2);
  }
  if (hours.empty() || hours.size() > 2 || minutes.size() != 2) return NoTime();
  if (ToNumber(hours) > 23 || ToNumber(minutes) > 59) return NoTime();
  return (absl::Hours(ToNumber(hours)) + absl::Minutes(ToNumber(minutes))) * (behind ? -1 : 1);
}

absl::StatusOr<absl::Time> ParseWritten(std::string_view text, Order order) {
  // Spreadsheets put no-break spaces before "PM".
  std::string plain = absl::StrReplaceAll(std::string(text), {{"\u00a0", " "}, {"\u202f", " "}});
  absl::AsciiStrToLower(&plain);
  Scanner in{plain};
  if (in.Name(kWeekdays) != 0) in.Span(" ,.");
  TM_ASSIGN_OR_RETURN(const absl::CivilDay day, TakeDate(in, order));
  TM_ASSIGN_OR_RETURN(const absl::Duration clock, TakeClock(in));
  TM_ASSIGN_OR_RETURN(const absl::Duration zone, TakeZone(in));
  if (!in.rest.empty()) return NoTime();
  return absl::FromCivil(day, absl::UTCTimeZone()) + clock - zone;
}

// Like -12.5.
struct PlainNumber {
  static std::optional<PlainNumber> Parse(std::string_view text) {
    Scanner in{text};
    PlainNumber number{in.Take("-"), in.Digits(), in.Take(".") ? in.Digits() : ""};
    if (number.whole.empty() || !in.rest.empty()) return std::nullopt;
    return number;
  }

  absl::Duration Times(absl::Duration unit) const {
    absl::Duration sum;
    for (const char digit : whole) sum = sum * 10 + unit * (digit - '0');
    sum += Fraction(fraction, unit);
    return negative ? -sum : sum;
  }

  bool negative;
  std::string_view whole;
  std::string_view fraction;
};

// A Unix time from 1973 to 2286 has 9 or 10 digits, and 3 more in each finer unit. A date has 8,
// and 12 or 14 with its time.
absl::StatusOr<absl::Time> ParseByLength(const PlainNumber& number) {
  const size_t digits = number.negative ? 0 : number.whole.size();
  std::optional<absl::Time> date;
  if ((digits == 8 || digits == 10 || digits == 12 || digits == 14) && number.fraction.empty() &&
      (number.whole.starts_with("19") || number.whole.starts_with("20"))) {
    const std::string clock = digits > 8 ? Cat("t", number.whole.substr(8)) : "";
    const auto parsed = ParseWritten(Cat(number.whole.substr(0, 8), clock), Order::kYearFirst);
    if (parsed.ok()) date = *parsed;
  }
  std::optional<absl::Time> since_1970;
  absl::Duration unit = absl::Seconds(1);
  for (size_t shortest = 9; shortest <= 18; shortest += 3, unit /= 1000) {
    if (digits == shortest || digits == shortest + 1) {
      since_1970 = absl::UnixEpoch() + number.Times(unit);
    }
  }
  if (date.has_value() != since_1970.has_value()) return date ? *date : *since_1970;
  return InvalidArgument(
      "is a number of no certain unit; give --time-format unix, unix-ms, unix-us, unix-ns, excel, "
      "or a pattern like %Y%m%d%H%M");
}

}  // namespace

absl::StatusOr<TimeFormat> TimeFormat::Named(std::string_view name) {
  TimeFormat format;
  if (name == "dmy") {
    format.order_ = Order::kDayFirst;
  } else if (name == "mdy") {
    format.order_ = Order::kMonthFirst;
  } else if (name == "ymd") {
    format.order_ = Order::kYearFirst;
  } else if (name == "unix") {
    format.unit_ = absl::Seconds(1);
  } else if (name == "unix-ms") {
    format.unit_ = absl::Milliseconds(1);
  } else if (name == "unix-us") {
    format.unit_ = absl::Microseconds(1);
  } else if (name == "unix-ns") {
    format.unit_ = absl::Nanoseconds(1);
  } else if (name == "excel") {
    format.unit_ = absl::Hours(24);
    format.origin_ = absl::FromCivil(absl::CivilDay(1899, 12, 30), absl::UTCTimeZone());
  } else if (name.find('%') != std::string_view::npos) {
    // Abseil's %Y would take all the digits of 20010304.
    format.pattern_ = absl::StrReplaceAll(std::string(name), {{"%%", "%%"}, {"%Y", "%E4Y"}});
  } else if (name != "auto") {
    return InvalidArgument(Excerpt(name),
                           " is none of auto, dmy, mdy, ymd, unix, unix-ms, unix-us, unix-ns, "
                           "excel, or a pattern like \"%d/%m/%Y %H:%M\"");
  }
  return format;
}

absl::StatusOr<absl::Time> TimeFormat::Parse(std::string_view text) const {
  static const absl::Time kFirst = absl::FromCivil(absl::CivilYear(1), absl::UTCTimeZone());
  static const absl::Time kEnd = absl::FromCivil(absl::CivilYear(10000), absl::UTCTimeZone());
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  absl::StatusOr<absl::Time> time = ParseAnyYear(text);
  if (!time.ok()) return InvalidArgument(Excerpt(text), " ", time.status().message());
  if (*time < kFirst || *time >= kEnd) {
    return InvalidArgument(Excerpt(text), " is not in the years 1 to 9999; check --time-format");
  }
  return time;
}

absl::StatusOr<absl::Time> TimeFormat::ParseAnyYear(std::string_view text) const {
  if (!pattern_.empty()) {
    absl::Time time;
    if (absl::ParseTime(pattern_, std::string(text), &time, nullptr)) return time;
    return InvalidArgument("does not match the --time-format");
  }
  const std::optional<PlainNumber> number = PlainNumber::Parse(text);
  if (!number) return ParseWritten(text, order_);
  if (unit_ == absl::ZeroDuration()) return ParseByLength(*number);
  const absl::Time time = origin_ + number->Times(unit_);
  if (unit_ != absl::Hours(24)) return time;
  // A spreadsheet's fraction of a day is rounded, and 01:00 must not become 00:59:59.999.
  return absl::FromUnixSeconds(absl::ToUnixSeconds(time + absl::Milliseconds(500)));
}

}  // namespace tidemark::tools
