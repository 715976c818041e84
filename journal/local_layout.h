// What lies where in a local store, and how a directory becomes one.
//
//   manifest/current            the one manifest, replaced by a rename
//   manifest/next.tmp           a manifest that is being written
//   manifest/first.tmp          there from the first step of creation; the last renames it
//   manifest/export.tmp         the same, where files are put in place before the last step
//   journal/<sequence>.journal  volumes
//   journal/copy.tmp            a volume that is being copied, as it has another hard link
//   lock                        empty; see folder_lock.h
//   synced                      see sync_mark.h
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
#include "journal/journal.h"
#include "storage/local_folder.h"

namespace tidemark::internal {

inline constexpr std::string_view kCurrentManifest = "manifest/current";
inline constexpr std::string_view kNextManifest = "manifest/next.tmp";
inline constexpr std::string_view kFirstManifest = "manifest/first.tmp";

inline constexpr std::string_view kExportManifest = "manifest/export.tmp";
inline constexpr std::string_view kVolumeCopy = "journal/copy.tmp";
inline constexpr std::string_view kLockFile = "lock";
inline constexpr std::string_view kSyncMarkFile = "synced";

// The largest payload, and ample room around it.
inline constexpr uint64_t kMaxJournalFileBytes = 2 * kMaxPayloadBytes;

std::string VolumeName(uint64_t sequence);
// The sequences of the volumes that are there, rising.
absl::StatusOr<std::vector<uint64_t>> ListVolumes(const LocalFolder& folder);

// For a directory whose manifest is missing. NOT_FOUND if a store can be made there,
// FAILED_PRECONDITION if it holds other things, DATA_LOSS if it holds the rest of a store.
absl::Status ExplainMissingManifest(const LocalFolder& folder);

// For one where that gives NOT_FOUND.
absl::StatusOr<bool> HoldsUnfinishedExport(const LocalFolder& folder);

// Marks the directory as an unfinished store and makes its folders, all durably. `mark` is
// kFirstManifest or kExportManifest.
absl::Status BeginCreation(const LocalFolder& folder, std::string_view mark);

// Atomic and durable. After a failure, either the old manifest or the new one is in place. The
// first manifest takes away the `mark` of creation.
absl::Status PutManifest(const LocalFolder& folder, std::string_view bytes,
                         std::string_view mark = {});

// Makes sure that no other name leads to the volume, by putting a copy in its place if one does.
// So writing it changes no copy of the store that was made with hard links. The caller syncs the
// folder.
absl::Status UnshareVolume(const LocalFolder& folder, uint64_t sequence);

}  // namespace tidemark::internal
