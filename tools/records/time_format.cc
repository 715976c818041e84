#include "tools/records/time_format.h"

#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "tools/common/errors.h"

namespace tidemark::tools {
namespace {

using Order = TimeFormat::Order;
using Unit = TimeFormat::Unit;
using Patterns = std::span<const char* const>;

// The patterns of a day have "-" for whatever stands between its three parts.
constexpr const char* kCertainDays[] = {"%E4Y-%m-%d", "%E4Y-%b-%d", "%d-%b-%E4Y", "%b-%d-%E4Y"};
constexpr const char* kDayFirstDays[] = {"%d-%m-%E4Y", "%d-%m-%y", "%d-%b-%y", "%b-%d-%y"};
constexpr const char* kMonthFirstDays[] = {"%m-%d-%E4Y", "%m-%d-%y", "%b-%d-%y", "%d-%b-%y"};
constexpr const char* kYearFirstDays[] = {"%y-%m-%d", "%y-%b-%d"};
constexpr const char* kClocks[] = {"%H:%M:%E*S", "%H:%M", "%I:%M:%E*S %p", "%I:%M %p",
                                   "%I %p",      "t %H",  "%H%M%E*S",      "%H%M"};
constexpr const char* kZones[] = {"", "%Ez"};
constexpr const char* kWeekdays[] = {"%a"};

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

absl::Status NoTime() {
  return InvalidArgument(
      "is no date or time; write it like 2001-03-04 05:06:07, or give a --time-format");
}

// By the first pattern that fits, counted from 1970.
std::optional<absl::Duration> Match(Patterns patterns, std::string_view text) {
  absl::Time time;
  for (const char* pattern : patterns) {
    if (absl::ParseTime(pattern, {text.data(), text.size()}, &time, nullptr))
      return time - absl::UnixEpoch();
  }
  return std::nullopt;
}

std::string_view TakeAnyOf(std::string_view characters, std::string_view& text) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

struct WrittenDay {
  std::string text;  // As the patterns have it.
  bool is_dotted = false;
};

WrittenDay TakeDay(std::string_view& text) {
  if (std::string_view rest = text; TakeAnyOf(kDecimalDigits, rest).size() == 8) {
    const std::string_view digits = std::exchange(text, rest);
    return {Cat(digits.substr(0, 4), "-", digits.substr(4, 2), "-", digits.substr(6, 2))};
  }
  WrittenDay day;
  for (const char* separator : {"", "-", "-"}) {
    if (*separator != '\0') day.is_dotted = TakeAnyOf(" ,./-", text).starts_with('.');
    const std::string_view digits = TakeAnyOf(kDecimalDigits, text);
    day.text += Cat(separator, digits.empty() ? TakeAnyOf(kLetters, text) : digits);
    for (const char* ordinal : {"st", "nd", "rd", "th"}) {
      if (text.starts_with(ordinal)) text.remove_prefix(2);
    }
  }
  absl::StrReplaceAll({{"sept-", "sep-"}}, &day.text);
  return day;
}

absl::StatusOr<absl::Duration> ParseDay(const WrittenDay& day, Order order) {
  constexpr Patterns kByOrder[] = {{}, kDayFirstDays, kMonthFirstDays, kYearFirstDays};
  for (const Patterns patterns : {Patterns(kCertainDays), kByOrder[static_cast<size_t>(order)]}) {
    if (const auto found = Match(patterns, day.text)) return *found;
  }
  if (order == Order::kUnknown) {
    const auto day_first = Match(Patterns(kDayFirstDays, 1), day.text);
    // Dates with dots have the day first, wherever they are in use.
    const auto month_first = Match(Patterns(kMonthFirstDays, day.is_dotted ? 0 : 1), day.text);
    if (day_first && month_first && day_first != month_first) {
      return InvalidArgument(
          "may have the day or the month first; say which with --time-format dmy or mdy");
    }
    if (day_first || month_first) return day_first ? *day_first : *month_first;
    if (std::ranges::any_of(kByOrder,
                            [&](Patterns some) { return Match(some, day.text).has_value(); })) {
      return InvalidArgument("has a short year; give the order with --time-format dmy, mdy or ymd");
    }
  }
  if (day.text.starts_with('-') || day.text.ends_with('-') ||
      std::ranges::none_of(day.text, absl::ascii_isdigit)) {
    return NoTime();
  }
  return InvalidArgument("has a day that does not exist, or needs another --time-format");
}

// Midnight if there is none.
absl::StatusOr<absl::Duration> ParseClock(std::string_view text) {
  TakeAnyOf(" ,_:", text);
  if (text.empty()) return absl::ZeroDuration();
  if (text.starts_with('t') && text.size() > 3) text.remove_prefix(1);
  std::string clock = absl::StrReplaceAll(std::string(text), {{",", "."}});
  // Abseil would read the cut-off 17:6 as 17:06, and 176 too.
  for (std::string_view rest = clock; !rest.empty() && absl::ascii_isdigit(rest[0]);
       TakeAnyOf(":", rest)) {
    const size_t digits = TakeAnyOf(kDecimalDigits, rest).size();
    if (digits % 2 != 0 && clock.size() - rest.size() > 1) return NoTime();
  }
  // A leap second counts as the one before it, so that it stays in its day.
  if (clock.find(":60") == 5) clock.replace(5, 3, ":59");
  const bool ends_day = clock.starts_with("24");
  if (ends_day) clock.replace(0, 2, "00");
  const auto found = Match(kClocks, clock);
  if (!found || (ends_day && *found != absl::ZeroDuration())) {
    return InvalidArgument("has a time of day that does not exist, or needs a --time-format");
  }
  return ends_day ? absl::Hours(24) : *found;
}

// What turns the zone's time into UTC.
absl::StatusOr<absl::Duration> ParseZone(std::string_view text) {
  std::string zone = absl::StrReplaceAll(std::string(text), {{"utc", ""}, {"gmt", ""}, {" ", ""}});
  if (zone.size() == 2 || zone.find(':') == 2) zone.insert(1, "0");
  if (const auto found = Match(kZones, zone)) return *found;
  return InvalidArgument("ends in ", Excerpt(text), "; a zone is Z, UTC or an offset like +01:00");
}

absl::StatusOr<absl::Time> ParseWritten(std::string_view written, Order order) {
  // Spreadsheets put no-break spaces before "PM".
  const std::string plain = absl::StrReplaceAll(
      absl::AsciiStrToLower(std::string(written)),
      {{"\u00a0", " "}, {"\u202f", " "}, {" at ", " "}, {"a.m.", "am"}, {"p.m.", "pm"}});
  std::string_view text = plain;
  if (std::string_view rest = text; Match(kWeekdays, TakeAnyOf(kLetters, rest).substr(0, 3))) {
    TakeAnyOf(" ,.", text = rest);
  }
  TM_ASSIGN_OR_RETURN(const absl::Duration day, ParseDay(TakeDay(text), order));
  std::string_view zone_text = text;
  TakeAnyOf(" ,_:", zone_text);
  if (zone_text.starts_with('t')) zone_text.remove_prefix(1);
  TakeAnyOf("0123456789:., ", zone_text);
  if (zone_text.starts_with("am") || zone_text.starts_with("pm")) zone_text.remove_prefix(2);
  text.remove_suffix(zone_text.size());
  TM_ASSIGN_OR_RETURN(const absl::Duration clock, ParseClock(text));
  TM_ASSIGN_OR_RETURN(const absl::Duration zone, ParseZone(zone_text));
  return absl::UnixEpoch() + day + clock + zone;
}

// Like -12.5.
struct PlainNumber {
  static std::optional<PlainNumber> Parse(std::string_view text) {
    PlainNumber number{.sign = text.starts_with('-') ? "-" : ""};
    text.remove_prefix(number.sign.size());
    number.whole = TakeAnyOf(kDecimalDigits, text);
    if (TakeAnyOf(".", text).size() == 1) number.fraction = TakeAnyOf(kDecimalDigits, text);
    if (number.whole.empty() || !text.empty()) return std::nullopt;
    return number;
  }

