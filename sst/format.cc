#include "sst/format.h"

#include <memory>

#include "base/hash.h"
#include "base/status.h"

namespace tidemark::internal {
namespace {

constexpr std::string_view kMagic = "TDMK-SST";
constexpr size_t kFooterFieldBytes = 44;

uint64_t FrameSeed(FileId file, uint64_t offset) {
  return Mix(Mix(file.session + file.number) + offset);
}

void AppendFields(const Footer& footer, ByteBuffer& out) {
  for (const uint64_t field : {footer.id.session, footer.id.number, footer.partitions_offset,
                               footer.top_offset, footer.content_hash}) {
    out.AppendFixed(field);
  }
  out.AppendFixed(footer.prefix.code());
}

}  // namespace

uint64_t AppendFrame(std::string_view decoded, Codec codec, FileId file, uint64_t offset,
                     ByteBuffer& out) {
  const size_t begin = out.size();
  // With its worst case of room, LZ4 checks no bounds.
  const size_t room = decoded.size() + decoded.size() / 128 + 512;
  const size_t size =
      codec == Codec::kNone ? 0 : Compress(codec, decoded, {out.Reserve(room), room});
  if (size == 0 || size > decoded.size() - decoded.size() / 16) {
    codec = Codec::kNone;
    out.Append(decoded);
  } else {
    out.Advance(size);
  }
  out.AppendFixed(static_cast<uint32_t>(decoded.size()));
  out.AppendFixed(static_cast<uint8_t>(codec));
  const uint64_t checksum = Hash(out.view().substr(begin), FrameSeed(file, offset));
  out.AppendFixed(checksum);
  return checksum;
}

Codec CodecOf(std::string_view frame) {
  return static_cast<Codec>(frame[frame.size() - sizeof(uint64_t) - 1]);
}

size_t DecodedSizeOf(std::string_view frame) {
  return LoadFixed<uint32_t>(frame.end() - kFrameTrailerBytes);
}

absl::Status CheckFrame(std::string_view frame, FileId file, uint64_t offset) {
  if (frame.size() < kFrameTrailerBytes)
    return DataLoss("the block at byte ", offset, " is too short");
  const std::string_view covered = frame.substr(0, frame.size() - sizeof(uint64_t));
  if (Hash(covered, FrameSeed(file, offset)) != LoadFixed<uint64_t>(covered.end())) {
    return DataLoss("the block at byte ", offset, " does not match its checksum");
  }
  return absl::OkStatus();
}

absl::StatusOr<BlockRef> DecodeFrame(std::string_view frame, FileId file, uint64_t offset,
                                     MemoryBudget& budget) {
  TM_RETURN_IF_ERROR(CheckFrame(frame, file, offset));

  const std::string_view payload = frame.substr(0, frame.size() - kFrameTrailerBytes);
  const size_t size = DecodedSizeOf(frame);
  const Codec codec = CodecOf(frame);
  const bool plausible =
      codec == Codec::kNone
          ? size == payload.size()
          : codec <= Codec::kZstd && size <= kMaxDecodedBytes && payload.size() < size;
  if (plausible) {
    BlockRef block(budget, size);
    if (Decompress(codec, payload, block.mutable_bytes())) return block;
  }
  return DataLoss("the block at byte ", offset, " does not decompress");
}

uint64_t Footer::Checksum() const {
  ByteBuffer fields;
  AppendFields(*this, fields);
  return Hash(fields.view(), format);
}

void Footer::AppendTo(ByteBuffer& out) const {
  AppendFields(*this, out);
  out.AppendFixed(Checksum());
  out.AppendFixed(format);
  out.Append(kMagic);
}

absl::StatusOr<Footer> Footer::Parse(std::string_view bytes, uint64_t file_size) {
  if (bytes.size() != kBytes || !bytes.ends_with(kMagic))
    return DataLoss("it does not end as an SST does");
  const auto word = [&](size_t i) { return LoadFixed<uint64_t>(&bytes[8 * i]); };
  const auto format = LoadFixed<uint32_t>(&bytes[kFooterFieldBytes + 8]);
  // The format seeds the checksum, so damage to it is not taken for a newer release.
  if (Hash(bytes.substr(0, kFooterFieldBytes), format) !=
      LoadFixed<uint64_t>(&bytes[kFooterFieldBytes])) {
    return DataLoss("its footer does not match its checksum");
  }
  if (format > kFormatVersion) {
    return FailedPrecondition("it has format ", format, ", and this release reads up to format ",
                              kFormatVersion);
  }
  const Footer footer{{word(0), word(1)},
                      word(2),
                      word(3),
                      word(4),
                      PrefixRule(LoadFixed<uint32_t>(&bytes[40])),
                      format};
  if (footer.partitions_offset > footer.top_offset || footer.top_offset > file_size - kBytes) {
    return DataLoss("its footer points outside the file");
  }
  return footer;
}

}  // namespace tidemark::internal
