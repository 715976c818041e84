// Follows a journal in a bucket. With nothing new, that takes two listings side by side.
#pragma once

#include <memory>

#include "journal/object_reader.h"

namespace tidemark::internal {

// What Journal::Read says of a location, unless `reader` has `found` a store there.
absl::Status CheckHasStore(const ObjectReader& reader, const Storage& storage, bool found);

// Borrows both. It fetches about `bytes` of records at a time.
std::unique_ptr<JournalTail> NewObjectTail(ObjectStorage& storage, Executor& executor,
                                           uint64_t bytes);

}  // namespace tidemark::internal
