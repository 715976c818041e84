// Keys as the programs show and take them. In a table with a key format that is like (ada,-5), or
// (ada) for a leading part. Any other key is bytes.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tidemark/key.h"
#include "tidemark/types.h"
#include "tools/common/json_writer.h"

namespace tidemark::tools {

std::string KeyText(std::string_view key, const KeyFormat& format);
// The same in at most `width` bytes, and then "..." if some are left out.
std::string ShortKeyText(std::string_view key, const KeyFormat& format, size_t width = 80);
std::string BoundText(const Bound& bound, const KeyFormat& format);  // A key or a time.

// Adds the member `name`, an array, if the key fits the format.
void WriteFields(JsonWriter& json, std::string_view name, std::string_view key,
                 const KeyFormat& format);

// Undoes KeyText for a key in parentheses.
absl::StatusOr<std::string> ParseFields(std::string_view text, const KeyFormat& format);
// A key of one field, from that field's plain text.
absl::StatusOr<std::string> EncodeField(std::string_view text, Field field);

// A key in a program's arguments, from before its table is known.
class KeyArgument {
 public:
  static absl::StatusOr<KeyArgument> Parse(std::string_view text);
  absl::StatusOr<std::string> In(const KeyFormat& format) const;

 private:
  std::string text_;
};

}  // namespace tidemark::tools
