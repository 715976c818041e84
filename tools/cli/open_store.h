// What the commands share in opening a store and finding their table.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "tools/cli/commands.h"
#include "tools/common/errors.h"
#include "tools/common/format.h"

namespace tidemark::tools {

// Opens the store, and calls `read` with it. A read-only store cannot keep a running job from
// collecting a file, so if `read` gives OUT_OF_RANGE, all of that is done again.
inline absl::Status ReadPast(
    const std::string& location, const ViewFlags& view, Options options,
    const std::function<absl::Status(const Store&, const Snapshot&)>& read) {
  constexpr int kAttempts = 10;
  options.read_only = true;
  for (int attempt = 1;; ++attempt) {
    TM_ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, Store::Open(location, options));
    std::optional<Epoch> epoch = view.at;
    if (view.as_of) {
      TM_ASSIGN_OR_RETURN(epoch, store->EpochAt(EndOfMillisecond(*view.as_of)));
    }
    TM_ASSIGN_OR_RETURN(const Snapshot snapshot, store->NewSnapshot(epoch));
    absl::Status status = read(*store, snapshot);
    if (!absl::IsOutOfRange(status) || attempt == kAttempts) return status;
  }
}

inline std::optional<TableOptions> FindTable(const Store& store, std::string_view name) {
  for (const TableInfo& table : store.ListTables()) {
    if (table.name == name) return table.options;
  }
  return std::nullopt;
}

}  // namespace tidemark::tools
