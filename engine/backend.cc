#include "engine/backend.h"

#include "base/status.h"
#include "journal/local_journal.h"
#include "storage/local_storage.h"

namespace tidemark::internal {

absl::StatusOr<Backend> NewBackend(std::string_view location, const S3Options& /*s3*/,
                                   const Environment& environment,
                                   const std::shared_ptr<DescriptorCache>& descriptors) {
  TM_ASSIGN_OR_RETURN(const LocalFolder folder, LocalFolder::At(location, descriptors));
  return Backend{NewLocalStorage(folder),
                 std::make_unique<LocalJournal>(folder, environment.random,
                                                environment.tuning.value_or(Tuning()))};
}

}  // namespace tidemark::internal
