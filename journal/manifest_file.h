// The bytes of a manifest, around its opaque payload.
//
//   0        8        12       16         24       32          40              48
//   | magic  | format | boot   | store id | number | keep from | first volume | payload | XXH3 |
//
// The checksum covers all that is before it. Magic, format and checksum keep their places in every
// format, which is what tells a newer file from a damaged one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "journal/journal.h"

namespace tidemark::internal {

struct ManifestHeader {
  uint64_t store_id = 0;  // Random. Ties the journal to this store.
  RecordNumber number = 0;
  RecordNumber keep_from = 1;
  uint64_t first_volume = 0;  // Where reading begins, in a journal that has volumes.
  uint32_t boot_id = 0;       // Of a store that syncs nothing: the one in which it can be read.

  bool operator==(const ManifestHeader&) const = default;
};

struct ManifestFile {
  ManifestHeader header;
  std::string payload;
  uint32_t format = 0;
};

inline constexpr uint64_t kManifestFrameBytes = 56;

std::string EncodeManifestFile(const ManifestHeader& header, std::string_view payload);

// DATA_LOSS, or FAILED_PRECONDITION for a newer format. The message names `file`, which is text.
absl::StatusOr<ManifestFile> DecodeManifestFile(std::string_view bytes, std::string_view file);

// For the format field of any file, once its checksum is known to hold. Fails in the same ways.
absl::Status CheckStoredFormat(uint32_t format, std::string_view file);

}  // namespace tidemark::internal
