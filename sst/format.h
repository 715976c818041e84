// How an SST lies in its file.
//
//   data block … | profile | partition … | top index | footer
//
// Each part but the footer is a frame:
//
//   payload | u32 decoded size | u8 codec | u64 XXH3 of the bytes before it
//
// The checksum is seeded with the file's id and the frame's offset, so bytes that are whole but in
// the wrong place do not pass. Only data blocks are compressed. The profile, which format 1
// lacks, repeats what the version knows of the file's rows; no read needs it.
//
// That id is the footer's: the one that the file was written under. An export may give it another.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/byte_buffer.h"
#include "base/prefix_rule.h"
#include "cache/block.h"
#include "cache/cached_file.h"
#include "sst/compression.h"
#include "version/file_entry.h"

namespace tidemark::internal {

inline constexpr size_t kFrameTrailerBytes = 13;
// No compressed frame decodes to more: the largest row, and a full block before it.
inline constexpr size_t kMaxDecodedBytes = kMaxValueBytes + 4 * kMiB;

// Appends `decoded` as the frame at `offset`, and returns its checksum. Where compression would
// save little, it is left out.
uint64_t AppendFrame(std::string_view decoded, Codec codec, FileId file, uint64_t offset,
                     ByteBuffer& out);
// DATA_LOSS from these two does not name the file. The first looks at the checksum alone.
absl::Status CheckFrame(std::string_view frame, FileId file, uint64_t offset);
absl::StatusOr<BlockRef> DecodeFrame(std::string_view frame, FileId file, uint64_t offset,
                                     MemoryBudget& budget);
// What the trailer says, of a frame that is long enough for one.
Codec CodecOf(std::string_view frame);
size_t DecodedSizeOf(std::string_view frame);

// The fields in this order, with u64 for each but the u32 `prefix`; then u64 XXH3 of them, u32 the
// format version, and the 8 bytes "TDMK-SST".
struct Footer {
  static constexpr size_t kBytes = 64;

  FileId id;  // The one it was written under. A copy may be named by another.
  uint64_t partitions_offset = 0;
  uint64_t top_offset = 0;
  uint64_t content_hash = 0;         // Made of the checksums of all frames.
  PrefixRule prefix = {};            // That its filters cover.
  uint32_t format = kFormatVersion;  // That it was written in. It seeds the checksum.

  uint64_t Checksum() const;
  void AppendTo(ByteBuffer& out) const;
  // From the last kBytes of a file. DATA_LOSS, or FAILED_PRECONDITION for a newer format.
  static absl::StatusOr<Footer> Parse(std::string_view bytes, uint64_t file_size);
};

}  // namespace tidemark::internal
