// Checks every checksum and invariant of a store. Changes nothing, and works beside a live writer.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tidemark/options.h"

namespace tidemark::internal {

struct VerifyReport {
  // Empty if the store is sound. Otherwise one DATA_LOSS for each damaged file, which it names.
  std::vector<absl::Status> damage;
  std::string torn_tail;  // No damage: a crash leaves one.

  // What was checked.
  Epoch committed_epoch = 0;
  uint64_t tables = 0;
  uint64_t journal_records = 0;
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t rows = 0;
};

// Told how many bytes of SSTs are checked. An error ends the work.
using VerifyProgress = std::function<absl::Status(uint64_t done, uint64_t total)>;

// Fails only if it cannot judge: there is no store, it has a newer format, or storage fails. Of
// `options`, the runtime and the S3 settings apply.
absl::StatusOr<VerifyReport> VerifyStore(std::string_view location, const Options& options = {},
                                         const VerifyProgress& progress = {});

}  // namespace tidemark::internal
