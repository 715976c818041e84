// Writes made-up page views as CSV, the same ones each time: something for tidemark-window-count to
// count. There are 1,000 a second, mostly in order, and one in a thousand is four minutes late.

#include <iostream>
#include <random>

#include "absl/time/time.h"
#include "tools/common/parse.h"
#include "tools/common/process.h"

namespace {

namespace tools = tidemark::tools;

absl::Status Generate(uint64_t count) {
  const absl::Time start = absl::FromCivil(absl::CivilDay(2026, 1, 1), absl::UTCTimeZone());
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same ones each time.
  std::cout << "time,page\n";
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t delay = random() % 1000 == 0 ? 240'000 : random() % 2000;
    const absl::Time time = start + absl::Milliseconds(i - std::min(i, delay));
    const uint64_t page = random() % (random() % 10 == 0 ? 10 : 1'000'000);  // Ten are popular.
    std::cout << absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone())
              << ",https://example.com/catalogue/products/" << page << '\n';
    TM_RETURN_IF_ERROR(tools::CheckOutput(std::cout));
  }
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const auto count = tools::ParseInteger<uint64_t>(argc == 2 ? argv[1] : "", "the count");
  if (!count.ok()) {
    const bool is_asked = argc == 2 && argv[1] == std::string_view("--help");
    (is_asked ? std::cout : std::cerr) << "usage: tidemark-generate-events COUNT > events.csv\n";
    return is_asked ? tools::kExitDone : tools::kExitUsage;
  }
  return tools::RunProgram([&] { return Generate(*count); });
}
