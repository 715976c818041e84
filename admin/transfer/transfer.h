// Getting SSTs from other stores into one: each once, and by the cheapest way there is.
//
// Bytes that pass through this process are always checked. Where a store is being replaced, so are
// all others that the new one will stand on: those that are linked or copied within a server, and
// those that are there already.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "admin/transfer/extract.h"

namespace tidemark::internal {

// Reads all of the file.
absl::Status CheckFile(const std::shared_ptr<IoContext>& io, std::shared_ptr<const FileInfo> file);

// For one thread.
class FileTransfer {
 public:
  // `session` is random.
  FileTransfer(FileSource destination, uint64_t session)
      : destination_(std::move(destination)), next_id_{session, 0} {}

  // Of the store that is to be replaced. The names of its files are taken; those that `tables`
  // need, and that are found whole, serve again.
  absl::Status Replace(const Version& old, std::span<const TableExtract> tables);
  void CheckAll() { checks_all_ = true; }  // As where a store is replaced.
  void StopWhen(std::function<bool()> is_cancelled) { is_cancelled_ = std::move(is_cancelled); }
  FileId NewFileId() { return {next_id_.session, ++next_id_.number}; }
  // What the destination calls the entry's file. If that is not there, Run will send it.
  std::shared_ptr<const FileInfo> Plan(const LocatedEntry& located);
  std::vector<uint64_t> SessionsToSend() const;
  // Links, copies within the server, or else reads and writes. Then all is durable.
  absl::Status Run();

 private:
  // A file's checksum covers the id that it was written under, so equal ones mean the same file.
  using Identity = std::pair<uint64_t, uint64_t>;
  struct Move {
    FileSource source;
    std::shared_ptr<const FileInfo> file;
    std::shared_ptr<const FileInfo> planned;
  };

  // Side by side, until one fails. Each call gets a name under which it may cache a file's index.
  absl::Status ForEachFile(size_t count, absl::FunctionRef<absl::Status(size_t, CacheFileId)> work);
  absl::Status Send(const Move& move, CacheFileId cache_id);

  const FileSource destination_;
  FileId next_id_;
  bool checks_all_ = false;
  std::function<bool()> is_cancelled_;
  std::map<Identity, std::shared_ptr<const FileInfo>> files_;
  std::set<FileId> taken_;
  std::vector<Move> moves_;
};

}  // namespace tidemark::internal
