// The results, held as the JSON that docs/benchmarks.md describes.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "bench/catalog.h"
#include "bench/probes.h"
#include "bench/runner.h"
#include "bench/words.h"

namespace tidemark::bench {

class Report {
 public:
  Report();  // Empty, but for the peer and the machine.
  ~Report();

  // Starts from the results in a file. They must be of this peer and machine to be added to.
  absl::Status Load(const std::filesystem::path& file);
  bool IsOfThisSetup() const;
  absl::Status Save(const std::filesystem::path& file) const;

  // Each replaces the results of that name, and returns lines for the terminal.
  std::string Add(const Case& c, Size size, const Comparison& comparison);
  std::string Add(const std::string& name, Size size, const Figures& figures);
  void Remove(const std::string& name);

  const Json& json() const { return *json_; }

 private:
  std::unique_ptr<Json> json_;
};

// One line for the terminal.
std::string Describe(const Case& c, const Measurement& run);

// Replaces the file in one step.
absl::Status WriteFile(const std::filesystem::path& file, const std::string& text);

}  // namespace tidemark::bench
