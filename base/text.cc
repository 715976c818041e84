#include "base/text.h"

#include <algorithm>
#include <cstdint>
#include <locale>

#include "absl/strings/ascii.h"
#include "absl/time/time.h"

namespace tidemark::internal {
namespace {

// C0, DEL, C1, and the separators and direction overrides that rearrange the text around them.
bool IsControl(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

struct Character {
  char32_t code = 0;
  size_t length = 0;  // 0 if it is malformed.
};

Character FirstCharacter(std::string_view bytes) {
  if (const auto ascii = static_cast<uint8_t>(bytes[0]); ascii < 0x80) return {ascii, 1};
  using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  static const Utf8& utf8 = std::use_facet<Utf8>(std::locale::classic());
  const auto* begin = reinterpret_cast<const char8_t*>(bytes.data());
  const char8_t* end = begin;
  std::mbstate_t state{};
  char32_t code = 0;
  char32_t* written = nullptr;
  utf8.in(state, begin, begin + bytes.size(), end, &code, &code + 1, written);
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;  // libstdc++ 12 lets them through.
  return {code, is_surrogate ? 0 : static_cast<size_t>(end - begin)};
}

// The length of the character that `bytes` starts with, or 0 if it is malformed or a control.
size_t PrintableLength(std::string_view bytes) {
  const Character first = FirstCharacter(bytes);
  return IsControl(first.code) ? 0 : first.length;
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

bool IsUtf8(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t length = FirstCharacter(bytes).length;
    if (length == 0) return false;
    bytes.remove_prefix(length);
  }
  return true;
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
