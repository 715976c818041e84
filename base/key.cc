#include "tidemark/key.h"

#include <bit>
#include <cmath>

#include "base/coding.h"
#include "base/status.h"

namespace tidemark {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr uint64_t kCanonicalNan = 0x7ff8000000000000;
constexpr char kEscapedZero = '\xff';
constexpr char kTerminator = '\x01';

}  // namespace

void Key::Append(std::string_view bytes) {
  if (long_.empty() && bytes.size() <= short_.size() - short_size_) {
    short_size_ += static_cast<uint8_t>(bytes.copy(short_.data() + short_size_, bytes.size()));
    return;
  }
  if (long_.empty()) long_.assign(short_.data(), short_size_);
  long_ += bytes;
}

Key& Key::Uint64(uint64_t field) {
  char bytes[sizeof field];
  internal::StoreFixed(bytes, __builtin_bswap64(field));
  Append({bytes, sizeof bytes});
  return *this;
}

Key& Key::Int64(int64_t field) { return Uint64(static_cast<uint64_t>(field) ^ kSignBit); }

Key& Key::Double(double field) {
  if (field == 0) field = 0;  // -0.0 equals 0.0, so it must be the same key.
  const uint64_t bits = std::isnan(field) ? kCanonicalNan : std::bit_cast<uint64_t>(field);
  return Uint64((bits & kSignBit) != 0 ? ~bits : bits ^ kSignBit);
}

Key& Key::String(std::string_view field) {
  const Key copy(field);  // `field` may be a view of this key.
  field = copy;
  for (size_t zero = 0; (zero = field.find('\0')) != std::string_view::npos;) {
    Append(field.substr(0, zero + 1));
    Append({&kEscapedZero, 1});
    field.remove_prefix(zero + 1);
  }
  Append(field);
  constexpr char kEnd[] = {'\0', kTerminator};
  Append({kEnd, sizeof kEnd});
  return *this;
}

absl::StatusOr<uint64_t> KeyReader::Uint64() {
  if (rest_.size() < sizeof(uint64_t)) {
    return internal::InvalidArgument("a number takes 8 bytes of a key, but ", rest_.size(),
                                     " are left");
  }
  const uint64_t field = __builtin_bswap64(internal::LoadFixed<uint64_t>(rest_.data()));
  rest_.remove_prefix(sizeof field);
  return field;
}

absl::StatusOr<int64_t> KeyReader::Int64() {
  TM_ASSIGN_OR_RETURN(const uint64_t bits, Uint64());
  return static_cast<int64_t>(bits ^ kSignBit);
}

absl::StatusOr<double> KeyReader::Double() {
  TM_ASSIGN_OR_RETURN(const uint64_t bits, Uint64());
  return std::bit_cast<double>((bits & kSignBit) != 0 ? bits ^ kSignBit : ~bits);
}

absl::StatusOr<std::string> KeyReader::String() {
  std::string field;
  for (size_t i = 0; i + 1 < rest_.size(); ++i) {
    if (rest_[i] != '\0') {
      field += rest_[i];
    } else if (rest_[++i] == kEscapedZero) {
      field += '\0';
    } else if (rest_[i] == kTerminator) {
      rest_.remove_prefix(i + 1);
      return field;
    } else {
      break;
    }
  }
  return internal::InvalidArgument("the rest of the key does not start with a string field");
}

}  // namespace tidemark
