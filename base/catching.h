// Where exceptions end. The library throws none of its own past a codec, but any allocation can,
// and so can a user's callback. So whatever is claimed is released by a destructor, and every
// public call and every task runs inside one of these.
#pragma once

#include <exception>
#include <new>
#include <stdexcept>
#include <utility>

#include "absl/status/status.h"

namespace tidemark::internal {

// Of the exception that is being handled: RESOURCE_EXHAUSTED for lack of memory, or else INTERNAL.
// If there is no memory for the message either, it is left out.
[[gnu::cold]] absl::Status StatusOfException() noexcept;

// `call` returns a status or a StatusOr, which takes the place of any exception.
template <typename Call>
[[gnu::always_inline]] inline auto Catching(Call&& call) noexcept -> decltype(call()) {
  try {
    return std::forward<Call>(call)();
  } catch (...) {
    return StatusOfException();
  }
}

// For work that can be done without. False if it threw.
template <typename Call>
[[gnu::always_inline]] inline bool Attempt(Call&& call) noexcept {
  try {
    std::forward<Call>(call)();
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace tidemark::internal
