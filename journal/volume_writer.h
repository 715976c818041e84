// The volume that records are written to.
//
// A record goes only where the file already has durable room. That makes its sync about twice as
// fast, since the file system has nothing of its own to write; a disk that fills up fails the
// growing, not a record; and a file that ends within a record is known to have been cut.
//
// For one thread at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "journal/volume_format.h"
#include "storage/local_folder.h"

namespace tidemark::internal {

class VolumeWriter {
 public:
  // How new room is made. Zeros cost a write now, and make each small sync there cheaper.
  enum class Fill : uint8_t { kZeros, kAllocate };

  // Past the last record there is always room for a link and the zeros that close it.
  static constexpr uint64_t kLinkRoom = RecordBytes(0) + kRecordHeadBytes;

  // `size` is that of the file, and `end` is where the next record goes.
  static absl::StatusOr<VolumeWriter> Open(const LocalFolder& folder, OpenMode mode, VolumeId id,
                                           uint64_t size, uint64_t end);

  // How many names the file has. ABORTED if the folder no longer has it.
  absl::StatusOr<uint64_t> CountLinks(const LocalFolder& folder) const;

  VolumeId id() const { return id_; }
  uint64_t size() const { return size_; }
  uint64_t end() const { return end_; }

  absl::Status WriteHeader(RecordNumber first_number);
  // The room counts from the next Sync on.
  absl::Status Grow(uint64_t size, Fill fill);
  // Takes no offset from `record`. UNKNOWN if the record may be there though the write failed.
  absl::Status Write(VolumeRecord record);
  // Of the last record, which has `bytes`. Sync reports any failure.
  void StartWriteBack(uint64_t bytes) {
    file_->StartWriteBack(end_ - bytes, bytes + kRecordHeadBytes);
  }
  absl::Status Sync();

 private:
  VolumeWriter() = default;

  std::unique_ptr<File> file_;
  std::string name_;
  std::string path_;
  uint64_t inode_ = 0;
  VolumeId id_;
  uint64_t size_ = 0;
  uint64_t grown_size_ = 0;
  uint64_t end_ = 0;
  std::string buffer_;
};

}  // namespace tidemark::internal
