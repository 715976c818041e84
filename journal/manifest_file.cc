#include "journal/manifest_file.h"

#include "base/coding.h"
#include "base/hash.h"
#include "base/status.h"

namespace tidemark::internal {
namespace {

constexpr std::string_view kManifestMagic = "TIDEMANI";
constexpr size_t kManifestChecksumBytes = sizeof(uint64_t);
constexpr size_t kLastingBytes = kManifestMagic.size() + sizeof(uint32_t) + kManifestChecksumBytes;

}  // namespace

std::string EncodeManifestFile(const ManifestHeader& header, std::string_view payload) {
  std::string bytes(kManifestMagic);
  bytes.reserve(kManifestFrameBytes + payload.size());
  AppendFixed(bytes, kFormatVersion);
  AppendFixed(bytes, header.boot_id);
  AppendFixed(bytes, header.store_id);
  AppendFixed(bytes, header.number);
  AppendFixed(bytes, header.keep_from);
  AppendFixed(bytes, header.first_volume);
  bytes.append(payload);
  AppendFixed(bytes, Hash(bytes));
  return bytes;
}

absl::StatusOr<ManifestFile> DecodeManifestFile(std::string_view bytes, std::string_view file) {
  if (bytes.size() < kLastingBytes) return DataLoss(file, " is cut short");
  if (!bytes.starts_with(kManifestMagic))
    return DataLoss(file, " is not a manifest: wrong magic number");
  const std::string_view covered = bytes.substr(0, bytes.size() - kManifestChecksumBytes);
  if (Hash(covered) != LoadFixed<uint64_t>(&bytes[covered.size()])) {
    return DataLoss(file, " is damaged: wrong checksum");
  }
  TM_RETURN_IF_ERROR(CheckStoredFormat(LoadFixed<uint32_t>(&bytes[8]), file));
  if (bytes.size() < kManifestFrameBytes) return DataLoss(file, " is cut short");

  const ManifestHeader header{.store_id = LoadFixed<uint64_t>(&bytes[16]),
                              .number = LoadFixed<uint64_t>(&bytes[24]),
                              .keep_from = LoadFixed<uint64_t>(&bytes[32]),
                              .first_volume = LoadFixed<uint64_t>(&bytes[40]),
                              .boot_id = LoadFixed<uint32_t>(&bytes[12])};
  if (header.keep_from > header.number + 1) {
    return DataLoss(file, " is damaged: it ends at record ", header.number,
                    " but keeps the journal from ", header.keep_from);
  }
  return ManifestFile{header,
                      std::string(covered.substr(kManifestFrameBytes - kManifestChecksumBytes)),
                      LoadFixed<uint32_t>(&bytes[8])};
}

absl::Status CheckStoredFormat(uint32_t format, std::string_view file) {
  if (format == 0) return DataLoss(file, " is damaged: there is no format 0");
  if (format <= kFormatVersion) return absl::OkStatus();
  return FailedPrecondition(file, " has format ", format, ", and this release reads up to format ",
                            kFormatVersion, "; open it with a newer Tidemark");
}

}  // namespace tidemark::internal
