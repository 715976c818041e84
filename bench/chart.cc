#include "bench/chart.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace tidemark::bench {
namespace {

constexpr double kWidth = 760;
constexpr double kLeft = 160;
constexpr double kRight = 690;
constexpr double kTop = 64;
constexpr double kRowHeight = 24;
constexpr const char* kInk = "#1f2933";

std::string Label(double x, double y, const char* anchor, const std::string& text) {
  return absl::StrFormat("<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n", x, y, anchor,
                         absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}}));
}

std::string Line(double x1, double y1, double x2, double y2, const char* color, double width) {
  return absl::StrFormat("<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\" stroke-width=\"%g\"/>\n",
                         x1, y1, x2, y2, color, width);
}

}  // namespace

std::string DrawChart(const std::string& title, const std::vector<Bar>& bars) {
  double most = 2;
  for (const Bar& bar : bars) most = std::max(most, bar.high);
  const int step = static_cast<int>(std::ceil(most / 12));
  const int end = static_cast<int>(std::ceil(most / step)) * step;
  const auto x_of = [&](double ratio) { return kLeft + (kRight - kLeft) * ratio / end; };
  const double bottom = kTop + kRowHeight * static_cast<double>(bars.size());

  std::string svg = absl::StrFormat(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%g\" height=\"%g\" "
      "font-family=\"sans-serif\" font-size=\"13\" fill=\"%s\">\n"
      "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
      kWidth, bottom + 32, kInk);
  svg += "<g font-size=\"16\" font-weight=\"bold\">" + Label(16, 26, "start", title) + "</g>\n";
  svg += Label(16, 46, "start", "Bar: median. Thin line: range.  Dark line: as fast as RocksDB.");
  for (int tick = 0; tick <= end; tick += step) {
    svg += Line(x_of(tick), kTop, x_of(tick), bottom, "#e4e7eb", 1);
    svg += Label(x_of(tick), bottom + 18, "middle", absl::StrFormat("%d×", tick));
  }
  double y = kTop + kRowHeight / 2;
  for (const Bar& bar : bars) {
    svg += Label(kLeft - 10, y + 4, "end", bar.name);
    svg += Line(kLeft, y, x_of(bar.ratio), y, "#5aa9d6", 16);
    svg += Line(x_of(bar.low), y, x_of(bar.high), y, kInk, 1.5);

    svg += Label(kWidth - 16, y + 4, "end", absl::StrFormat("%.2f×", bar.ratio));
    y += kRowHeight;
  }
  return svg + Line(x_of(1), kTop, x_of(1), bottom, kInk, 1) + "</svg>\n";
}

}  // namespace tidemark::bench
