// One SST by itself, wherever it lies, with no store to describe it.
#pragma once

#include "admin/inspect/inspector.h"

namespace tidemark::internal {

struct LooseSst {
  std::unique_ptr<Inspector> inspector;  // Keeps what the reader needs.
  std::shared_ptr<SstReader> reader;
};

absl::StatusOr<LooseSst> OpenLooseSst(std::string_view path, const Options& options);

}  // namespace tidemark::internal
