// The bytes of a journal volume: a header, records, and room for more.
//
//   header   0       8        12  16         24         32             40
//            | magic | format | 0 | store id | sequence | first number | XXH3 |
//
//   record   0      8        16       24             32       36     40
//            | XXH3 | number | synced | payload XXH3 | length | kind | payload, padding | seal |
//
// Volumes are overwritten in place and used again, so their size says nothing about where the
// records end, and what follows the last one may be anything. Hence:
// - A record's first checksum is seeded with the store, the sequence and the offset. A head that
//   passes was written for this very place, and can be recognised without those before it.
// - `synced` is the last record that was durable when this one was written. If it reaches a record
//   that is invalid, that one is damaged; if none does, it may be a torn write.
// - The seal repeats the first checksum, so no write that stopped early leaves a valid record.
// - Each write ends with a head's worth of zeros, which the next overwrites. They tell a clean end
//   from a torn one, and the file is known to hold them beforehand: if it does not, it was cut.
// - The last record of a full volume is a link, so no volume can go missing unnoticed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/journal.h"

namespace tidemark::internal {

inline constexpr size_t kVolumeHeaderBytes = 48;
inline constexpr size_t kRecordHeadBytes = 40;
inline constexpr size_t kRecordSealBytes = 8;

struct VolumeId {
  uint64_t store_id = 0;
  uint64_t sequence = 0;
};

enum class RecordKind : uint32_t {
  kPayload = 0x43455254,  // "TREC"
  kLink = 0x4b4e4c54,     // "TLNK". Bears the number of the next volume's first record.
};

struct VolumeRecord {
  RecordKind kind = RecordKind::kPayload;
  RecordNumber number = 0;
  RecordNumber synced = 0;
  uint64_t offset = 0;
  std::string_view payload = {};
};

// From one record's offset to the next's.
constexpr uint64_t RecordBytes(uint64_t payload_bytes) {
  return kRecordHeadBytes + (payload_bytes + 7) / 8 * 8 + kRecordSealBytes;
}

// Both give the bytes of one write, closing zeros included.
std::string EncodeVolumeHeader(VolumeId id, RecordNumber first_number);
void EncodeVolumeRecord(VolumeId id, const VolumeRecord& record, std::string& out);

struct VolumeScan {
  RecordNumber first_number = 0;
  std::vector<VolumeRecord> records;  // They point into the scanned bytes.
  std::optional<VolumeRecord> link;
  uint64_t end = 0;  // Of the last record that is no link.
  // Where there is no link: the offsets, from `end` on, of heads that incomplete writes left.
  std::vector<uint64_t> torn;
};

// DATA_LOSS, or FAILED_PRECONDITION for a newer format. The message names `file`, which is text.
absl::StatusOr<VolumeScan> ScanVolume(std::string_view bytes, VolumeId id, std::string_view file);

// For reading on, piece by piece. The number of a volume's first record, from its header:
absl::StatusOr<RecordNumber> DecodeVolumeHeader(std::string_view bytes, VolumeId id,
                                                std::string_view file);
// `bytes` lie at `offset`, and hold a head's worth. The size of the record, if that is a head; and
// the record, if they hold all of it and it is whole.
std::optional<uint64_t> RecordBytesAt(std::string_view bytes, VolumeId id, uint64_t offset);
std::optional<VolumeRecord> DecodeVolumeRecord(std::string_view bytes, VolumeId id,
                                               uint64_t offset);

// For a volume that does not scan: the store that its header names, if that is sound; and every
// whole record that is no link, wherever it lies.
std::optional<uint64_t> StoreOfVolume(std::string_view bytes);
std::vector<VolumeRecord> FindRecords(std::string_view bytes, VolumeId id);

// Whether a record was ever written to this volume, whatever state the rest of it is in.
bool HoldsAnyRecord(std::string_view bytes, VolumeId id);

}  // namespace tidemark::internal
