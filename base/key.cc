#include "tidemark/key.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/coding.h"
#include "base/key_fields.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr uint64_t kCanonicalNan = 0x7ff8000000000000;
using internal::kEscapedZero;

constexpr std::array<std::string_view, 6> kFieldNames = {"int64",  "uint64", "double",
                                                         "string", "sized",  "rest"};

}  // namespace

absl::StatusOr<KeyFormat> KeyFormat::Parse(std::string_view text) {
  KeyFormat format;
  for (size_t begin = 0; !text.empty() && begin <= text.size(); ++format.given_) {
    const std::string_view name = text.substr(begin, text.find(',', begin) - begin);
    const auto* const found = std::ranges::find(kFieldNames, name);
    if (found == kFieldNames.end()) {
      return internal::InvalidArgument(
          "a key's field is int64, uint64, double, string, sized or rest, not ",
          internal::Quote(name.substr(0, 40)), "; a format is like string,int64");
    }
    if (format.given_ < kMaxFields)
      format.fields_[format.given_] = static_cast<Field>(found - kFieldNames.begin());
    begin += name.size() + 1;
  }
  TM_RETURN_IF_ERROR(format.Check());
  return format;
}

std::string KeyFormat::ToString() const {
  std::string text;
  for (const Field field : *this) {
    if (!text.empty()) text += ',';
    text += field <= Field::kRest ? kFieldNames[static_cast<size_t>(field)] : "?";
  }
  return text;
}

absl::Status KeyFormat::Check() const {
  if (given_ > kMaxFields)
    return internal::InvalidArgument("a key has at most ", kMaxFields, " fields, not ", given_);
  for (size_t i = 0; i < size(); ++i) {
    if (fields_[i] > Field::kRest)
      return internal::InvalidArgument(static_cast<int>(fields_[i]), " is no kind of field");
    if (fields_[i] == Field::kRest && i + 1 < size())
      return internal::InvalidArgument("rest can only be a key's last field, unlike in ",
                                       ToString());
  }
  return absl::OkStatus();
}

void Key::Append(std::string_view bytes) {
  if (long_.empty() && bytes.size() <= short_.size() - short_size_) {
    short_size_ += static_cast<uint8_t>(bytes.copy(short_.data() + short_size_, bytes.size()));
    return;
  }
  if (long_.empty()) long_.assign(short_.data(), short_size_);
  long_ += bytes;
}

Key& Key::Uint64(uint64_t field) & {
  char bytes[sizeof field];
  internal::StoreFixed(bytes, __builtin_bswap64(field));
  Append({bytes, sizeof bytes});
  return *this;
}

Key& Key::Int64(int64_t field) & { return Uint64(static_cast<uint64_t>(field) ^ kSignBit); }

Key& Key::Double(double field) & {
  if (field == 0) field = 0;  // -0.0 equals 0.0, so it must be the same key.
  const uint64_t bits = std::isnan(field) ? kCanonicalNan : std::bit_cast<uint64_t>(field);
  return Uint64((bits & kSignBit) != 0 ? ~bits : bits ^ kSignBit);
}

Key& Key::String(std::string_view field) & {
  // `field` may be a view of this key, and long ones move as they grow.
  const std::string copy(long_.empty() ? "" : field);
  if (!long_.empty()) field = copy;
  for (size_t zero = 0; (zero = field.find('\0')) != std::string_view::npos;) {
    Append(field.substr(0, zero + 1));
    Append({&kEscapedZero, 1});
    field.remove_prefix(zero + 1);
  }
  Append(field);
  constexpr char kEnd[] = {'\0', internal::kStringEnd};
  Append({kEnd, sizeof kEnd});
  return *this;
}

Key& Key::Sized(std::string_view field) & {
  const std::string copy(long_.empty() ? "" : field);
  if (!long_.empty()) field = copy;
  for (size_t length = field.size();; length >>= 7) {
    const auto byte = static_cast<char>(length < 0x80 ? length : length | 0x80);
    Append({&byte, 1});
    if (length < 0x80) return Rest(field);
  }
}

Key& Key::Rest(std::string_view field) & {
  Append(field);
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
  const size_t size = internal::FieldSize(Field::kString, rest_);
  if (size == 0)
    return internal::InvalidArgument("the rest of the key does not start with a string field");
  std::string field;
  for (size_t i = 0; i < size - 2; i += rest_[i] == '\0' ? 2 : 1) field += rest_[i];
  rest_.remove_prefix(size);
  return field;
}

absl::StatusOr<std::string> KeyReader::Sized() {
  const size_t size = internal::FieldSize(Field::kSized, rest_);
  if (size == 0)
    return internal::InvalidArgument("the rest of the key does not start with a sized field");
  size_t length = 0;
  const size_t header = internal::ReadFieldLength(rest_, length);
  std::string field(rest_.substr(header, length));
  rest_.remove_prefix(size);
  return field;
}

}  // namespace tidemark
