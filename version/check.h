// The checker behind recovery and `verify`, which tests also run after every change.
#pragma once

#include "absl/status/status.h"
#include "version/version.h"

namespace tidemark::internal {

// Every invariant of a version that can be checked without reading a file. DATA_LOSS says which one
// is broken.
absl::Status CheckVersion(const Version& version);

}  // namespace tidemark::internal
