#include "admin/transfer.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/status.h"
#include "sst/format.h"

namespace tidemark::internal {
namespace {

constexpr size_t kLocalPieceBytes = 512 * kKiB;
constexpr size_t kRemotePieceBytes = 4 * kMiB;
// A copy may hold a piece and a part of an upload. Together, copies keep to a third of the budget.
constexpr size_t kBudgetForEachCopy = 32 * kMiB;
constexpr size_t kMaxCopiesAtOnce = 16;

// A link or a server's copy would pass on a file that is cut short, or is another one.
absl::Status CheckEnd(Storage& storage, const FileInfo& file) {
  const std::string name = file.id.Path();
  std::array<char, Footer::kBytes> bytes{};
  const uint64_t offset = file.bytes - std::min<uint64_t>(file.bytes, bytes.size());
  TM_RETURN_IF_ERROR(storage.NewReader(name)->Read(offset, bytes, Blocking::kAllowed));
  const absl::StatusOr<Footer> footer = Footer::Parse({bytes.data(), bytes.size()}, file.bytes);
  TM_RETURN_IF_ERROR(WithContext(footer.status(), storage.Describe(name)));
  if (footer->Checksum() == file.checksum) return absl::OkStatus();
  return DataLoss(storage.Describe(name), " is not the file that the manifest describes");
}

absl::Status SourceFailure(const FileSource& source, const FileInfo& file, absl::Status status) {
  if (!absl::IsNotFound(status)) return status;
  const IoContext& io = *source.store_io;
  if (io.check_collected) TM_RETURN_IF_ERROR(io.check_collected(file.id.Path()));
  return DataLoss(status.message());
}

}  // namespace

void FileTransfer::AddExisting(const std::shared_ptr<const FileInfo>& file, bool is_whole) {
  taken_.insert(file->id);
  if (is_whole) files_.emplace(Identity(file->checksum, file->bytes), file);
}

std::shared_ptr<const FileInfo> FileTransfer::Plan(const LocatedEntry& located) {
  const std::shared_ptr<const FileInfo>& original = located.entry.file;
  std::shared_ptr<const FileInfo>& planned = files_[{original->checksum, original->bytes}];
  if (planned) return planned;
  planned = original;
  // In a bucket no name may come back: an earlier owner that took it for garbage may have been
  // paused just before deleting it. In a directory, the lock rules that out.
  if (destination_.is_remote() || !located.source.store_io || !taken_.insert(original->id).second) {
    auto renamed = std::make_shared<FileInfo>(*original);
    ++next_id_.number;
    renamed->id = next_id_;
    planned = std::move(renamed);
  }
  moves_.push_back({located.source, original, planned->id});
  return planned;
}

absl::Status FileTransfer::Run(Executor& executor, MemoryBudget& budget) {
  const size_t width = std::clamp<size_t>(budget.limit() / kBudgetForEachCopy, 1, kMaxCopiesAtOnce);
  std::vector<absl::Status> results(std::min(width, moves_.size()));
  std::atomic<size_t> next = 0;
  executor.ForEach(Lane::kRead, results.size(), [&](size_t worker) {
    for (size_t i = next++; i < moves_.size(); i = next++) {
      results[worker] = Send(moves_[i], budget);
      if (!results[worker].ok()) next = moves_.size();
    }
  });
  for (const absl::Status& result : results) TM_RETURN_IF_ERROR(result);
  return destination_.SyncFolder(kSstFolder);
}

absl::Status FileTransfer::Send(const Move& move, MemoryBudget& budget) {
  Storage& source = *move.source.storage;
  const StoredPath from = {move.file->id.Path(), move.file->bytes};
  TM_RETURN_IF_ERROR(SourceFailure(move.source, *move.file, CheckEnd(source, *move.file)));
  TM_ASSIGN_OR_RETURN(const bool adopted, destination_.Adopt(source, from, move.to.Path()));
  if (adopted) return absl::OkStatus();

  const std::unique_ptr<ReadableFile> in = source.NewReader(from.name);
  TM_ASSIGN_OR_RETURN(const std::unique_ptr<WritableFile> out, destination_.Create(move.to.Path()));
  const size_t piece_bytes = source.is_remote() ? kRemotePieceBytes : kLocalPieceBytes;
  const MemoryCharge charge(budget, MemoryUse::kCompaction, std::min(piece_bytes, from.size));
  std::string piece;
  for (uint64_t offset = 0; offset < from.size; offset += piece.size()) {
    piece.resize(std::min(piece_bytes, from.size - offset));
    TM_RETURN_IF_ERROR(
        SourceFailure(move.source, *move.file, in->Read(offset, piece, Blocking::kAllowed)));
    TM_RETURN_IF_ERROR(out->Append(piece));
  }
  return out->Finish();
}

}  // namespace tidemark::internal
