// Runs cases, each run in a child process and on a fresh copy of its store.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/catalog.h"
#include "bench/meter.h"
#include "bench/process.h"

namespace tidemark::bench {

// RocksDB in the configuration of this name, or else Tidemark.
using Contender = std::optional<std::string>;
inline constexpr std::nullopt_t kTidemark = std::nullopt;

struct Screening {
  std::string config;
  double seconds = 0;
  std::string excluded;  // Why it does not count, if it does not.
};

struct Comparison {
  std::string peer_config;
  std::vector<Screening> screenings;
  std::vector<Measurement> tidemark;  // Pair by pair.
  std::vector<Measurement> rocksdb;
};

class Runner {
 public:
  explicit Runner(const std::filesystem::path& parent) : root_(parent) {}

  const std::filesystem::path& directory() const { return root_.path(); }

  // A closed store with the case's rows. It lasts until other rows are asked for.
  absl::StatusOr<const Scratch*> Loaded(const Case& c, const Contender& contender);
  // Fails if the run ends too deep.
  absl::StatusOr<Measurement> RunOnce(const Case& c, const Contender& contender);
  // Screens the peer's configurations if there are several, and alternates with the fastest. Fails
  // unless all runs read the same.
  absl::StatusOr<Comparison> Compare(const Case& c, int pairs);

 private:
  std::vector<Screening> Screen(const Case& c, std::vector<Digest>& digests);

  Scratch root_;
  std::string loaded_rows_;  // Tells apart the rows that `loaded_` may hold.
  std::map<Contender, Scratch> loaded_;
};

}  // namespace tidemark::bench
