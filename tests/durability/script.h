// What a simulation does, as data. A step that does not apply is passed over, and epochs are
// numbered as the script runs, so any part of a script is a script too.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "storage/file_system.h"
#include "tests/durability/ledger.h"
#include "tests/support/simulated_file_system.h"
#include "tidemark/store.h"

namespace tidemark::test {

enum class FaultKind : uint8_t {
  kIoError,        // EIO, from any call.
  kNoSpace,        // ENOSPC, from any call that may need room.
  kFileTooBig,     // EFBIG.
  kNoDescriptors,  // EMFILE.
  kShortWrite,     // A part is written, and then the disk is full.
  kFailedSync,     // EIO, from syncs alone.
};

inline constexpr FaultKind kFaultKinds[] = {FaultKind::kIoError,    FaultKind::kNoSpace,
                                            FaultKind::kFileTooBig, FaultKind::kNoDescriptors,
                                            FaultKind::kShortWrite, FaultKind::kFailedSync};

std::string_view NameOf(FaultKind kind);
internal::Errno ErrorOf(FaultKind kind);
bool CanStrike(FaultKind kind, Call call);

namespace step {

// Commands of the shell.
struct Create {
  std::string table;
  TableOptions options;
};
struct Alter {
  std::string table;
  TableOptions options;  // Its vnode count and watermark kind do not count.
};
struct Drop {
  std::string table;
};
// A place in the stream, which becomes a key or a time as suits the table.
using Position = int;
struct Put {
  std::string table;
  Vnode vnode;
  Position position;
  std::string value;
  bool appends = false;  // To the key's prefix, if the table has one.
};
struct Delete {
  std::string table;
  Vnode vnode;
  Position position;
  bool whole_prefix = false;  // If the table has one.
};
struct MoveWatermark {
  std::string table;
  VnodeSet vnodes;
  Position position;
};
struct Seal {};
struct Commit {
  bool seal = true;  // Otherwise the oldest sealed epoch is committed, if there is one.
  bool sync = true;
  bool wait = true;
};
struct Rollback {
  uint64_t commits_back;
};
struct Retain {
  uint64_t commits;
};
struct Flush {};
struct Compact {
  std::string table;
};
struct Settle {};
struct Reopen {};
struct TakeSnapshot {};
struct Scan {};  // Every table, through its writer and in the snapshot.

// The world around the store.
struct RunTasks {
  uint64_t steps;
  std::chrono::milliseconds sleep;
};
struct ReadFromOutside {};
struct Fail {
  FaultKind kind;
  uint64_t nth;     // Of the calls that it can strike, from now.
  bool persistent;  // Until a few of the store's own calls have failed.
};
struct FillDisk {
  uint64_t free_bytes;
};
struct Heal {};
struct Crash {
  Loss loss;
  uint64_t nth;  // Of the calls that change the disk, from now.
};

}  // namespace step

using Step = std::variant<step::Create, step::Alter, step::Drop, step::Put, step::Delete,
                          step::MoveWatermark, step::Seal, step::Commit, step::Rollback,
                          step::Retain, step::Flush, step::Compact, step::Settle, step::Reopen,
                          step::TakeSnapshot, step::Scan, step::RunTasks, step::ReadFromOutside,
                          step::Fail, step::FillDisk, step::Heal, step::Crash>;
using Script = std::vector<Step>;

inline constexpr uint32_t kScriptVnodes = 4;

enum class Weather : uint8_t { kCalm, kFaultsAndCrashes };

// Small and large commits, spills, watermarks, merges and rollbacks, on tables of every kind.
Script RandomScript(uint64_t seed, int commits, Weather weather);

// A part of `script` that still fails, and from which no single step can be taken.
Script Shrink(Script script, const std::function<bool(const Script&)>& fails);

}  // namespace tidemark::test
