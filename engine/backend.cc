#include "engine/backend.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "base/text.h"
#include "journal/local_journal.h"
#include "storage/local_storage.h"

#ifdef TIDEMARK_WITH_S3
#include "journal/object_journal.h"
#include "storage/s3/s3_storage.h"
#endif

namespace tidemark::internal {
namespace {

// Empty for a path.
std::string_view SchemeOf(std::string_view location) {
  const std::string_view scheme = location.substr(0, location.find("://"));
  const auto fits = [](unsigned char c) { return absl::ascii_isalnum(c) || c == '+' || c == '-'; };
  return scheme != location && std::ranges::all_of(scheme, fits) ? scheme : "";
}

absl::StatusOr<Backend> NewS3Backend(std::string_view location,
                                     [[maybe_unused]] const S3Options& s3,
                                     [[maybe_unused]] const Environment& environment) {
#ifdef TIDEMARK_WITH_S3
  S3Context context = {environment.http ? environment.http : NewCurlClient(), environment.clock,
                       environment.random, Surroundings::OfProcess()};
  TM_ASSIGN_OR_RETURN(const auto storage, NewS3Storage(location, s3, std::move(context)));
  return Backend{storage, NewObjectJournal(storage, *environment.executor, *environment.random,
                                           environment.tuning.value_or(Tuning()))};
#else
  return FailedPrecondition(Quote(location), " needs S3, and this Tidemark was built with ",
                            "TIDEMARK_WITH_S3=OFF");
#endif
}

}  // namespace

absl::StatusOr<Backend> NewBackend(std::string_view location, const S3Options& s3,
                                   const Environment& environment,
                                   const std::shared_ptr<DescriptorCache>& descriptors) {
  const std::string_view scheme = SchemeOf(location);
  if (scheme == "s3") return NewS3Backend(location, s3, environment);
  // Taken for a path, it would put the state on this machine, where nobody expects it.
  if (!scheme.empty()) {
    return InvalidArgument("a store is a directory or s3://bucket/prefix, not ", scheme, "://");
  }
  TM_ASSIGN_OR_RETURN(const LocalFolder folder, LocalFolder::At(location, descriptors));
  return Backend{NewLocalStorage(folder),
                 std::make_unique<LocalJournal>(folder, environment.random,
                                                environment.tuning.value_or(Tuning()))};
}

}  // namespace tidemark::internal
