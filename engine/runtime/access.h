// The door between the public handles and what stands behind them.
#pragma once

#include <memory>
#include <utility>

#include "tidemark/runtime.h"
#include "tidemark/snapshot.h"
#include "tidemark/store.h"

namespace tidemark::internal {

struct Access {
  template <typename Handle, typename... Parts>
  static Handle Make(Parts&&... parts) {
    return Handle(std::forward<Parts>(parts)...);
  }
  template <typename Handle, typename... Parts>
  static std::unique_ptr<Handle> MakeUnique(Parts&&... parts) {
    return std::unique_ptr<Handle>(new Handle(std::forward<Parts>(parts)...));
  }

  static Resources& ResourcesOf(const Runtime& runtime) { return *runtime.resources_; }
  static const PinnedState& StateOf(const Snapshot& snapshot) { return *snapshot.state_; }
};

}  // namespace tidemark::internal
