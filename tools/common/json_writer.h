// Writes JSON as it goes, so that a dump of any size takes no memory.
#pragma once

#include <concepts>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "tidemark/types.h"

namespace tidemark::tools {

// UTF-8 text as a JSON string, quotes included.
std::string JsonString(std::string_view text);

// The caller opens and closes objects and arrays in the right order; the writer adds the commas.
//
//   JsonWriter(out).BeginObject().Name("key").Bytes(key).Name("count").Number(3).EndObject();
class JsonWriter {
 public:
  explicit JsonWriter(std::ostream& out) : out_(out) {}

  JsonWriter& BeginObject() { return Begin("{"); }
  JsonWriter& EndObject() { return End('}'); }
  JsonWriter& BeginArray() { return Begin("["); }
  JsonWriter& EndArray() { return End(']'); }
  JsonWriter& Name(std::string_view name) { return Begin(JsonString(name) + ": "); }

  // A string in which \\ and \xNN stand for a backslash and a byte.
  JsonWriter& Bytes(std::string_view bytes);
  JsonWriter& Text(std::string_view text);  // UTF-8, which a reader gets back as it is.
  JsonWriter& Number(std::integral auto number) { return Literal(std::to_string(number)); }
  JsonWriter& Bool(bool value) { return Literal(value ? "true" : "false"); }
  JsonWriter& KeyOrTime(const Bound& bound);
  JsonWriter& Messages(std::span<const absl::Status> errors);  // An array of strings.
  JsonWriter& Literal(std::string_view json);

 private:
  JsonWriter& Begin(std::string_view opening);
  JsonWriter& End(char bracket);

  std::ostream& out_;
  bool after_value_ = false;
};

}  // namespace tidemark::tools
