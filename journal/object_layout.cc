#include "journal/object_layout.h"

#include <charconv>
#include <utility>

#include "base/coding.h"
#include "base/hash.h"
#include "base/status.h"
#include "journal/manifest_file.h"
#include "storage/storage.h"

namespace tidemark::internal {
namespace {

constexpr std::string_view kObjectMagic = "TIDEOBJT";
constexpr size_t kObjectHeaderBytes = 40;

// The number that begins a name or follows its dash. Callers check it by making the name again.
uint64_t NumberIn(std::string_view text, int base = 10) {
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

std::string_view AfterFirst(char separator, std::string_view text) {
  return text.substr(text.find(separator) + 1);
}

template <typename Name>
std::optional<Name> IfSpelled(const Name& parsed, std::string_view name) {
  return AfterFirst('/', parsed.Path()) == name ? std::optional(parsed) : std::nullopt;
}

std::string Padded(uint64_t number) { return Cat(absl::Dec(number, absl::kZeroPad20)); }

}  // namespace

std::optional<RecordName> RecordName::Parse(std::string_view name) {
  return IfSpelled(RecordName{NumberIn(name)}, name);
}

std::string RecordName::Path() const { return Cat(kJournalFolder, "/", Padded(number), ".record"); }

std::optional<ManifestName> ManifestName::Parse(std::string_view name) {
  return IfSpelled(ManifestName{NumberIn(name), NumberIn(AfterFirst('-', name))}, name);
}

std::string ManifestName::Path() const {
  return Cat(kManifestFolder, "/", Padded(number), "-", Padded(keep_from), ".manifest");
}

std::optional<OwnerName> OwnerName::Parse(std::string_view name) {
  return IfSpelled(OwnerName{NumberIn(name), NumberIn(AfterFirst('-', name), 16)}, name);
}

std::string OwnerName::Path() const {
  return Cat(kOwnerFolder, "/", Padded(generation), "-", absl::Hex(token, absl::kZeroPad16));
}

std::string EncodeObject(const ObjectHeader& header, std::string_view payload) {
  std::string bytes(kObjectMagic);
  bytes.reserve(kObjectHeaderBytes + payload.size() + sizeof(uint64_t));
  AppendFixed(bytes, kFormatVersion);
  AppendFixed(bytes, static_cast<uint32_t>(header.kind));
  AppendFixed(bytes, header.store_id);
  AppendFixed(bytes, header.number);
  AppendFixed(bytes, header.token);
  bytes.append(payload);
  AppendFixed(bytes, Hash(bytes));
  return bytes;
}

absl::StatusOr<RecordObject> DecodeRecordObject(std::string bytes, std::string_view file) {
  if (bytes.size() < kObjectHeaderBytes + sizeof(uint64_t)) return DataLoss(file, " is cut short");
  if (!bytes.starts_with(kObjectMagic)) {
    return DataLoss(file, " is not a record: wrong magic number");
  }
  const size_t covered = bytes.size() - sizeof(uint64_t);
  if (Hash({bytes.data(), covered}) != LoadFixed<uint64_t>(&bytes[covered])) {
    return DataLoss(file, " is damaged: wrong checksum");
  }
  const auto format = LoadFixed<uint32_t>(&bytes[8]);
  TM_RETURN_IF_ERROR(CheckStoredFormat(format, file));
  const ObjectHeader header = {.kind = ObjectKind{LoadFixed<uint32_t>(&bytes[12])},
                               .store_id = LoadFixed<uint64_t>(&bytes[16]),
                               .number = LoadFixed<uint64_t>(&bytes[24]),
                               .token = LoadFixed<uint64_t>(&bytes[32])};
  if (header.kind != ObjectKind::kRecord && header.kind != ObjectKind::kInstall &&
      header.kind != ObjectKind::kExport) {
    return DataLoss(file, " is not a record");
  }
  bytes.resize(covered);
  bytes.erase(0, kObjectHeaderBytes);
  return RecordObject{header, std::move(bytes), format};
}

}  // namespace tidemark::internal
