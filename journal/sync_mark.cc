#include "journal/sync_mark.h"

#include <array>

#include "base/coding.h"
#include "base/hash.h"
#include "base/status.h"
#include "journal/local_layout.h"

namespace tidemark::internal {
namespace {

constexpr std::string_view kMarkMagic = "TIDESYNC";
using MarkBytes = std::array<char, 32>;

MarkBytes EncodeMark(const SyncMark& mark) {
  MarkBytes bytes{};
  kMarkMagic.copy(bytes.data(), kMarkMagic.size());
  StoreFixed(&bytes[8], mark.store_id);
  StoreFixed(&bytes[16], mark.number);
  StoreFixed(&bytes[24], Hash({bytes.data(), 24}));
  return bytes;
}

}  // namespace

absl::StatusOr<std::optional<SyncMark>> ReadSyncMark(const LocalFolder& folder) {
  const auto file = folder.Open(kSyncMarkFile, OpenMode::kRead);
  // Whatever is wrong with the folder itself, the manifest will tell.
  if (absl::IsNotFound(file.status()) || absl::IsFailedPrecondition(file.status()))
    return std::nullopt;
  TM_RETURN_IF_ERROR(file.status());
  MarkBytes bytes{};
  TM_RETURN_IF_ERROR(
      FileError(ReadFully(**file, 0, bytes).error, "read", folder.Path(kSyncMarkFile)));
  const SyncMark mark{LoadFixed<uint64_t>(&bytes[8]), LoadFixed<uint64_t>(&bytes[16])};
  return EncodeMark(mark) == bytes ? std::optional(mark) : std::nullopt;
}

absl::Status SyncMarkWriter::Prepare() {
  is_prepared_ = false;
  // Under another name, it would be the mark of a copy of the store.
  if (folder_.Stat(kSyncMarkFile).value_or(FileStatus()).links != 1) {
    file_.reset();
    TM_RETURN_IF_ERROR(folder_.Remove(kSyncMarkFile));
    TM_ASSIGN_OR_RETURN(file_, folder_.Open(kSyncMarkFile, OpenMode::kCreate));
  } else if (file_ == nullptr) {
    TM_ASSIGN_OR_RETURN(file_, folder_.Open(kSyncMarkFile, OpenMode::kWrite));
  }
  is_prepared_ = true;
  return absl::OkStatus();
}

absl::Status SyncMarkWriter::Write(const SyncMark& mark) {
  if (!is_prepared_) TM_RETURN_IF_ERROR(Prepare());
  is_prepared_ = false;
  const MarkBytes bytes = EncodeMark(mark);
  const Errno error = WriteFully(*file_, 0, {bytes.data(), bytes.size()}).error;
  return error == kNoError ? absl::OkStatus()
                           : FileError(error, "write", folder_.Path(kSyncMarkFile));
}

}  // namespace tidemark::internal
