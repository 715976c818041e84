#include "journal/volume_format.h"

#include "base/coding.h"
#include "base/hash.h"
#include "base/status.h"
#include "journal/manifest_file.h"

namespace tidemark::internal {
namespace {

constexpr std::string_view kVolumeMagic = "TIDEJRNL";
constexpr size_t kRecordAlignment = 8;

struct RecordHead {
  uint64_t checksum;
  RecordNumber number;
  RecordNumber synced;
  uint64_t payload_checksum;
  uint32_t length;
  RecordKind kind;
};

uint64_t HeadChecksum(const char* head, VolumeId id, uint64_t offset) {
  return Hash({head + 8, kRecordHeadBytes - 8}, Mix(Mix(id.store_id ^ id.sequence) ^ offset));
}

std::optional<RecordHead> HeadOf(const char* head, VolumeId id, uint64_t offset) {
  const auto kind = static_cast<RecordKind>(LoadFixed<uint32_t>(head + 36));
  if (kind != RecordKind::kPayload && kind != RecordKind::kLink) return std::nullopt;
  const auto checksum = LoadFixed<uint64_t>(head);
  if (checksum != HeadChecksum(head, id, offset)) return std::nullopt;
  return RecordHead{.checksum = checksum,
                    .number = LoadFixed<uint64_t>(head + 8),
                    .synced = LoadFixed<uint64_t>(head + 16),
                    .payload_checksum = LoadFixed<uint64_t>(head + 24),
                    .length = LoadFixed<uint32_t>(head + 32),
                    .kind = kind};
}

std::optional<RecordHead> HeadAt(std::string_view bytes, VolumeId id, uint64_t offset) {
  return HeadOf(&bytes[offset], id, offset);
}

// The record of a head that passes, and whose length lies within `bytes`, which begin with it.
std::optional<VolumeRecord> RecordOf(std::string_view bytes, const RecordHead& head,
                                     uint64_t offset) {
  const VolumeRecord record{head.kind, head.number, head.synced, offset,
                            bytes.substr(kRecordHeadBytes, head.length)};
  const uint64_t seal = RecordBytes(head.length) - kRecordSealBytes;
  const bool is_whole = LoadFixed<uint64_t>(&bytes[seal]) == head.checksum &&
                        Hash(record.payload) == head.payload_checksum;
  return is_whole ? std::optional(record) : std::nullopt;
}

// Looks through what follows the last valid record.
absl::Status ScanTail(std::string_view bytes, VolumeId id, std::string_view file,
                      VolumeScan& scan) {
  const RecordNumber missing = scan.first_number + scan.records.size();
  if (bytes.substr(scan.end, kRecordHeadBytes).find_first_not_of('\0') != std::string_view::npos) {
    scan.torn.push_back(scan.end);
  }
  for (uint64_t offset = scan.end + kRecordAlignment; offset + kRecordHeadBytes <= bytes.size();
       offset += kRecordAlignment) {
    const std::optional<RecordHead> head = HeadAt(bytes, id, offset);
    if (!head) continue;
    if (head->synced >= missing) {
      return DataLoss(file, " is damaged: record ", missing, " at byte ", scan.end,
                      " was synced, but has a wrong checksum");
    }
    scan.torn.push_back(offset);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<RecordNumber> DecodeVolumeHeader(std::string_view bytes, VolumeId id,
                                                std::string_view file) {
  if (bytes.size() < kVolumeHeaderBytes) return DataLoss(file, " is cut short");
  if (!bytes.starts_with(kVolumeMagic)) {
    return DataLoss(file, " is not a journal volume: wrong magic number");
  }
  if (Hash(bytes.substr(0, 40)) != LoadFixed<uint64_t>(&bytes[40])) {
    return DataLoss(file, " is damaged: wrong checksum in its header");
  }
  TM_RETURN_IF_ERROR(CheckStoredFormat(LoadFixed<uint32_t>(&bytes[8]), file));
  if (LoadFixed<uint64_t>(&bytes[16]) != id.store_id) {
    return DataLoss(file, " and the manifest belong to different stores");
  }
  if (const auto sequence = LoadFixed<uint64_t>(&bytes[24]); sequence != id.sequence) {
    return DataLoss(file, " holds volume ", sequence, " in place of ", id.sequence);
  }
  return LoadFixed<uint64_t>(&bytes[32]);
}

std::string EncodeVolumeHeader(VolumeId id, RecordNumber first_number) {
  std::string bytes(kVolumeMagic);
  AppendFixed(bytes, kFormatVersion);
  AppendFixed(bytes, uint32_t{0});
  AppendFixed(bytes, id.store_id);
  AppendFixed(bytes, id.sequence);
  AppendFixed(bytes, first_number);
  AppendFixed(bytes, Hash(bytes));
  bytes.append(kRecordHeadBytes, '\0');
  return bytes;
}

void EncodeVolumeRecord(VolumeId id, const VolumeRecord& record, std::string& out) {
  const uint64_t size = RecordBytes(record.payload.size());
  out.reserve(size + kRecordHeadBytes);
  out.assign(sizeof(uint64_t), '\0');
  AppendFixed(out, record.number);
  AppendFixed(out, record.synced);
  AppendFixed(out, Hash(record.payload));
  AppendFixed(out, static_cast<uint32_t>(record.payload.size()));
  AppendFixed(out, static_cast<uint32_t>(record.kind));
  out.append(record.payload);
  out.resize(size + kRecordHeadBytes);
  const uint64_t checksum = HeadChecksum(out.data(), id, record.offset);
  StoreFixed(out.data(), checksum);
  StoreFixed(&out[size - kRecordSealBytes], checksum);
}

absl::StatusOr<VolumeScan> ScanVolume(std::string_view bytes, VolumeId id, std::string_view file) {
  VolumeScan scan;
  TM_ASSIGN_OR_RETURN(scan.first_number, DecodeVolumeHeader(bytes, id, file));
  scan.end = kVolumeHeaderBytes;
  while (true) {
    const RecordNumber number = scan.first_number + scan.records.size();
    const uint64_t left = bytes.size() - scan.end;
    if (left < kRecordHeadBytes) return DataLoss(file, " is cut short at record ", number);
    const std::optional<RecordHead> head = HeadAt(bytes, id, scan.end);
    if (!head) break;
    const uint64_t size = RecordBytes(head->length);
    if (left < size) return DataLoss(file, " is cut short in record ", number);
    if (head->number != number) {
      return DataLoss(file, " holds record ", head->number, " in place of ", number);
    }
    const std::optional<VolumeRecord> record = RecordOf(bytes.substr(scan.end), *head, scan.end);
    if (!record) break;
    if (record->kind == RecordKind::kLink) {
      scan.link = record;
      return scan;
    }
    scan.records.push_back(*record);
    scan.end += size;
  }
  TM_RETURN_IF_ERROR(ScanTail(bytes, id, file, scan));
  return scan;
}

std::optional<uint64_t> RecordBytesAt(std::string_view bytes, VolumeId id, uint64_t offset) {
  const std::optional<RecordHead> head = HeadOf(bytes.data(), id, offset);
  return head ? std::optional(RecordBytes(head->length)) : std::nullopt;
}

std::optional<VolumeRecord> DecodeVolumeRecord(std::string_view bytes, VolumeId id,
                                               uint64_t offset) {
  const std::optional<RecordHead> head = HeadOf(bytes.data(), id, offset);
  if (!head || bytes.size() < RecordBytes(head->length)) return std::nullopt;
  return RecordOf(bytes, *head, offset);
}

std::optional<uint64_t> StoreOfVolume(std::string_view bytes) {
  if (bytes.size() < kVolumeHeaderBytes) return std::nullopt;
  const VolumeId id{LoadFixed<uint64_t>(&bytes[16]), LoadFixed<uint64_t>(&bytes[24])};
  return DecodeVolumeHeader(bytes, id, "").ok() ? std::optional(id.store_id) : std::nullopt;
}

std::vector<VolumeRecord> FindRecords(std::string_view bytes, VolumeId id) {
  std::vector<VolumeRecord> records;
  for (uint64_t offset = kVolumeHeaderBytes; offset + kRecordHeadBytes <= bytes.size();
       offset += kRecordAlignment) {
    const auto record = DecodeVolumeRecord(bytes.substr(offset), id, offset);
    if (record && record->kind != RecordKind::kLink) records.push_back(*record);
  }
  return records;
}

bool HoldsAnyRecord(std::string_view bytes, VolumeId id) {
  for (uint64_t offset = kVolumeHeaderBytes; offset + kRecordHeadBytes <= bytes.size();
       offset += kRecordAlignment) {
    if (HeadAt(bytes, id, offset)) return true;
  }
  return false;
}

}  // namespace tidemark::internal
