// A table's keys as Python has them: tuples if it has a key format, and otherwise bytes.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "bindings/python/native/calls.h"
#include "tidemark/tidemark.h"

namespace tidemark::python {

using FieldValue = std::variant<int64_t, uint64_t, double, std::string>;

// A row's key has all the fields. A bound or a prefix may have only the leading ones.
enum class KeyExtent : uint8_t { kWhole, kLeading };

// Immutable. Any key that it gives, it takes back as the same bytes.
class KeyCodec {
 public:
  KeyCodec(const TableOptions& options, bool is_raw);

  // The format's fields. If they are all the table's prefix, a kRest follows for Append's suffix.
  std::span<const Field> fields() const { return fields_; }
  bool has_suffix() const { return fields_.size() > format_.size(); }

  // Whether the key fits. Needs no GIL.
  bool Split(std::string_view key, KeyExtent extent, std::vector<FieldValue>& values) const;

  Key Encode(nb::handle key, KeyExtent extent = KeyExtent::kWhole) const;
  // A key that does not fit is a tidemark.RawKey.
  nb::object Decode(std::string_view key, KeyExtent extent = KeyExtent::kWhole) const;

 private:
  KeyFormat format_;
  std::vector<Field> fields_;
};

}  // namespace tidemark::python
