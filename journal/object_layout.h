// The names and bytes of a journal in a bucket. Numbers have 20 digits, so names sort as they do.
//
//   journal/<number>.record                 one record
//   manifest/<number>-<keep from>.manifest  framed as in manifest_file.h
//   owner/<generation>-<token>              a claim to the store; the highest name holds it
//
// A store begins with a record that installs its first manifest. Objects are numbered on across
// installs, while callers count from the last one: the origin, which a manifest holds in place of a
// first volume.
//
// A record or a claim:
//
//   0        8        12       16         24       32      40
//   | magic  | format | kind   | store id | number | token | payload | XXH3 of all before it |
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "journal/journal.h"

namespace tidemark::internal {

inline constexpr std::string_view kOwnerFolder = "owner";

// Each of these is parsed from a name without its folder, and gives a path with it.
struct RecordName {
  static std::optional<RecordName> Parse(std::string_view name);
  std::string Path() const;
  auto operator<=>(const RecordName&) const = default;

  RecordNumber number = 0;
};

// Manifests of one name say the same, so none is ever overwritten.
struct ManifestName {
  static std::optional<ManifestName> Parse(std::string_view name);
  std::string Path() const;
  auto operator<=>(const ManifestName&) const = default;

  RecordNumber number = 0;
  RecordNumber keep_from = 1;
};

// The manifest that holds a location, and its files, while there is no store yet.
inline constexpr ManifestName kReservation = {0, 0};

struct OwnerName {
  static std::optional<OwnerName> Parse(std::string_view name);
  std::string Path() const;
  auto operator<=>(const OwnerName&) const = default;

  uint64_t generation = 0;
  uint64_t token = 0;  // Random.
};

enum class ObjectKind : uint32_t {
  kRecord = 1,
  kInstall = 2,  // A record whose payload is a manifest: nothing before it counts.
  kClaim = 3,
  kExport = 4,  // An empty record: files are being put in place for a store that is not there yet.
};

struct ObjectHeader {
  ObjectKind kind = ObjectKind::kRecord;
  uint64_t store_id = 0;
  RecordNumber number = 0;
  uint64_t token = 0;  // The owner's. With it, no two writers put the same bytes.
};

struct RecordObject {
  ObjectHeader header;
  std::string payload;
  uint32_t format = 0;
};

std::string EncodeObject(const ObjectHeader& header, std::string_view payload);
// DATA_LOSS, or FAILED_PRECONDITION for a newer format. The message names `file`, which is text.
absl::StatusOr<RecordObject> DecodeRecordObject(std::string bytes, std::string_view file);

}  // namespace tidemark::internal
