// What the commands share in opening a store .
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "tools/cli/commands.h"
#include "tools/common/errors.h"
#include "tools/common/format.h"

namespace tidemark::tools {

// A read-only store cannot keep a running job from collecting a file. So `attempt`, which opens its
// stores anew, is repeated while it gives OUT_OF_RANGE.
inline absl::Status RetryBesideJob(const std::function<absl::Status()>& attempt) {
  constexpr int kAttempts = 10;
  absl::Status status = attempt();
  for (int i = 1; i < kAttempts && absl::IsOutOfRange(status); ++i) status = attempt();
  return status;
}

// Opens the store read-only, and calls `read` with a snapshot, with such retries.
inline absl::Status ReadPast(const std::string& location, const ViewFlags& view, Options options,
                             const std::function<absl::Status(const Snapshot&)>& read) {
  options.read_only = true;
  return RetryBesideJob([&] {
    TM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, Store::Open(location, options));
    std::optional<Epoch> epoch = view.at;
    if (view.as_of) {
      TM_ASSIGN_OR_RETURN(epoch, store->EpochAt(EndOfMillisecond(*view.as_of)));
    }
    TM_ASSIGN_OR_RETURN(const Snapshot snapshot, store->NewSnapshot(epoch));
    return read(snapshot);
  });
}

}  // namespace tidemark::tools
