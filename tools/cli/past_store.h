// A store opened read-only at one epoch, as the commands that only read want it.
#pragma once

#include <memory>
#include <string>

#include "tools/cli/commands.h"
#include "tools/common/errors.h"
#include "tools/common/format.h"

namespace tidemark::tools {

struct PastStore {
  static absl::StatusOr<PastStore> Open(const std::string& location, const ViewFlags& view,
                                        Options options) {
    options.read_only = true;
    TM_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, Store::Open(location, options));
    std::optional<Epoch> epoch = view.at;
    if (view.as_of) {
      TM_ASSIGN_OR_RETURN(epoch, store->EpochAt(EndOfMillisecond(*view.as_of)));
    }
    TM_ASSIGN_OR_RETURN(Snapshot snapshot, store->NewSnapshot(epoch));
    return PastStore{std::move(store), std::move(snapshot)};
  }

  std::unique_ptr<Store> store;
  Snapshot snapshot;
};

inline std::optional<TableOptions> FindTable(const Store& store, std::string_view name) {
  for (const TableInfo& table : store.ListTables()) {
    if (table.name == name) return table.options;
  }
  return std::nullopt;
}

}  // namespace tidemark::tools
