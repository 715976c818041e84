#include "base/text.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/time/time.h"

namespace tidemark::internal {
namespace {

// C0, DEL, C1, and the separators and direction overrides that rearrange the text around them.
bool IsControl(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// The length of the character that `bytes` starts with, or 0 if it is malformed or a control.
size_t PrintableLength(std::string_view bytes) {
  const auto lead = static_cast<uint8_t>(bytes[0]);
  if (lead < 0x80) return IsControl(lead) ? 0 : 1;
  if (lead < 0xc0 || lead > 0xf4) return 0;
  const size_t length = 2U + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (bytes.size() < length) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto byte = static_cast<uint8_t>(bytes[i]);
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3fU);
  }
  constexpr uint32_t kShortest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code < kShortest[length] || code > 0x10ffff || surrogate || IsControl(code) ? 0 : length;
}

void AppendEscaped(std::string_view bytes, std::string_view after_backslash, std::string& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  while (!bytes.empty()) {
    const size_t length = PrintableLength(bytes);
    if (length == 0) {
      const auto byte = static_cast<uint8_t>(bytes[0]);
      out += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    } else {
      if (after_backslash.find(bytes[0]) != std::string_view::npos) out += '\\';
      out += bytes.substr(0, length);
    }
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
}

bool IsBare(char c) {
  return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
         std::string_view("_./:@+-").find(c) != std::string_view::npos;
}

}  // namespace

std::string Quote(std::string_view bytes) {
  if (!bytes.empty() && std::ranges::all_of(bytes, IsBare)) return std::string(bytes);
  std::string out = "\"";
  AppendEscaped(bytes, "\\\"", out);
  out += '"';
  return out;
}

std::string Escape(std::string_view bytes) {
  std::string out;
  AppendEscaped(bytes, "\\", out);
  return out;
}

bool IsPrintable(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t length = PrintableLength(bytes);
    if (length == 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
}

std::string TimeText(WallTime time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromChrono(time), absl::UTCTimeZone());
}

}  // namespace tidemark::internal
