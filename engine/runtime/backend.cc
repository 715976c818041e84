#include "engine/runtime/backend.h"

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
                                     [[maybe_unused]] Resources& resources) {
#ifdef TIDEMARK_WITH_S3
  const Environment& environment = resources.environment();
  S3Context context = {environment.http ? environment.http : NewCurlClient(), environment.clock,
                       environment.random, Surroundings::OfProcess()};
  TM_ASSIGN_OR_RETURN(const auto storage, NewS3Storage(location, s3, std::move(context)));
  const std::shared_ptr<IoContext> io = resources.NewIoContext(storage);
  return Backend{std::string(location.substr(0, location.find_last_not_of('/') + 1)), storage, io,
                 NewObjectJournal(storage, *io->executor, resources.clock(), resources.random(),
                                  resources.tuning())};
#else
  return FailedPrecondition(Quote(location), " needs S3, and this Tidemark was built with ",
                            "TIDEMARK_WITH_S3=OFF");
#endif
}

}  // namespace

absl::StatusOr<Backend> NewBackend(std::string_view location, const Options& options,
                                   Resources& resources) {
  const std::string_view scheme = SchemeOf(location);
  const bool syncs = options.durable || options.read_only;
  if (scheme == "s3" && !syncs)
    return InvalidArgument("only a local store can be without durability, not ", Quote(location));
  if (scheme == "s3") return NewS3Backend(location, options.s3, resources);
  // Taken for a path, it would put the state on this machine, where nobody expects it.
  if (!scheme.empty()) {
    return InvalidArgument("a store is a directory or s3://bucket/prefix, not ", scheme, "://");
  }
  TM_ASSIGN_OR_RETURN(const LocalFolder folder,
                      LocalFolder::At(location, syncs ? resources.descriptors()
                                                      : resources.unsynced_descriptors()));
  const std::shared_ptr<Storage> storage = NewLocalStorage(folder);
  return Backend{
      folder.Path(), storage, resources.NewIoContext(storage),
      std::make_unique<LocalJournal>(folder, resources.environment().random, resources.tuning())};
}

}  // namespace tidemark::internal
