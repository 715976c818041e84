#include "bench/words.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/shape.h"
#include "nlohmann/json.hpp"

namespace tidemark::bench {

double NumberAt(const Json& object, const char* field) { return object.at(field).get<double>(); }
std::string TextAt(const Json& object, const char* field) {
  return object.at(field).get<std::string>();
}

std::string Rounded(double number) {
  const double size = std::abs(number);
  return absl::StrFormat("%.*f", size >= 99.95 || size == 0 ? 0 : size >= 9.995 ? 1 : 2, number);
}

std::string RateText(const Json& engine) {
  const double rate = NumberAt(engine, "operations_per_second");
  if (rate >= 1e6) return Rounded(rate / 1e6) + "M";
  return rate >= 1e3 ? Rounded(rate / 1e3) + "k" : Rounded(rate);
}

std::string EngineText(const Json& engine) {
  std::string text = absl::StrFormat("%5s op/s in %s s (CPU %s)", RateText(engine),
                                     Rounded(NumberAt(engine, "seconds")),
                                     Rounded(NumberAt(engine, "cpu_seconds")));
  if (NumberAt(engine, "p50_micros") > 0) {
    absl::StrAppend(&text, ", p50/p99 ", Rounded(NumberAt(engine, "p50_micros")), "/",
                    Rounded(NumberAt(engine, "p99_micros")), " µs, slowest ",
                    Rounded(NumberAt(engine, "slowest_millis")), " ms");
  }
  return absl::StrCat(text, ", wrote ", Rounded(NumberAt(engine, "bytes_written") / 1e6),
                      " MB, disk ", Rounded(NumberAt(engine, "disk_bytes") / 1e6), " MB, memory ",
                      Rounded(NumberAt(engine, "peak_memory_bytes") / kMiB), " MiB, depth ",
                      NumberAt(engine, "depth"));
}

std::string RatioText(const Json& comparison) {
  return absl::StrCat(Rounded(NumberAt(comparison, "ratio")), "× (",
                      Rounded(NumberAt(comparison, "ratio_min")), " to ",
                      Rounded(NumberAt(comparison, "ratio_max")), ")");
}

std::string FigureText(const Json& target) {
  const std::string unit = TextAt(target, "unit");
  std::string text =
      Rounded(NumberAt(target, "value")) + (unit == "×" || unit == "%" ? "" : " ") + unit;
  if (target.at("min") == target.at("max")) return text;
  return absl::StrCat(text, " (", Rounded(NumberAt(target, "min")), " to ",
                      Rounded(NumberAt(target, "max")), ")");
}

std::string LimitText(const Json& target) {
  if (target.contains("at_least")) return absl::StrCat("at least ", NumberAt(target, "at_least"));
  return target.contains("at_most") ? absl::StrCat("at most ", NumberAt(target, "at_most")) : "";
}

}  // namespace tidemark::bench
