#include <fstream>

#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"
#include "tools/records/record_reader.h"

namespace tidemark::tools {
namespace {

using std::string_literals::operator""s;

// Each record's columns `id` and `name`, as "id=name;".
absl::StatusOr<std::string> ReadPairs(const std::string& contents,
                                      const InputOptions& options = {}) {
  const test::TempDir dir;
  std::ofstream(dir / "input") << contents;
  TM_ASSIGN_OR_RETURN(
      const auto reader,
      RecordReader::Open(dir / "input", {{"id", "--key"}, {"name", "--value"}}, options));
  std::string pairs;
  while (true) {
    TM_ASSIGN_OR_RETURN(const Record* const record, reader->Next());
    if (record == nullptr) return pairs;
    TM_ASSIGN_OR_RETURN(const std::string_view id, record->Text("id"));
    TM_ASSIGN_OR_RETURN(const RecordField* const name, record->Get("name"));
    pairs += internal::Cat(id, "=", name->text, ";");
  }
}

std::string AsUtf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(RecordReaderTest, EveryWayOfSavingGivesTheCleanFile) {
  for (const std::string& contents : {
           "id,name\n1,Zoë\n2,\"a,b\nc\"\n"s,
           "id,name\n1,Zoë\n2,\"a,b\nc\""s,
           "\xef\xbb\xbfid,name\r\n1,Zoë\r\n2,\"a,b\r\nc\"\r\n"s,
           "id,name\r1,Zoë\r2,\"a,b\rc\"\r"s,
           "id;name\n1;Zoë\n2;\"a,b\nc\"\n"s,
           "id\tx\tname\n1\t\tZoë\n2\t\t\"a,b\nc\"\n"s,
           "sep=|\nid|name\n1|Zoë\n2|\"a,b\nc\"\n"s,
           "\"id\", \"name\"\n 1 , Zoë \n\"2\", \"a,b\nc\" \n"s,
           "\n\nid,name,,\n\n,,,\n1,Zoë,,\n  \n2,\"a,b\nc\"\n\n"s,
           "People\n\n ID ,NAME\n1,Zoë\n2,\"a,b\nc\"\n"s,
           "People by \"name\nid,name\n1,Zoë\n2,\"a,b\nc\"\n"s,
           "Made by,someone\nOn,Monday\n\nid,name\n1,Zoë\n2,\"a,b\nc\"\n"s,
           "\"two\nlines\",name,id\nx,Zoë,1\ny,\"a,b\nc\",2\n"s,
           AsUtf16(u"\ufeffid\tname\r\n1\tZoë\r\n2\t\"a,b\r\nc\"\r\n", false),
           AsUtf16(u"\ufeffid,name\n1,Zoë\n2,\"a,b\nc\"\n", true),
           "{\"id\":1,\"name\":\"Zo\\u00eb\"}\r\n\r\n {\"Name\":\"a,b\\nc\",\"ID\":\"2\"}"s,
       }) {
    EXPECT_EQ(ReadPairs(contents).value_or("refused"), "1=Zoë;2=a,b\nc;") << contents;
  }
}

TEST(RecordReaderTest, CharactersAndLineEndsMayStraddleReads) {
  std::u16string text = u"\ufeffid,name\r\n";
  std::string expected;
  for (int i = 0; i < 30000; ++i) {
    text += u"1,😀x\r\n";
    expected += "1=😀x;";
  }
  EXPECT_TRUE(test::Must(ReadPairs(AsUtf16(text, false))) == expected);
}

TEST(RecordReaderTest, KeepsWhatIsPartOfACell) {
  EXPECT_EQ(test::Must(ReadPairs("id,name\n5\" disk,\" \"\"a\"\"\r\"\n")), "5\" disk= \"a\"\r;");
  EXPECT_EQ(test::Must(ReadPairs("id,name\n,a\0b\n"s)), "=a\0b;"s);
  EXPECT_EQ(
      test::Must(ReadPairs(R"({"id":123456789012345678901.50,"name":{"a":[1,"{",{}],"b":null}})")),
      R"(123456789012345678901.50={"a":[1,"{",{}],"b":null};)");
  EXPECT_EQ(test::Must(ReadPairs("\n")), "");
  EXPECT_EQ(test::Must(ReadPairs("id,name\n")), "");
}

TEST(RecordReaderTest, WhatIsBrokenIsRefusedWithItsPlace) {
  const std::pair<std::string, const char*> cases[] = {
      {"id,name\n1,\"a\nb\"\n2\n", "line 4, column 2: the row has 1 cell"},
      {"id,name\n1,a,b\n", "line 2, column 3: the row has 3 cells"},
      {"id,name\n1,\"a\n2,b\n", "line 2, column 2: the cell's opening quote"},
      {"id,name\n1,\"a\"b\n", "line 2, column 2: text follows"},
      {"id,name\n1,a\nid,name\n", "line 3, column 1: the header is repeated"},
      {"id,name,name\n1,a,b\n", "line 2, column 3 (name): an earlier column"},
      {"key,name\nid,name\n", "line 1 has no column id; choose with --key from key, name"},
      {AsUtf16(u"\ufeffid,name\n1,a", false) + "x", "line 2, column 4: the text is not UTF-16LE"},
      {"{\"id\":1,\"name\":\"a\"}\n{\"id\":2,}", "line 2, column 9: this is not JSON"},
      {"{\"id\":1,\"name\":\"a\"}\0x"s, "line 1, column 20: this is not JSON"},
      {"{\"id\":1,\"name\":\"a\"}\n[1]", "line 2, column 1: each line"},
      {"{\"id\":1}", "line 1, column 1: there is no field name"},
      {"{\"name\":1,\"id\":null}", "line 1, column 2 (id): it is null"},
      {"{\"name\":1,\"id\":[]}", "line 1, column 2 (id): it is an object or an array"},
      {"[\n{\"id\":1}]", "JSON array"},
      {"# note\n{\"id\":1}", "line 1, column 1: this is not JSON"},
      {"PK\x03\x04", "save it as CSV"},
      {AsUtf16(u"id,name\n1,a\n", false), "no byte order mark; name its encoding"},
      {AsUtf16(u"id,name\n1,a\n", true), "no byte order mark; name its encoding"},
  };
  for (const auto& [contents, message] : cases) {
    EXPECT_CODE(ReadPairs(contents), kInvalidArgument, message);
  }
}

TEST(RecordReaderTest, TheFlagThatAMessageNamesSettlesIt) {
  const std::string latin = "id,name\n1,Zo\xeb\n";
  EXPECT_CODE(ReadPairs(latin), kInvalidArgument, "--encoding");
  EXPECT_EQ(test::Must(ReadPairs(latin, {.encoding = "windows-1252"})), "1=Zoë;");

  const std::string two_headers = "id,name,\nname,id,x\na,1,y\n";
  EXPECT_CODE(ReadPairs(two_headers), kInvalidArgument, "--header-line");
  EXPECT_EQ(test::Must(ReadPairs(two_headers, {.header_line = 2})), "1=a;");

  const std::string colons = "id:name\n1:a\n";
  EXPECT_CODE(ReadPairs(colons), kInvalidArgument, "--delimiter");
  EXPECT_EQ(test::Must(ReadPairs(colons, {.delimiter = ':'})), "1=a;");
}

}  // namespace
}  // namespace tidemark::tools
