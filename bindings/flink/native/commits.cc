// Commits under way, and the files of a commit.
#include <chrono>
#include <condition_variable>
#include <optional>

#include "bindings/flink/native/border.h"

namespace tidemark::jni {
namespace {

// Shared by the handle and the store's callback, whichever lasts longer.
struct Outcome {
  std::shared_ptr<Log> log;
  std::mutex mutex;
  std::condition_variable arrived;
  bool is_there = false;
  // These do not change once it is there.
  Owned<tidemark_error, tidemark_error_free> error;
  Owned<tidemark_commit_files, tidemark_commit_files_free> files;
};

struct CommitHandle final : Handle {
  std::shared_ptr<Outcome> outcome = std::make_shared<Outcome>();
};

void Arrive(void* context, const tidemark_error* error, tidemark_commit_files* files) {
  const std::unique_ptr<std::shared_ptr<Outcome>> share(
      static_cast<std::shared_ptr<Outcome>*>(context));
  Outcome& outcome = **share;
  const std::lock_guard lock(outcome.mutex);
  if (error != nullptr)
    outcome.error.reset(
        tidemark_error_new(tidemark_error_code(error), tidemark_error_message(error)));
  outcome.files.reset(files);
  outcome.is_there = true;
  outcome.arrived.notify_all();
}

// Null, which the C API refuses, unless the commit has given files.
const tidemark_commit_files* FilesOf(jlong commit) {
  Outcome& outcome = *From<CommitHandle>(commit).outcome;
  const std::lock_guard lock(outcome.mutex);
  return outcome.files.get();
}

// The C API catches what this throws.
void AddName(void* names, const tidemark_file* file) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(View(file->name));
}

}  // namespace

TIDEMARK_NATIVE(jlong, commit, jlong store, jlong epoch, jboolean as_files) {
  return AtBorder(env, [&] {
    const StoreHandle& opened = From<StoreHandle>(store);
    auto handle = NewChildOf<CommitHandle>(opened);
    handle->outcome->log = opened.log;
    auto share = std::make_unique<std::shared_ptr<Outcome>>(handle->outcome);
    const auto arrive = [](void* context, const tidemark_error* error) {
      Arrive(context, error, nullptr);
    };
    const auto at = static_cast<uint64_t>(epoch);
    tidemark_store* const target = opened.store.get();
    Check(env, as_files == JNI_TRUE
                   ? tidemark_store_commit_as_files(target, at, nullptr, Arrive, share.get())
                   : tidemark_store_commit_async(target, at, nullptr, arrive, share.get()));
    std::ignore = share.release();
    return ToHandle(std::move(handle));
  });
}

TIDEMARK_NATIVE(jboolean, awaitCommit, jlong commit, jint millis) {
  return AtBorder(env, [&]() -> jboolean {
    Outcome& outcome = *From<CommitHandle>(commit).outcome;
    std::unique_lock lock(outcome.mutex);
    const auto is_there = [&] { return outcome.is_there; };
    if (!outcome.arrived.wait_for(lock, std::chrono::milliseconds(millis), is_there))
      return JNI_FALSE;
    if (const tidemark_error* error = outcome.error.get())
      Raise(env, tidemark_error_code(error), tidemark_error_message(error));
    return JNI_TRUE;
  });
}

TIDEMARK_NATIVE(jbyteArray, manifest, jlong commit) {
  return AtBorder(env, [&] {
    const tidemark_commit_files* files = FilesOf(commit);
    return files == nullptr ? nullptr : ToJava(env, View(tidemark_commit_files_manifest(files)));
  });
}

TIDEMARK_NATIVE(jobjectArray, commitFiles, jlong commit) {
  return AtBorder(env, [&] {
    std::vector<std::string> names;
    Check(env, tidemark_commit_files_list(FilesOf(commit), AddName, &names));
    return ToJava(env, names);
  });
}

TIDEMARK_NATIVE(void, checkFile, jlong commit, jbyteArray name) {
  AtBorder(env, [&] {
    Check(env, tidemark_commit_files_check(FilesOf(commit), Slice(FromJava(env, name))));
  });
}

TIDEMARK_NATIVE(jobjectArray, partFiles, jbyteArray manifest, jint begin, jint end) {
  return AtBorder(env, [&] {
    const std::string bytes = FromJava(env, manifest);
    const OwnedVnodes vnodes = VnodeRange(env, begin, end);
    const tidemark_part part{Slice(bytes), {}, vnodes.get()};
    std::vector<std::string> names;
    Check(env, tidemark_part_list_files(&part, AddName, &names));
    return ToJava(env, names);
  });
}

}  // namespace tidemark::jni
