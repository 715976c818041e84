// The stores that are kept as the fixtures of a format, in any location.
#pragma once

#include <string>

#include "engine/runtime/environment.h"
#include "tidemark/store.h"

namespace tidemark::test {

// Sizes at which a few hundred rows make spills, history and samples.
internal::Tuning FeatureSizes();

// Leaves each thing that format 2 added in the store's files, and rows in its journal.
void WriteEveryFeature(Store& store);

// Those of them that the store's version lacks, by name.
std::string MissingFeatures(std::string_view location, const Options& options);

}  // namespace tidemark::test