  absl::Time In(Unit unit) const {
    // The point moves in the text, as the nanoseconds of late years overflow 64 bits.
    const size_t finer = unit == Unit::kSpreadsheetDays ? 0 : 3 * static_cast<size_t>(unit);
    std::string digits = Cat(std::string(finer, '0'), whole);
    digits.insert(digits.size() - finer, ".");
    absl::Duration seconds;
    if (!absl::ParseDuration(Cat(sign, digits, fraction, "s"), &seconds))
      return absl::InfiniteFuture();
    if (unit != Unit::kSpreadsheetDays) return absl::UnixEpoch() + seconds;
    // A spreadsheet's fraction of a day is rounded, and 01:00 must not become 00:59:59.999.
    return absl::FromCivil(absl::CivilDay(1899, 12, 30), absl::UTCTimeZone()) +
           absl::Floor(seconds * 86400 + absl::Milliseconds(500), absl::Seconds(1));
  }

  std::string_view sign;
  std::string_view whole = {};
  std::string_view fraction = {};
};

// A Unix time from 1973 to 2286 has 9 or 10 digits, and 3 more in each finer unit. A date has 8,
// and 12 or 14 with its time.
absl::StatusOr<absl::Time> ParseByLength(const PlainNumber& number) {
  const size_t digits = number.sign.empty() ? number.whole.size() : 0;
  std::optional<absl::Time> date;
  if ((digits == 8 || digits == 10 || digits == 12 || digits == 14) && number.fraction.empty() &&
      (number.whole.starts_with("19") || number.whole.starts_with("20"))) {
    const std::string clock = digits > 8 ? Cat("t", number.whole.substr(8)) : "";
    const auto parsed = ParseWritten(Cat(number.whole.substr(0, 8), clock), Order::kYearFirst);
    if (parsed.ok()) date = *parsed;
  }
  const bool is_unix = digits >= 9 && digits <= 19 && digits % 3 != 2;
  if (date.has_value() != is_unix)
    return date ? *date : number.In(static_cast<Unit>(digits / 3 - 3));
  return InvalidArgument(
      "is a number of no certain unit; give --time-format unix, unix-ms, unix-us, unix-ns, excel, "
      "or a pattern like %Y%m%d%H%M");
}

}  // namespace

absl::StatusOr<TimeFormat> TimeFormat::Named(std::string_view name) {
  // In the order of the enumerators.
  constexpr std::string_view kOrders[] = {"auto", "dmy", "mdy", "ymd"};
  constexpr std::string_view kUnits[] = {"unix", "unix-ms", "unix-us", "unix-ns", "excel"};
  TimeFormat format;
  if (const auto* order = std::ranges::find(kOrders, name); order != std::end(kOrders)) {
    format.order_ = static_cast<Order>(order - kOrders);
  } else if (const auto* unit = std::ranges::find(kUnits, name); unit != std::end(kUnits)) {
    format.unit_ = static_cast<Unit>(unit - kUnits);
  } else if (name.find('%') != std::string_view::npos) {
    // Abseil's %Y would take all the digits of 20010304.
    format.pattern_ = absl::StrReplaceAll(std::string(name), {{"%%", "%%"}, {"%Y", "%E4Y"}});
  } else {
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
  return unit_ ? number->In(*unit_) : ParseByLength(*number);
}

}  // namespace tidemark::tools
