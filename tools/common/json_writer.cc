#include "tools/common/json_writer.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "tools/common/errors.h"

namespace tidemark::tools {

std::string JsonString(std::string_view text) {
  const auto is_plain = [](char c) {
    return c != '"' && c != '\\' && static_cast<unsigned char>(c) >= ' ';
  };
  std::string json = "\"";
  while (true) {
    const std::string_view plain(text.begin(), std::ranges::find_if_not(text, is_plain));
    json += plain;
    if (plain.size() == text.size()) return std::move(json) + '"';
    const char c = text[plain.size()];
    text.remove_prefix(plain.size() + 1);
    if (c == '"' || c == '\\') {
      json += {'\\', c};
    } else if (c == '\n') {
      json += "\\n";
    } else {
      absl::StrAppendFormat(&json, "\\u%04x", c);
    }
  }
}

JsonWriter& JsonWriter::Text(std::string_view text) {
  // Only as ASCII are all control characters kept from a terminal.
  return Literal(nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/!internal::IsPrintable(text),
                                           nlohmann::json::error_handler_t::replace));
}

JsonWriter& JsonWriter::Bytes(std::string_view bytes) { return Text(Escape(bytes)); }

JsonWriter& JsonWriter::KeyOrTime(const Bound& bound) {
  const auto* key = std::get_if<std::string>(&bound);
  return key != nullptr ? Bytes(*key) : Number(std::get<EventTime>(bound));
}

JsonWriter& JsonWriter::Messages(std::span<const absl::Status> errors) {
  BeginArray();
  for (const absl::Status& error : errors) Text(OneLine(std::string(error.message())));
  return EndArray();
}

JsonWriter& JsonWriter::Literal(std::string_view json) {
  if (after_value_) out_ << ", ";
  out_ << json;
  after_value_ = true;
  return *this;
}

JsonWriter& JsonWriter::Begin(std::string_view opening) {
  Literal(opening);
  after_value_ = false;
  return *this;
}

JsonWriter& JsonWriter::End(char bracket) {
  out_ << bracket;
  after_value_ = true;
  return *this;
}

}  // namespace tidemark::tools
