#include "admin/transfer/transfer.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/status.h"
#include "sst/checked_read.h"

namespace tidemark::internal {
namespace {

constexpr size_t kMaxCopiesAtOnce = 16;

// A link or a server's copy would pass on a file that is cut short, or is another one.
absl::Status CheckEnd(SstReader& reader) {
  const FileInfo& file = reader.info();
  std::array<char, Footer::kBytes> bytes{};
  const uint64_t offset = file.bytes - std::min<uint64_t>(file.bytes, bytes.size());
  TM_RETURN_IF_ERROR(reader.file()->FetchFromStorage(offset, bytes, Blocking::kAllowed));
  TM_ASSIGN_OR_RETURN(const Footer footer, Footer::Parse({bytes.data(), bytes.size()}, file.bytes));
  if (footer.Checksum() == file.checksum) return absl::OkStatus();
  return DataLoss("it is not the file that the manifest describes");
}

// Into `out`, if there is one.
absl::Status ReadAllOf(SstReader& reader, WritableFile* out) {
  const size_t piece_bytes = reader.io().storage->habits().copy_bytes;
  const MemoryCharge charge(reader.io().budget, MemoryUse::kCompaction,
                            std::min(piece_bytes, reader.info().bytes));
  return ReadChecked(reader, piece_bytes, [&](std::string_view bytes) {
    return out != nullptr ? out->Append(bytes) : absl::OkStatus();
  });
}

}  // namespace

absl::Status CheckFile(const std::shared_ptr<IoContext>& io, std::shared_ptr<const FileInfo> file) {
  const CacheFileId cache_id = io->cache.NewFileId();
  SstReader reader(io, std::move(file), cache_id);
  absl::Status status = ReadAllOf(reader, nullptr);
  io->cache.EraseFiles({cache_id});
  return status;
}

absl::Status FileTransfer::Replace(const Version& old, std::span<const TableExtract> tables) {
  CheckAll();
  std::set<Identity> needed;
  for (const TableExtract& table : tables) {
    for (const LocatedEntry& located : table.files)
      needed.emplace(located.entry.file->checksum, located.entry.file->bytes);
  }
  TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> listed, destination_.store->List(kSstFolder));
  std::vector<std::shared_ptr<const FileInfo>> candidates;
  for (const auto& table : old.tables) {
    for (const FileEntryPtr& entry : *table->files) {
      const FileInfo& file = *entry->file;
      if (!taken_.insert(file.id).second || !needed.contains({file.checksum, file.bytes})) continue;
      const auto found =
          std::ranges::equal_range(listed, file.id.ToString() + ".sst", {}, &StoredFile::name);
      if (!found.empty() && found.front().size == file.bytes) candidates.push_back(entry->file);
    }
  }

  TM_RETURN_IF_ERROR(ForEachFile(candidates.size(), [&](size_t i, CacheFileId cache_id) {
    SstReader reader(destination_.io, candidates[i], cache_id);
    absl::Status status = ReadAllOf(reader, nullptr);
    if (!absl::IsDataLoss(status)) return status;
    candidates[i] = nullptr;
    return absl::OkStatus();
  }));
  for (const auto& file : candidates) {
    if (file) files_.emplace(Identity(file->checksum, file->bytes), file);
  }
  return absl::OkStatus();
}

std::shared_ptr<const FileInfo> FileTransfer::Plan(const LocatedEntry& located) {
  const std::shared_ptr<const FileInfo>& original = located.entry.file;
  if (!located.source.io) return original;
  std::shared_ptr<const FileInfo>& planned = files_[{original->checksum, original->bytes}];
  if (planned) return planned;
  planned = original;
  if (!destination_.store->habits().has_lock || !located.source.store ||
      !taken_.insert(original->id).second) {
    auto renamed = std::make_shared<FileInfo>(*original);
    renamed->id = NewFileId();
    planned = std::move(renamed);
  }
  moves_.push_back({located.source, original, planned});
  return planned;
}

std::vector<uint64_t> FileTransfer::SessionsToSend() const {
  std::set<uint64_t> sessions;
  for (const Move& move : moves_) sessions.insert(move.planned->id.session);
  return {sessions.begin(), sessions.end()};
}

absl::Status FileTransfer::Run() {
  TM_RETURN_IF_ERROR(ForEachFile(
      moves_.size(), [&](size_t i, CacheFileId cache_id) { return Send(moves_[i], cache_id); }));
  return destination_.store->SyncFolder(kSstFolder);
}

absl::Status FileTransfer::ForEachFile(size_t count,
                                       absl::FunctionRef<absl::Status(size_t, CacheFileId)> work) {
  IoContext& io = *destination_.io;
  std::vector<CacheFileId> cache_ids(count);
  std::ranges::generate(cache_ids, [&] { return io.cache.NewFileId(); });
  const size_t width = std::clamp<size_t>(io.budget.shares().copies, 1, kMaxCopiesAtOnce);
  std::vector<absl::Status> results(std::min(width, count));
  std::atomic<size_t> next = 0;
  io.executor->ForEach(Lane::kRead, results.size(), [&](size_t worker) {
    for (size_t i = next++; i < count; i = next++) {
      results[worker] = Catching([&] {
        return is_cancelled_ && is_cancelled_() ? Aborted("it was cancelled")
                                                : work(i, cache_ids[i]);
      });
      if (!results[worker].ok()) next = count;
    }
  });
  io.cache.EraseFiles(std::move(cache_ids));
  for (const absl::Status& result : results) TM_RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

absl::Status FileTransfer::Send(const Move& move, CacheFileId cache_id) {
  SstReader reader(move.source.io, move.file, cache_id);
  const std::string name = move.planned->id.Path();
  if (move.source.store) {
    TM_RETURN_IF_ERROR(reader.Explain(CheckEnd(reader)));
    TM_ASSIGN_OR_RETURN(const bool adopted,
                        destination_.store->Adopt(*move.source.store,
                                                  {move.file->id.Path(), move.file->bytes}, name));
    if (adopted && !checks_all_) return absl::OkStatus();
    if (adopted) {
      SstReader copy(destination_.io, move.planned, cache_id);
      return WithContext(ReadAllOf(copy, nullptr),
                         Cat("copying ", move.source.store->Describe(move.file->id.Path())));
    }
  }
  TM_ASSIGN_OR_RETURN(const std::unique_ptr<WritableFile> out, destination_.store->Create(name));
  TM_RETURN_IF_ERROR(ReadAllOf(reader, out.get()));
  return out->Finish();
}

}  // namespace tidemark::internal
