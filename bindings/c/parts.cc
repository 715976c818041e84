// A commit as files, and a store from such parts.
#include <vector>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

struct tidemark_commit_files {
  tidemark::CommitFiles commit;
};

namespace tidemark::internal {
namespace {

using VisitFile = void (*)(void* context, const tidemark_file* file);

absl::Status VisitFiles(std::span<const CommitFile> files, VisitFile visit, void* context) {
  TM_REQUIRE(visit);
  for (const CommitFile& file : files) {
    const tidemark_vnodes vnodes{file.vnodes};
    const tidemark_file shown{Slice(file.name), Slice(file.path), file.bytes, &vnodes};
    visit(context, &shown);
  }
  return absl::OkStatus();
}

absl::StatusOr<StorePart> ToPart(const tidemark_part& part) {
  TM_REQUIRE(part.manifest);
  TM_REQUIRE(part.location);
  return StorePart{std::string(View(part.manifest)), std::string(View(part.location)),
                   SetOf(part.vnodes)};
}

}  // namespace

extern "C" {

tidemark_error* tidemark_store_commit_as_files(
    tidemark_store* store, uint64_t epoch, const tidemark_commit_options* options,
    void (*done)(void* context, const tidemark_error* error, tidemark_commit_files* commit),
    void* context) {
  return Guard([&] {
    TM_REQUIRE(store);
    TM_REQUIRE(done);
    TM_ASSIGN_OR_RETURN(CommitOptions converted, ToCommitOptions(options));
    store->store->CommitAsFiles(epoch, std::move(converted),
                                [done, context](absl::StatusOr<CommitFiles> commit) {
                                  tidemark_commit_files* made = nullptr;
                                  const auto make = [&] {
                                    if (!commit.ok()) return commit.status();
                                    made = new tidemark_commit_files{*std::move(commit)};
                                    return absl::OkStatus();
                                  };
                                  const OwnedError error(Guard(make), tidemark_error_free);
                                  done(context, error.get(), made);
                                });
    return absl::OkStatus();
  });
}

uint64_t tidemark_commit_files_epoch(const tidemark_commit_files* commit) {
  return commit->commit.epoch();
}

tidemark_slice tidemark_commit_files_manifest(const tidemark_commit_files* commit) {
  return Slice(commit->commit.manifest());
}

tidemark_error* tidemark_commit_files_list(const tidemark_commit_files* commit, VisitFile visit,
                                           void* context) {
  return Guard([&] {
    TM_REQUIRE(commit);
    return VisitFiles(commit->commit.files(), visit, context);
  });
}

tidemark_error* tidemark_commit_files_check(const tidemark_commit_files* commit,
                                            tidemark_slice name) {
  return Guard([&] {
    TM_REQUIRE(commit);
    TM_REQUIRE(name);
    return commit->commit.Check(View(name));
  });
}

void tidemark_commit_files_free(tidemark_commit_files* commit) { delete commit; }

tidemark_error* tidemark_part_list_files(const tidemark_part* part, VisitFile visit,
                                         void* context) {
  return Guard([&] {
    TM_REQUIRE(part);
    TM_ASSIGN_OR_RETURN(const StorePart converted, ToPart(*part));
    TM_ASSIGN_OR_RETURN(const std::vector<CommitFile> files, Store::FilesOf(converted));
    return VisitFiles(files, visit, context);
  });
}

tidemark_error* tidemark_assemble(tidemark_slice location, const tidemark_part* parts, size_t count,
                                  const tidemark_assemble_options* assembly,
                                  const tidemark_options* options) {
  return Guard([&] {
    TM_REQUIRE(location);
    TM_REQUIRE_ARRAY(parts, count);
    std::vector<StorePart> converted(count);
    for (size_t i = 0; i < count; ++i) {
      TM_ASSIGN_OR_RETURN(converted[i], ToPart(parts[i]));
    }
    TM_ASSIGN_OR_RETURN(const auto given, ReadOptions(assembly));
    AssembleOptions how{.mix_epochs = given.mix_epochs, .check_files = given.check_files};
    if (given.empty_vnodes != nullptr) how.empty_vnodes = given.empty_vnodes->set;
    if (given.is_cancelled != nullptr)
      how.is_cancelled = [&] { return given.is_cancelled(given.cancel_context); };
    TM_ASSIGN_OR_RETURN(how.metadata, ToMetadata(given.metadata));
    TM_ASSIGN_OR_RETURN(const Options opened_with, ToOptions(options));
    return Store::Assemble(View(location), converted, how, opened_with);
  });
}

}  // extern "C"
}  // namespace tidemark::internal
