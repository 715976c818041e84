// Getting SSTs from other stores into one: each once, and by the cheapest way there is.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "admin/extract.h"

namespace tidemark::internal {

// For one thread.
class FileTransfer {
 public:
  // Borrows `destination`. `session` is random.
  FileTransfer(Storage& destination, uint64_t session)
      : destination_(destination), next_id_{session, 0} {}

  // A file of the store at the destination. Its name is taken; if it is whole, it can serve again.
  void AddExisting(const std::shared_ptr<const FileInfo>& file, bool is_whole);
  // What the destination calls the entry's file. If that is not there, Run will send it.
  std::shared_ptr<const FileInfo> Plan(const LocatedEntry& located);
  // Links, copies within the server, or else reads and writes. Then all is durable.
  absl::Status Run(Executor& executor, MemoryBudget& budget);

 private:
  // A file's checksum covers the id that it was written under, so equal ones mean the same file.
  using Identity = std::pair<uint64_t, uint64_t>;

  struct Move {
    FileSource source;
    std::shared_ptr<const FileInfo> file;
    FileId to;
  };

  absl::Status Send(const Move& move, MemoryBudget& budget);

  Storage& destination_;
  FileId next_id_;
  std::map<Identity, std::shared_ptr<const FileInfo>> files_;
  std::set<FileId> taken_;
  std::vector<Move> moves_;
};

}  // namespace tidemark::internal
