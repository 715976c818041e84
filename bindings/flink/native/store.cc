// Runtimes, opening and assembling stores, their tables and their statistics.
#include <atomic>
#include <cstring>

#include "bindings/flink/native/border.h"

namespace tidemark::jni {
namespace {

tidemark_options OptionsOf(jlong runtime, jboolean durable) {
  tidemark_options options{};
  options.struct_size = sizeof options;
  options.runtime = From<RuntimeHandle>(runtime).runtime.get();
  options.without_durability = durable == JNI_TRUE ? 0 : 1;
  return options;
}

struct CancellationHandle final : Handle {
  std::atomic<bool> is_cancelled = false;
};

bool IsCancelled(void* cancellation) {
  return static_cast<CancellationHandle*>(cancellation)->is_cancelled;
}

tidemark_store* StoreOf(jlong handle) { return From<StoreHandle>(handle).store.get(); }

std::string ElementOf(JNIEnv* env, jobjectArray arrays, jsize index) {
  auto* const array = static_cast<jbyteArray>(env->GetObjectArrayElement(arrays, index));
  CheckJava(env);
  std::string bytes = FromJava(env, array);
  env->DeleteLocalRef(array);
  return bytes;
}

}  // namespace

TIDEMARK_NATIVE(jlong, newRuntime, jlong memory_bytes, jint threads) {
  return AtBorder(env, [&] {
    tidemark_runtime_options options{};
    options.struct_size = sizeof options;
    options.memory_bytes = static_cast<uint64_t>(memory_bytes);
    options.background_threads = static_cast<uint64_t>(threads);
    auto handle = std::make_unique<RuntimeHandle>();
    tidemark_runtime* runtime = nullptr;
    Check(env, tidemark_runtime_new(&options, &runtime));
    handle->runtime.reset(runtime);
    return ToHandle(std::move(handle));
  });
}

TIDEMARK_NATIVE(jlong, open, jlong runtime, jbyteArray folder, jboolean durable) {
  return AtBorder(env, [&] {
    auto handle = std::make_unique<StoreHandle>();
    handle->log = std::make_shared<Log>();
    tidemark_options options = OptionsOf(runtime, durable);
    options.log = Log::Add;
    options.log_context = handle->log.get();
    tidemark_store* store = nullptr;
    Check(env, tidemark_store_open(Slice(FromJava(env, folder)), &options, &store));
    handle->store.reset(store);
    return ToHandle(std::move(handle));
  });
}

TIDEMARK_NATIVE(jlong, newCancellation) {
  return AtBorder(env, [] { return ToHandle(std::make_unique<CancellationHandle>()); });
}

TIDEMARK_NATIVE(void, cancel, jlong cancellation) {
  AtBorder(env, [&] { From<CancellationHandle>(cancellation).is_cancelled = true; });
}

// `ranges` has the begin and the end of each part's vnodes, and then of all that the store holds.
TIDEMARK_NATIVE(void, assemble, jlong runtime, jbyteArray folder, jboolean durable,
                jobjectArray manifests, jobjectArray folders, jintArray ranges,
                jlong cancellation) {
  AtBorder(env, [&] {
    const jsize count = env->GetArrayLength(manifests);
    std::vector<jint> bounds(2 * static_cast<size_t>(count) + 2);
    env->GetIntArrayRegion(ranges, 0, static_cast<jsize>(bounds.size()), bounds.data());
    CheckJava(env);
    std::vector<OwnedVnodes> vnodes;
    for (size_t i = 0; i < bounds.size(); i += 2)
      vnodes.push_back(VnodeRange(env, bounds[i], bounds[i + 1]));
    std::deque<std::string> bytes;
    std::vector<tidemark_part> parts;
    parts.reserve(static_cast<size_t>(count));
    for (jsize i = 0; i < count; ++i) {
      parts.push_back({Slice(bytes.emplace_back(ElementOf(env, manifests, i))),
                       Slice(bytes.emplace_back(ElementOf(env, folders, i))),
                       vnodes[static_cast<size_t>(i)].get()});
    }
    const tidemark_assemble_options assembly{sizeof assembly,
                                             /*mix_epochs=*/true,
                                             /*check_files=*/true,
                                             vnodes.back().get(),
                                             nullptr,
                                             IsCancelled,
                                             &From<CancellationHandle>(cancellation)};
    const tidemark_options options = OptionsOf(runtime, durable);
    Check(env, tidemark_assemble(Slice(FromJava(env, folder)), parts.data(), parts.size(),
                                 &assembly, &options));
  });
}

TIDEMARK_NATIVE(void, close, jlong store) {
  AtBorder(env, [&] { Check(env, tidemark_store_close(StoreOf(store))); });
}

TIDEMARK_NATIVE(void, createTable, jlong store, jbyteArray name, jint vnode_count,
                jboolean has_times, jbyteArray key_format, jint prefix_fields) {
  AtBorder(env, [&] {
    const std::string format = FromJava(env, key_format);
    tidemark_table_options options{};
    options.struct_size = sizeof options;
    options.vnode_count = static_cast<uint32_t>(vnode_count);
    if (has_times == JNI_TRUE) options.watermark = TIDEMARK_WATERMARK_TIME;
    options.key_format = Slice(format);
    options.prefix_fields = static_cast<uint64_t>(prefix_fields);
    Check(env, tidemark_store_create_table(StoreOf(store), Slice(FromJava(env, name)), &options));
  });
}

TIDEMARK_NATIVE(void, dropTable, jlong store, jbyteArray name) {
  AtBorder(env, [&] {
    Check(env, tidemark_store_drop_table(StoreOf(store), Slice(FromJava(env, name))));
  });
}

TIDEMARK_NATIVE(void, retainCommits, jlong store, jlong commits) {
  AtBorder(env, [&] {
    const tidemark_retention retention{sizeof retention, static_cast<uint64_t>(commits), 0};
    Check(env, tidemark_store_set_retention(StoreOf(store), &retention));
  });
}

TIDEMARK_NATIVE(jlong, lastEpoch, jlong store) {
  return AtBorder(env, [&] {
    tidemark_buffer* buffer = nullptr;
    Check(env, tidemark_buffer_new(&buffer));
    const Owned<tidemark_buffer, tidemark_buffer_free> owned(buffer);
    tidemark_commit_info commit{};
    Check(env, tidemark_store_last_commit(StoreOf(store), buffer, &commit));
    return static_cast<jlong>(commit.epoch);
  });
}

TIDEMARK_NATIVE(void, waitForIdle, jlong store) {
  AtBorder(env, [&] { Check(env, tidemark_store_wait_for_idle(StoreOf(store))); });
}

// Each is a double, and then its name.
TIDEMARK_NATIVE(jobjectArray, metrics, jlong store) {
  return AtBorder(env, [&] {
    tidemark_stats* stats = nullptr;
    Check(env, tidemark_store_get_stats(StoreOf(store), &stats));
    const Owned<tidemark_stats, tidemark_stats_free> owned(stats);
    size_t count = 0;
    const tidemark_metric* metrics = tidemark_stats_metrics(stats, &count);
    std::vector<std::string> encoded(count, std::string(sizeof(double), '\0'));
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(encoded[i].data(), &metrics[i].value, sizeof(double));
      encoded[i] += metrics[i].name;
    }
    return ToJava(env, encoded);
  });
}

TIDEMARK_NATIVE(jobjectArray, takeLog, jlong store) {
  return AtBorder(env, [&] { return ToJava(env, From<Handle>(store).log->Take()); });
}

}  // namespace tidemark::jni
