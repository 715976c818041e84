#include "tools/common/json_writer.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "tools/common/errors.h"

namespace tidemark::tools {

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/false,
                                   nlohmann::json::error_handler_t::replace);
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
