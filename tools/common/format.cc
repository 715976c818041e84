#include "tools/common/format.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "tools/common/errors.h"
#include "tools/common/key_text.h"

namespace tidemark::tools {
namespace {

// In characters, of which UTF-8's continuation bytes begin none.
size_t Width(std::string_view text) {
  return static_cast<size_t>(
      std::ranges::count_if(text, [](char c) { return (static_cast<uint8_t>(c) & 0xc0) != 0x80; }));
}

}  // namespace

std::string SizeText(uint64_t bytes) {
  if (bytes < 1024) return Cat(bytes, " B");
  constexpr std::string_view kPrefixes = "KMGTPE";
  double amount = static_cast<double>(bytes) / 1024;
  size_t prefix = 0;
  for (; amount >= 1023.95; ++prefix) amount /= 1024;
  return absl::StrFormat("%.1f %ciB", amount, kPrefixes[prefix]);
}

std::string CountText(uint64_t count) {
  std::string text = Cat(count);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
  return text;
}

std::string Plural(uint64_t count, std::string_view noun) {
  return Cat(CountText(count), " ", noun, count == 1 ? "" : "s");
}

std::string PercentText(uint64_t part, uint64_t whole) {
  const double share = whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
  return absl::StrFormat("%.0f%%", 100 * share);
}

WallTime EndOfMillisecond(absl::Time time) {
  const absl::Time start = absl::FromUnixMillis(absl::ToUnixMillis(time));
  return absl::ToChronoTime(start + absl::Milliseconds(1) - absl::Nanoseconds(1));
}

std::string ValueText(std::string_view value, std::optional<EventTime> time) {
  return time ? Cat(Quote(value), " time=", *time) : Quote(value);
}

std::string RowText(Vnode vnode, std::string_view key, const KeyFormat& format,
                    std::string_view value, std::optional<EventTime> time) {
  return Cat(vnode, " ", KeyText(key, format), " ", ValueText(value, time));
}

TextTable::TextTable(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    align_right_.push_back(heading.starts_with('>'));
    if (align_right_.back()) heading.erase(0, 1);
  }
  Add(std::move(headings));
}

void TextTable::Print(std::ostream& out, std::string_view indent) const {
  std::vector<size_t> widths(align_right_.size());
  for (const auto& cells : lines_) {
    for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], Width(cells[i]));
  }
  for (const auto& cells : lines_) {
    std::string line(indent);
    for (size_t i = 0; i < cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - Width(cells[i]), ' ');
      line += align_right_[i] ? Cat(padding, cells[i], "  ") : Cat(cells[i], padding, "  ");
    }
    line.erase(line.find_last_not_of(' ') + 1);
    out << line << '\n';
  }
}

}  // namespace tidemark::tools
