// The Python package beside rocksdict, as bench/python/operations.py measures it.
#include <cstdlib>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "bench/probes.h"
#include "bench/process.h"
#include "nlohmann/json.hpp"

namespace tidemark::bench {

absl::StatusOr<Figures> MeasurePython(Runner& runner, Size size) {
  const Scratch folder(runner.directory());
  TM_RETURN_IF_ERROR(RunInChild([&] {
    // As variables, the paths need no quoting.
    setenv("DEV", TIDEMARK_DEV, 1);
    setenv("FOLDER", folder.path().c_str(), 1);
    const std::string command =
        absl::StrCat(R"("$DEV" python bench --dir "$FOLDER" >"$FOLDER/ratios")",
                     size == Size::kQuick ? " --quick" : "");
    if (std::system(command.c_str()) != 0) Fail("./dev python bench failed");
  }));
  Figures figures;
  const auto ratios = nlohmann::ordered_json::parse(std::ifstream(folder.path() / "ratios"));
  for (const auto& [operation, samples] : ratios.items()) {
    figures.push_back({operation + ", times as fast as rocksdict", samples, "×", 1.5});
  }
  return figures;
}

}  // namespace tidemark::bench
