#include "bindings/flink/native/border.h"

#include <iterator>

namespace tidemark::jni {

void Raise(JNIEnv* env, tidemark_code code, std::string_view message) noexcept {
  // ThrowNew would take the message for Java's own kind of UTF-8. Each step that fails raises.
  const auto size = static_cast<jsize>(message.size());
  jclass type = env->FindClass("tidemark/TidemarkException");
  jmethodID make = type == nullptr ? nullptr : env->GetMethodID(type, "<init>", "(I[B)V");
  jbyteArray text = make == nullptr ? nullptr : env->NewByteArray(size);
  if (text == nullptr) return;
  env->SetByteArrayRegion(text, 0, size, reinterpret_cast<const jbyte*>(message.data()));
  if (jobject made = env->NewObject(type, make, static_cast<jint>(code), text))
    env->Throw(static_cast<jthrowable>(made));
}

void Fail(JNIEnv* env, tidemark_error* error) {
  Raise(env, tidemark_error_code(error), tidemark_error_message(error));
  tidemark_error_free(error);
  throw Raised();
}

std::string FromJava(JNIEnv* env, jbyteArray array) {
  const jsize size = env->GetArrayLength(array);
  std::string bytes(static_cast<size_t>(size), '\0');
  env->GetByteArrayRegion(array, 0, size, reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

jbyteArray ToJava(JNIEnv* env, std::string_view bytes) {
  const auto size = static_cast<jsize>(bytes.size());
  jbyteArray array = env->NewByteArray(size);
  if (array == nullptr) throw Raised();
  env->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
  return array;
}

jobjectArray ToJava(JNIEnv* env, const std::vector<std::string>& arrays) {
  jclass type = env->FindClass("[B");
  CheckJava(env);
  jobjectArray all = env->NewObjectArray(static_cast<jsize>(arrays.size()), type, nullptr);
  if (all == nullptr) throw Raised();
  for (size_t i = 0; i < arrays.size(); ++i) {
    jbyteArray one = ToJava(env, arrays[i]);
    env->SetObjectArrayElement(all, static_cast<jsize>(i), one);
    env->DeleteLocalRef(one);
  }
  return all;
}

OwnedVnodes VnodeRange(JNIEnv* env, jint begin, jint end) {
  tidemark_vnodes* vnodes = nullptr;
  Check(env,
        tidemark_vnodes_range(static_cast<uint32_t>(begin), static_cast<uint32_t>(end), &vnodes));
  return OwnedVnodes(vnodes);
}

void Log::Add(void* log, const char* line, size_t size) noexcept try {
  constexpr size_t kMostLines = 1000;
  Log& self = *static_cast<Log*>(log);
  const std::lock_guard lock(self.mutex_);
  if (self.lines_.size() == kMostLines) self.lines_.pop_front();
  self.lines_.emplace_back(line, size);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the line is lost.
}

std::vector<std::string> Log::Take() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> lines(std::move_iterator(lines_.begin()),
                                 std::move_iterator(lines_.end()));
  lines_.clear();
  return lines;
}

TIDEMARK_NATIVE(void, free, jlong handle) {
  AtBorder(env, [&] { delete &From<Handle>(handle); });
}

}  // namespace tidemark::jni
