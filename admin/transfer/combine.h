// What one new store is made of, when it takes vnodes from several others.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "version/version.h"

namespace tidemark::internal {

struct Source {
  std::string name;  // As safe text.
  Version version;   // It gives its last commit.
  Holding offer;
};

// INVALID_ARGUMENT unless the source holds these vnodes.
absl::StatusOr<Source> SourceOf(std::string name, Version version, const VnodeSet& vnodes);

// INVALID_ARGUMENT unless all have committed the same epoch last.
absl::Status CheckOneEpoch(std::span<const Source> sources);

// The new store, without its tables. It holds `share`, or else all that the sources offer. It has
// the highest epoch and the latest time, and retains whatever any source would. INVALID_ARGUMENT if
// the sources do not fit together.
absl::StatusOr<Version> Combine(std::span<const Source> sources,
                                const std::optional<Holding>& share,
                                std::optional<std::string> metadata);

}  // namespace tidemark::internal
