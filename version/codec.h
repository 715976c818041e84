// Versions and deltas as bytes. metadata.proto is the schema.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "version/delta.h"
#include "version/version.h"

namespace tidemark::internal {

std::string EncodeVersion(const Version& version);
std::string EncodeDelta(const Delta& delta);
std::string EncodeProfile(const FileInfo& file);
// What the table's watermarks take up in an encoded version.
size_t EncodedSize(const TableWatermarks& watermarks);

// These give DATA_LOSS for malformed bytes. A decoded version has passed CheckVersion.
absl::StatusOr<Version> DecodeVersion(std::string_view bytes);
absl::StatusOr<Delta> DecodeDelta(std::string_view bytes);
// Leaves out the added files, which take most of the time.
absl::StatusOr<Delta> DecodeDeltaWithoutFiles(std::string_view bytes);
absl::StatusOr<FileInfo> DecodeProfile(std::string_view bytes);  // Just its vnodes and samples.

}  // namespace tidemark::internal
