// Every stored version of one key: where it lies, and why a read does or does not give it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "admin/inspect/inspector.h"
#include "tidemark/reader.h"

namespace tidemark::internal {

struct Question {
  std::string table;
  Vnode vnode = 0;
  std::function<absl::StatusOr<std::string>(const KeyFormat&)> key;  // Given the table's.
  // Without either, the last commit.
  std::optional<Epoch> epoch = {};
  std::optional<WallTime> time = {};
};

enum class Fate : uint8_t {
  // The newest version at or below the epoch is one of these three.
  kVisible,
  kDelete,
  kExpired,
  // All others.
  kLater,
  kOverwritten,
  kRolledBack,  // Above its entry's ceiling.
};

struct InJournal {
  VersionNumber record = 0;
};

struct InFile {
  FileId file;
  uint64_t block_offset = 0;
};

struct KeyVersion {
  Epoch epoch = 0;
  std::optional<Row> row;  // None for a delete.
  std::variant<InJournal, InFile> place;
  Fate fate = Fate::kOverwritten;
  bool is_marker = false;  // The delete is of the key's whole prefix.
};

struct Explanation {
  Epoch epoch = 0;
  TableOptions table;
  std::string key;
  std::optional<Bound> watermark;
  bool is_key_dead = false;          // Under a key watermark, whatever is stored.
  Vnode hashed_vnode = 0;            // VnodeOf the whole key: where `load` puts it.
  std::vector<KeyVersion> versions;  // Newest first.
  std::vector<absl::Status> damage;  // Files that may hold more versions.
};

absl::StatusOr<Explanation> Explain(Inspector& inspector, const Question& question);

}  // namespace tidemark::internal
