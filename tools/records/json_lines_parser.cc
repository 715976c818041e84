// JSON Lines, through nlohmann's event parser: a tree would round large numbers, and would hide a
// name that is given twice.

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "tools/common/errors.h"
#include "tools/common/json_writer.h"
#include "tools/records/record_parser.h"

namespace tidemark::tools {
namespace {

// Makes a field of each member of the outermost object.
class FieldCollector final : public nlohmann::json_sax<nlohmann::json> {
 public:
  FieldCollector(Record& record, size_t indent) : record_(record), indent_(indent) {}

  const absl::Status& status() const { return status_; }

  bool null() override { return Value(RecordField::Kind::kNull, "null"); }
  bool boolean(bool value) override { return Scalar(value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return Scalar(Cat(value)); }
  bool number_unsigned(uint64_t value) override { return Scalar(Cat(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return Scalar(text); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool string(std::string& text) override {
    return Value(RecordField::Kind::kText, depth_ == 1 ? text : JsonString(text));
  }

  bool key(std::string& name) override {
    if (depth_ > 1) return Value(RecordField::Kind::kNested, JsonString(name) + ":");
    record_.fields.push_back({.name = name, .text = {}});
    return true;
  }

  bool start_object(size_t /*size*/) override { return depth_ == 0 ? ++depth_ == 1 : Open("{"); }
  bool start_array(size_t /*size*/) override { return Open("["); }
  bool end_object() override { return Close('}'); }
  bool end_array() override { return Close(']'); }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // Like: [json.exception...] ... while parsing value - invalid literal; last read: '...'
    std::string_view reason = error.what();
    reason = reason.substr(0, reason.find("; last read"));
    const size_t dash = reason.find(" - ");
    reason.remove_prefix(dash != std::string_view::npos ? dash + 3 : reason.find(' ') + 1);
    const bool is_encoding = reason.find("UTF-8") != std::string_view::npos;
    return Fail(position, Cat("this is not JSON: ", reason,
                              is_encoding ? "; name the encoding with --encoding" : ""));
  }

 private:
  bool Fail(size_t position, std::string_view problem) {
    status_ = ErrorAt(record_.file, record_.line, indent_ + position, problem);
    return false;
  }

  bool Value(RecordField::Kind kind, std::string_view text) {
    if (depth_ == 0) return Fail(1, "each line of JSON Lines is one object");
    RecordField& field = record_.fields.back();
    if (depth_ == 1) {
      field.kind = kind;
    } else if (std::string_view("{[:").find(field.text.back()) == std::string_view::npos) {
      field.text += ',';
    }
    field.text += text;
    return true;
  }

  bool Scalar(std::string_view text) { return Value(RecordField::Kind::kScalar, text); }

  bool Open(std::string_view bracket) {
    if (!Value(RecordField::Kind::kNested, bracket)) return false;
    ++depth_;
    return true;
  }

  bool Close(char bracket) {
    if (--depth_ > 0) record_.fields.back().text += bracket;
    return true;
  }

  Record& record_;
  const size_t indent_;
  size_t depth_ = 0;
  absl::Status status_;
};

class JsonLinesParser final : public RecordParser {
 public:
  absl::StatusOr<bool> Next(Lookahead& lines, Record& record) override {
    do {
      TM_ASSIGN_OR_RETURN(const bool more, lines.Take(line_));
      if (!more) return false;
    } while (IsBlank(line_));
    record.line = line_.number;
    record.fields.clear();
    // The parser would take it for the end of the line.
    if (const size_t zero = line_.text.find('\0'); zero != std::string::npos) {
      return ErrorAt(record.file, record.line, zero + 1, "this is not JSON: a zero byte");
    }
    const size_t indent = line_.text.find_first_not_of(" \t");
    record.json.assign(line_.text, indent, line_.text.find_last_not_of(" \t") + 1 - indent);
    FieldCollector collector(record, indent);
    nlohmann::json::sax_parse(record.json, &collector);
    TM_RETURN_IF_ERROR(collector.status());
    return true;
  }

 private:
  Line line_;
};

}  // namespace

std::unique_ptr<RecordParser> NewJsonLinesParser() { return std::make_unique<JsonLinesParser>(); }

}  // namespace tidemark::tools
