#include "journal/volume_writer.h"

#include <algorithm>
#include <utility>

#include "base/shares.h"
#include "base/status.h"
#include "journal/folder_lock.h"
#include "journal/local_layout.h"

namespace tidemark::internal {
namespace {

// The kernel caches a write in units as large as the write, and each sync walks a whole unit.
constexpr size_t kZeroPieceBytes = 64 * kKiB;
constexpr size_t kKeptRecordBufferBytes = 256 * kKiB;

Errno WriteZeros(File& file, uint64_t from, uint64_t to) {
  const std::string zeros(std::min<uint64_t>(kZeroPieceBytes, to - from), '\0');
  while (from < to) {
    const uint64_t piece = std::min(to - from, kZeroPieceBytes - from % kZeroPieceBytes);
    const auto written = WriteFully(file, from, std::string_view(zeros).substr(0, piece));
    if (!written.ok()) return written.error;
    from += piece;
  }
  return kNoError;
}

}  // namespace

absl::StatusOr<VolumeWriter> VolumeWriter::Open(const LocalFolder& folder, OpenMode mode,
                                                VolumeId id, uint64_t size, uint64_t end) {
  VolumeWriter writer;
  writer.name_ = VolumeName(id.sequence);
  writer.path_ = folder.Path(writer.name_);
  TM_ASSIGN_OR_RETURN(writer.file_, folder.Open(writer.name_, mode));
  TM_ASSIGN_OR_RETURN(const FileStatus status, folder.Stat(writer.name_));
  writer.inode_ = status.inode;
  writer.id_ = id;
  writer.size_ = writer.grown_size_ = size;
  writer.end_ = end;
  return writer;
}

absl::StatusOr<uint64_t> VolumeWriter::CountLinks(const LocalFolder& folder) const {
  return LinksOfOwnFile(folder, name_, inode_);
}

absl::Status VolumeWriter::WriteHeader(RecordNumber first_number) {
  const std::string bytes = EncodeVolumeHeader(id_, first_number);
  return FileError(WriteFully(*file_, 0, bytes).error, "write", path_);
}

absl::Status VolumeWriter::Grow(uint64_t size, Fill fill) {
  if (size <= size_) return absl::OkStatus();
  Errno error = Errno::operation_not_supported;
  if (fill == Fill::kAllocate) error = file_->Allocate(size_, size - size_);
  if (error == Errno::operation_not_supported) error = WriteZeros(*file_, size_, size);
  if (error == kNoError) grown_size_ = size;
  return FileError(error, "extend", path_);
}

absl::Status VolumeWriter::Write(VolumeRecord record) {
  record.offset = end_;
  EncodeVolumeRecord(id_, record, buffer_);
  TM_CHECK(end_ + buffer_.size() <= size_);
  const auto [written, error] = WriteFully(*file_, end_, buffer_);
  if (buffer_.capacity() > kKeptRecordBufferBytes) std::string().swap(buffer_);

  const uint64_t size = RecordBytes(record.payload.size());
  // Without its closing zeros a record is no less whole. At worst the next open logs a torn tail.
  if (written >= size) {
    end_ += size;
    return absl::OkStatus();
  }
  absl::Status status = FileError(error, "write", path_);
  // Old bytes may happen to complete a seal that was begun.
  return written > size - kRecordSealBytes ? Unknown(status.message()) : status;
}

absl::Status VolumeWriter::Sync() {
  const Errno error = file_->Sync();
  if (error == kNoError) size_ = grown_size_;
  grown_size_ = size_;
  return FileError(error, "sync", path_);
}

}  // namespace tidemark::internal
