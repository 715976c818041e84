// The handles of the C API that more than one of its parts must look into.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/status.h"
#include "tidemark/c.h"
#include "tidemark/store.h"

struct tidemark_buffer {
  std::string bytes;
};

struct tidemark_vnodes {
  tidemark::VnodeSet set;
};

struct tidemark_store {
  std::unique_ptr<tidemark::Store> store;
};

struct tidemark_reader {
  const tidemark::Reader& get() const { return owned ? *owned : *lent; }

  std::optional<tidemark::Reader> owned = {};  // A snapshot's.
  const tidemark::Reader* lent = nullptr;      // A writer.
};

namespace tidemark::internal {

// All for null.
const VnodeSet& SetOf(const tidemark_vnodes* vnodes);

// From what more than one of the parts takes.
absl::StatusOr<Options> ToOptions(const tidemark_options* given);
absl::StatusOr<CommitOptions> ToCommitOptions(const tidemark_commit_options* given);
absl::StatusOr<std::optional<std::string>> ToMetadata(const tidemark_slice* metadata);

// Refuses a key that the call would overwrite while it, or its caller, still needs it.
inline absl::Status CheckOutside(tidemark_slice key, const tidemark_buffer& result) {
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(key.data) - reinterpret_cast<uintptr_t>(result.bytes.data());
  if (key.size == 0 || offset >= result.bytes.capacity()) return absl::OkStatus();
  return InvalidArgument("the key lies in the buffer for the result; use a second buffer");
}

}  // namespace tidemark::internal
