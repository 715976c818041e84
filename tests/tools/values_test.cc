// Times, sizes, durations and bytes, as people type them.

#include "tests/support/status_matchers.h"
#include "tools/common/format.h"
#include "tools/common/parse.h"
#include "tools/records/time_format.h"

namespace tidemark::tools {
namespace {

absl::StatusOr<std::string> InUtc(std::string_view text, std::string_view format = "auto") {
  TM_ASSIGN_OR_RETURN(const absl::Time time, test::Must(TimeFormat::Named(format)).Parse(text));
  return absl::FormatTime("%Y-%m-%d %H:%M:%E*S", time, absl::UTCTimeZone());
}

TEST(TimeFormatTest, CommonSpellingsGiveOneTime) {
  for (const char* text : {"2001-03-14T17:06:00Z",
                           "2001-03-14 17:06",
                           " 2001/3/14 17:06:00.000 ",
                           "20010314T170600Z",
                           "20010314170600",
                           "2001-03-14T18:06+01",
                           "2001-03-14 22:36:00+0530",
                           "2001-03-15T01:06:00+08:00",
                           "2001-03-14 12:06:00 GMT-5",
                           "14.03.2001 17:06",
                           "14/03/2001 17:06",
                           "3/14/2001 5:06 PM",
                           "3/14/2001, 5:06:00\u202fp.m.",
                           "14 March 2001 17:06",
                           "Mar 14th, 2001 at 5:06pm",
                           "Wed, 14 Mar 2001 17:06:00 +0000",
                           "14/Mar/2001:17:06:00 +0000",
                           "2001-MAR-14 17:06 UTC",
                           "984589560",
                           "984589560.0",
                           "984589560000",
                           "984589560000000",
                           "984589560000000000"}) {
    EXPECT_EQ(InUtc(text).value_or("refused"), "2001-03-14 17:06:00") << text;
  }
}

TEST(TimeFormatTest, EdgesOfTheClockAndTheCalendar) {
  EXPECT_EQ(test::Must(InUtc("2000-02-29")), "2000-02-29 00:00:00");
  EXPECT_EQ(test::Must(InUtc("Tues, 4 Sept. 2001 5:06")), "2001-09-04 05:06:00");
  EXPECT_EQ(test::Must(InUtc("August 1st 2001T05Z")), "2001-08-01 05:00:00");
  EXPECT_EQ(test::Must(InUtc("2001-03-04+01:00")), "2001-03-03 23:00:00");
  EXPECT_EQ(test::Must(InUtc("9999999999000000001")), "2286-11-20 17:46:39.000000001");
  EXPECT_EQ(test::Must(InUtc("04/04/2001 12:30 AM")), "2001-04-04 00:30:00");
  EXPECT_EQ(test::Must(InUtc("03.04.2001 12 pm")), "2001-04-03 12:00:00");
  EXPECT_EQ(test::Must(InUtc("2016-12-31T23:59:60Z")), "2016-12-31 23:59:59");
  EXPECT_EQ(test::Must(InUtc("1969-12-31 24:00")), "1970-01-01 00:00:00");
  EXPECT_EQ(test::Must(InUtc("2001-01-01 00:00:00,123456789")), "2001-01-01 00:00:00.123456789");
}

TEST(TimeFormatTest, WhatHasTwoReadingsNeedsAFormat) {
  const std::array<const char*, 3> cases[] = {
      {"03/04/2001", "dmy", "2001-04-03 00:00:00"},
      {"03-04-2001", "mdy", "2001-03-04 00:00:00"},
      {"01/03/14", "ymd", "2001-03-14 00:00:00"},
      {"14-Mar-99", "dmy", "1999-03-14 00:00:00"},
      {"3600", "unix", "1970-01-01 01:00:00"},
      {"-1500", "unix-ms", "1969-12-31 23:59:58.5"},
      {"36892.0416666", "excel", "2001-01-01 01:00:00"},
      {"200103141706", "%Y%m%d%H%M", "2001-03-14 17:06:00"},
  };
  for (const auto& [text, format, time] : cases) {
    EXPECT_CODE(InUtc(text), kInvalidArgument, "--time-format");
    EXPECT_EQ(InUtc(text, format).value_or("refused"), time);
  }
}

TEST(TimeFormatTest, WhatIsNoTimeIsRefused) {
  for (const char* text : {"",
                           "n/a",
                           "2001-02-29",
                           "2001-13-01",
                           "13/13/2001",
                           "2001-01",
                           "17:06",
                           "2001-01-01T",
                           "2001-01-01 24:01",
                           "2001-01-01 17:60",
                           "2001-01-01 17:6",
                           "2001-01-01 13:00 pm",
                           "2001-01-01 17:06 CST",
                           "2001-01-01 17:06+25:00",
                           "2001-01-01 17:06 Z x",
                           "0000-01-01",
                           "May June 2001",
                           "1e9",
                           "2001-01-01 176",
                           "2001-01-01 17",
                           "2001-01-01 infinite-future"}) {
    EXPECT_CODE(InUtc(text), kInvalidArgument) << text;
  }
  EXPECT_CODE(InUtc("3/14/2001", "dmy"), kInvalidArgument, "does not exist");
  EXPECT_CODE(InUtc(std::string(40, '9'), "unix"), kInvalidArgument, "years 1 to 9999");
}

TEST(ParseTest, Sizes) {
  EXPECT_EQ(test::Must(ParseSize("64MiB")), 64U << 20);
  EXPECT_EQ(test::Must(ParseSize("1.5 g")), 3U << 29);
  EXPECT_EQ(test::Must(ParseSize("20MB")), 20'000'000U);
  for (const char* text : {"", "MiB", "-1M", "1X", "nan", "inf", "9999999999TiB"}) {
    EXPECT_CODE(ParseSize(text), kInvalidArgument) << text;
  }
  EXPECT_EQ(SizeText(1023), "1023 B");
  EXPECT_EQ(SizeText((1U << 20) - 1), "1.0 MiB");
  EXPECT_EQ(SizeText(UINT64_MAX), "16.0 EiB");
}

TEST(ParseTest, Durations) {
  EXPECT_EQ(test::Must(ParseDuration("1d2h3m4s")).count(), 93784);
  for (const char* text : {"", "5", "h", "-1s", "1.5h", "1ms", "9223372036854775807d"}) {
    EXPECT_CODE(ParseDuration(text), kInvalidArgument) << text;
  }
}

TEST(ParseTest, AnArgumentTakesBytesInBothWrittenForms) {
  for (const std::string bytes : {"", "a b", "\\x41", "C:\\dir", "é\xff\n", "say \"hi\""}) {
    EXPECT_EQ(test::Must(ParseBytes(Quote(bytes))), bytes);
    EXPECT_EQ(test::Must(ParseBytes(Escape(bytes))), bytes);
  }
  EXPECT_CODE(ParseBytes("\"a\"b"), kInvalidArgument);
}

}  // namespace
}  // namespace tidemark::tools
