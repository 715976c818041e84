// A store of a few kilobytes that uses every feature of the stored formats: for damaging, for
// fuzzing, and for keeping as the fixture of a release.
#pragma once

#include <map>
#include <string>

#include "tests/durability/machine.h"

namespace tidemark::test {

using FileImages = std::map<std::string, std::string>;  // By path; all under kStorePath.

struct SampleStore {
  FileImages earlier;   // Closed, half way through.
  FileImages killed;    // Its journal holds every kind of change, past the manifest.
  FileImages closed;    // The same contents, closed cleanly.
  FileImages exported;  // Some of its vnodes.
  std::string description;
};

// Stores of two seeds have the same contents, under other ids.
absl::StatusOr<SampleStore> BuildSampleStore(uint64_t seed = 0);

Disk DiskWith(const FileImages& files);

}  // namespace tidemark::test
