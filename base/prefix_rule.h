// What a key's prefix is, and where the deletes of prefixes lie.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/key_fields.h"
#include "base/keys.h"
#include "tidemark/table.h"
#include "tidemark/types.h"

namespace tidemark::internal {

// No prefix begins with another, so a prefix's keys lie together, and all that begin with it are
// its.
//
// It is one number, which SSTs store: the length, if that is fixed. Otherwise the top bit, and the
// fields as digits in bijective base 3 from the lowest: 1 a number, 2 a string, 3 sized.
class PrefixRule {
 public:
  PrefixRule() = default;
  explicit PrefixRule(uint32_t code) : code_(code) {}
  explicit PrefixRule(const TableOptions& table) : code_(table.prefix_length) {
    bool is_fixed = true;
    uint32_t digits = 0;
    for (size_t i = table.prefix_fields; i-- > 0;) {
      const Field field = table.key_format[i];
      digits = 3 * digits + (field == Field::kString ? 2 : field == Field::kSized ? 3 : 1);
      is_fixed = is_fixed && field < Field::kString;
    }
    if (digits > 0) code_ = is_fixed ? 8 * table.prefix_fields : kByFields | digits;
  }

  uint32_t code() const { return code_; }
  bool empty() const { return code_ == 0; }
  bool is_fixed() const { return code_ < kByFields; }
  bool operator==(const PrefixRule&) const = default;

  // Empty if the key has none.
  std::string_view Of(std::string_view key) const {
    if (is_fixed()) return {key.data(), key.size() >= code_ ? code_ : 0};
    size_t size = 0;
    for (uint32_t digits = code_ - kByFields; digits > 0; digits = (digits - 1) / 3) {
      constexpr Field kFields[] = {Field::kSized, Field::kUint64, Field::kString};
      const size_t field = FieldSize(kFields[digits % 3], key.substr(size));
      if (field == 0) return {};
      size += field;
    }
    return key.substr(0, size);
  }

  // The one that all of these keys have, or else empty. It borrows from their lower bound.
  std::string_view Of(const KeyRange& keys) const {
    const std::string_view prefix = Of(keys.lower);
    if (prefix.empty() || (keys.upper && keys.upper->starts_with(prefix))) return prefix;
    return IsPrefixEnd(keys.upper, prefix) ? prefix : std::string_view();
  }

 private:
  static constexpr uint32_t kByFields = uint32_t{1} << 31;

  uint32_t code_ = 0;
};

// A prefix's delete is a marker: a delete whose key is the prefix, in a vnode that no table has. So
// in every arena, segment and SST the markers are a section after the rows, with hashes of their
// own.
inline Vnode MarkerVnode(Vnode vnode) { return vnode | kMaxVnodeCount; }
inline bool IsMarkerVnode(Vnode stored) { return stored >= kMaxVnodeCount; }
inline Vnode RealVnode(Vnode stored) { return stored % kMaxVnodeCount; }

}  // namespace tidemark::internal
