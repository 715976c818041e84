// What the targets for stored bytes share.
//
// Random bytes would never pass a checksum. So an input is a list of edits to the sample store, and
// the target makes the checksums right again. No corpus is needed to get deep.
#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <string>

#include "tests/durability/sample_store.h"

namespace tidemark::test {

const SampleStore& Sample();

// Overwrites, inserts and erases at a few places.
void Edit(FuzzedDataProvider& input, std::string& bytes);
void EditInPlace(FuzzedDataProvider& input, std::string& bytes);

// Verifies, opens, reads in every way, writes and compacts. Errors are fine, since the bytes may
// mean anything; a crash, a hang or a large allocation is not.
void Exercise(const FileImages& files);

}  // namespace tidemark::test
