#include "tools/common/key_text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <variant>
#include <vector>

#include "tools/common/errors.h"
#include "tools/common/parse.h"

namespace tidemark::tools {
namespace {

using Value = std::variant<int64_t, uint64_t, double, std::string>;

absl::StatusOr<Value> ReadValue(Field field, KeyReader& reader) {
  const auto widen = [](auto value) -> absl::StatusOr<Value> {
    TM_RETURN_IF_ERROR(value.status());
    return Value(*std::move(value));
  };
  switch (field) {
    case Field::kInt64:
      return widen(reader.Int64());
    case Field::kUint64:
      return widen(reader.Uint64());
    case Field::kDouble: {
      const std::string_view bytes = reader.rest();
      TM_ASSIGN_OR_RETURN(const double number, reader.Double());
      if (bytes.starts_with(Key().Double(number).view())) return Value(number);
      return InvalidArgument("Key writes this number otherwise");
    }
    case Field::kString:
      return widen(reader.String());
    case Field::kSized:
      return widen(reader.Sized());
    case Field::kRest:
      break;
  }
  return Value(std::string(std::exchange(reader, KeyReader("")).rest()));
}

// None unless the key is exactly some leading fields.
std::vector<Value> ValuesOf(std::string_view key, const KeyFormat& format) {
  std::vector<Value> values;
  KeyReader reader(key);
  for (const Field field : format) {
    absl::StatusOr<Value> value = ReadValue(field, reader);
    if (!value.ok()) break;
    values.push_back(*std::move(value));
    if (reader.done()) return values;
  }
  return {};
}

std::string TextOf(const std::string& bytes) { return Quote(bytes); }
template <typename Number>
std::string TextOf(Number number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}
std::string TextOf(const Value& value) {
  return std::visit([](const auto& held) { return TextOf(held); }, value);
}

// Removes a field's text from the front, up to its comma or parenthesis.
absl::StatusOr<std::string> TakeField(std::string_view& text) {
  if (text.starts_with('"')) return TakeQuoted(text);
  const std::string_view bare = text.substr(0, text.find_first_of(",)"));
  text.remove_prefix(bare.size());
  if (bare.empty()) return InvalidArgument(R"(a field is missing; an empty string is "")");
  if (bare.starts_with(' ') || bare.ends_with(' ') || bare.find('"') != std::string_view::npos)
    return InvalidArgument(Excerpt(bare), " needs double quotes around all of it, or no spaces");
  return Unescape(bare);
}

absl::StatusOr<std::string> JoinFields(std::string_view text, const KeyFormat& format) {
  std::string key;
  if (text == "()") return key;
  for (const Field field : format) {
    if (!text.starts_with(key.empty() ? '(' : ',')) break;
    text.remove_prefix(1);
    TM_ASSIGN_OR_RETURN(const std::string plain, TakeField(text));
    TM_ASSIGN_OR_RETURN(const std::string encoded, EncodeField(plain, field));
    key += encoded;
    if (text == ")") return key;
  }
  return InvalidArgument(text.starts_with(',')
                             ? "it has too many fields"
                             : "it must stand in parentheses, with commas and no spaces");
}

std::string ExampleOf(const KeyFormat& format) {
  constexpr std::array kExamples = {"-5", "5", "0.5", "ada", "ada", "ada"};
  std::string text;
  for (const Field field : format)
    text += Cat(text.empty() ? "(" : ",", kExamples.at(static_cast<size_t>(field)));
  return text + ')';
}

}  // namespace

std::string KeyText(std::string_view key, const KeyFormat& format) {
  std::string text;
  for (const Value& value : ValuesOf(key, format))
    text += Cat(text.empty() ? "(" : ",", TextOf(value));
  return text.empty() ? Quote(key) : text + ')';
}

std::string ShortKeyText(std::string_view key, const KeyFormat& format, size_t width) {
  if (ValuesOf(key, format).empty()) {
    size_t size = std::min(key.size(), width);
    while (size > 0 && Quote(key.substr(0, size)).size() > width) --size;
    return Cat(Quote(key.substr(0, size)), size < key.size() ? "..." : "");
  }
  std::string text = KeyText(key, format);
  if (text.size() <= width) return text;
  while (width > 0 && (static_cast<uint8_t>(text[width]) & 0xc0) == 0x80) --width;
  return text.substr(0, width) + "...";
}

std::string BoundText(const Bound& bound, const KeyFormat& format) {
  const auto* key = std::get_if<std::string>(&bound);
  return key != nullptr ? KeyText(*key, format) : Cat(std::get<EventTime>(bound));
}

void WriteFields(JsonWriter& json, std::string_view name, std::string_view key,
                 const KeyFormat& format) {
  const std::vector<Value> values = ValuesOf(key, format);
  if (values.empty()) return;
  json.Name(name).BeginArray();
  for (const Value& value : values) {
    const auto* number = std::get_if<double>(&value);
    if (const auto* bytes = std::get_if<std::string>(&value)) {
      json.Bytes(*bytes);
    } else if (number != nullptr && !std::isfinite(*number)) {
      json.Text(TextOf(value));
    } else {
      json.Literal(TextOf(value));
    }
  }
  json.EndArray();
}

absl::StatusOr<std::string> EncodeField(std::string_view text, Field field) {
  Key key;
  if (field == Field::kInt64) {
    TM_ASSIGN_OR_RETURN(const int64_t number, ParseInteger<int64_t>(text, "an int64"));
    key.Int64(number);
  } else if (field == Field::kUint64) {
    TM_ASSIGN_OR_RETURN(const uint64_t number, ParseInteger<uint64_t>(text, "a uint64"));
    key.Uint64(number);
  } else if (field == Field::kDouble) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end())
      return InvalidArgument("a double is like -1.5, 2e9 or inf, not ", Excerpt(text));
    key.Double(number);
  } else if (field == Field::kRest) {
    key.Rest(text);
  } else if (field == Field::kSized) {
    key.Sized(text);
  } else {
    key.String(text);
  }
  return key.ToString();
}

absl::StatusOr<std::string> ParseFields(std::string_view text, const KeyFormat& format) {
  absl::StatusOr<std::string> key = JoinFields(text, format);
  if (key.ok()) return key;
  return InvalidArgument("the key ", Excerpt(text), " does not fit the format ", format.ToString(),
                         ": ", key.status().message(), "; one that does is ", ExampleOf(format));
}

absl::StatusOr<KeyArgument> KeyArgument::Parse(std::string_view text) {
  TM_RETURN_IF_ERROR(ParseBytes(text).status());
  KeyArgument argument;
  argument.text_ = text;
  return argument;
}

absl::StatusOr<std::string> KeyArgument::In(const KeyFormat& format) const {
  return text_.starts_with('(') && !format.empty() ? ParseFields(text_, format) : ParseBytes(text_);
}

}  // namespace tidemark::tools
