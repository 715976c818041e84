// What lies where in a local store, and how a directory becomes one.
//
//   manifest/current            the one manifest, replaced by a rename
//   manifest/next.tmp           a manifest that is being written
//   manifest/first.tmp          there from the first step of creation; the last renames it
//   journal/<sequence>.journal  segments
//
// So a directory without a manifest either says that it is unfinished, or has lost it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "storage/local_folder.h"

namespace tidemark::internal {

inline constexpr std::string_view kCurrentManifest = "manifest/current";
inline constexpr std::string_view kNextManifest = "manifest/next.tmp";
inline constexpr std::string_view kFirstManifest = "manifest/first.tmp";

std::string SegmentName(uint64_t sequence);
// The sequences of the segments that are there, rising.
absl::StatusOr<std::vector<uint64_t>> ListSegments(const LocalFolder& folder);

// For a directory whose manifest is missing. NOT_FOUND if a store can be made there,
// FAILED_PRECONDITION if it holds other things, DATA_LOSS if it holds the rest of a store.
absl::Status ExplainMissingManifest(const LocalFolder& folder);

// Marks the directory as an unfinished store and makes its folders, all durably.
absl::Status BeginCreation(const LocalFolder& folder);

enum class ManifestRole : uint8_t { kEndsCreation, kReplaces };

// Atomic and durable. After a failure, either the old manifest or the new one is in place.
absl::Status PutManifest(const LocalFolder& folder, std::string_view bytes, ManifestRole role);

}  // namespace tidemark::internal
