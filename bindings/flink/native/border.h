// What every native method does at the border to Java. The Java side keeps a handle from being used
// after it is freed, and from being freed twice; arrays are checked here, as they are copied.
//
// No thread of the library ever calls into Java: log lines and finished commits wait to be fetched.
#pragma once

#include <jni.h>

#include <deque>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include "tidemark/c.h"

#define TIDEMARK_NATIVE(result, name, ...)                         \
  extern "C" JNIEXPORT result JNICALL Java_tidemark_Native_##name( \
      JNIEnv* env, jclass __VA_OPT__(, ) __VA_ARGS__)

namespace tidemark::jni {

// Unwinds to the border, with a Java exception pending.
struct Raised {};

void Raise(JNIEnv* env, tidemark_code code, std::string_view message) noexcept;
[[noreturn]] void Fail(JNIEnv* env, tidemark_error* error);  // Frees it.
inline void Check(JNIEnv* env, tidemark_error* error) {
  if (error != nullptr) [[unlikely]]
    Fail(env, error);
}
inline void CheckJava(JNIEnv* env) {
  if (env->ExceptionCheck() == JNI_TRUE) [[unlikely]]
    throw Raised();
}

template <typename Call>
auto AtBorder(JNIEnv* env, Call call) noexcept {
  try {
    return call();
  } catch (const Raised&) {  // NOLINT(bugprone-empty-catch): Java throws it.
  } catch (const std::exception&) {
    Raise(env, TIDEMARK_RESOURCE_EXHAUSTED, "out of native memory");
  }
  return decltype(call())();
}

template <typename T>
T& From(jlong handle) {
  return *reinterpret_cast<T*>(handle);  // NOLINT(performance-no-int-to-ptr)
}
template <typename T>
jlong ToHandle(std::unique_ptr<T> object) {
  return reinterpret_cast<jlong>(object.release());
}

template <auto kFree>
struct Freeing {
  void operator()(auto* handle) const { kFree(handle); }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Freeing<kFree>>;
using OwnedVnodes = Owned<tidemark_vnodes, tidemark_vnodes_free>;

inline tidemark_slice Slice(std::string_view bytes) { return {bytes.data(), bytes.size()}; }
inline std::string_view View(tidemark_slice slice) { return {slice.data, slice.size}; }
std::string FromJava(JNIEnv* env, jbyteArray array);
jbyteArray ToJava(JNIEnv* env, std::string_view bytes);
jobjectArray ToJava(JNIEnv* env, const std::vector<std::string>& arrays);
OwnedVnodes VnodeRange(JNIEnv* env, jint begin, jint end);

// A store's log lines, of which it keeps the newest. Thread-safe.
class Log {
 public:
  static void Add(void* log, const char* line, size_t size) noexcept;
  std::vector<std::string> Take();

 private:
  std::mutex mutex_;
  std::deque<std::string> lines_;
};

// What Java's handles point to. Each holds its store's log, which must outlast them all.
struct Handle {
  virtual ~Handle() = default;
  std::shared_ptr<Log> log;
};

template <typename T>
std::unique_ptr<T> NewChildOf(const Handle& parent) {
  auto child = std::make_unique<T>();
  child->log = parent.log;
  return child;
}

struct RuntimeHandle final : Handle {
  Owned<tidemark_runtime, tidemark_runtime_free> runtime;
};

struct StoreHandle final : Handle {
  Owned<tidemark_store, tidemark_store_free> store;
};

}  // namespace tidemark::jni
