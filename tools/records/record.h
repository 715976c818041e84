// One row of a CSV file, or one object of JSON Lines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace tidemark::tools {

// A column's name without what people vary: "Origin  Airport " gives "origin_airport".
std::string NormalName(std::string_view name);

// INVALID_ARGUMENT, as "FILE: line 3, column 2: `problem`".
absl::Status ErrorAt(std::string_view file, uint64_t line, uint64_t column,
                     std::string_view problem);

struct RecordField {
  enum class Kind : uint8_t {
    kText,    // A CSV cell, or a JSON string.
    kScalar,  // A JSON number or boolean, as it was written.
    kNested,  // A JSON object or array, as JSON.
    kNull,
  };

  std::string name;
  std::string text;
  Kind kind = Kind::kText;
};

struct Record {
  // The field of just this name, or else of the same normal name. Null if there is none.
  const RecordField* Find(std::string_view name) const;
  // The same, but it has to be there once, in UTF-8, and not be null.
  absl::StatusOr<const RecordField*> Get(std::string_view name) const;
  // Like Get, for a field that is not nested.
  absl::StatusOr<std::string_view> Text(std::string_view name) const;

  // A line of JSON as it was written, or a CSV row as an object of strings under normal names.
  absl::StatusOr<std::string> ToJson() const;
  bool is_json() const { return !json.empty(); }
  // Mixes the fields into `seed`. How the file was saved makes no difference.
  uint64_t Fingerprint(uint64_t seed) const;

  // `status`, with the file, the line and the column before its message.
  absl::Status Locate(const absl::Status& status, const RecordField* field) const;

  std::string_view file;
  uint64_t line = 0;  // Where it starts.
  std::vector<RecordField> fields;
  std::string json;
};

}  // namespace tidemark::tools
