// Commits, and how long they are kept.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "tidemark/types.h"

namespace tidemark {

struct CommitOptions {
  std::string metadata = {};  // Source offsets, say.
  bool sync = true;           // If false, survives the process but perhaps not the machine.
  // Default: now. Raised to the previous commit's if below it. But if the commits that follow show
  // that one's time to have been far ahead, it is lowered to theirs.
  std::optional<WallTime> time = {};
};

struct CommitInfo {
  Epoch epoch = 0;
  WallTime time = {};
  std::string metadata = {};
  // Tells it from another commit of its epoch, after a rollback. 0 if release 0.1 made it.
  uint64_t id = 0;

  // Of all but the id.
  bool operator==(const CommitInfo& other) const {
    return epoch == other.epoch && time == other.time && metadata == other.metadata;
  }
};

// A commit is kept while either rule keeps it.
struct Retention {
  static constexpr uint64_t kAll = UINT64_MAX;  // Only AdvanceSafeEpoch lets go.
  uint64_t commits = 2;                         // At least 1.
  // If not 0, keeps what it takes to read every time from this much before the last commit: the
  // commits since, and the one that was in force then.
  std::chrono::seconds age{0};

  bool operator==(const Retention&) const = default;
};

}  // namespace tidemark
