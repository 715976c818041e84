// How Python calls the engine, and gets its errors.
//
// The rules of this folder: the engine is called only without the GIL, nobody waits for the GIL
// while holding a lock of ours, and no thread of the engine runs Python. So nothing deadlocks on
// the GIL, and the interpreter may end at any time.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "base/process.h"
#include "base/status.h"

namespace tidemark::python {

namespace nb = nanobind;

// Throws the status as its subclass of tidemark.Error.
[[noreturn]] void Raise(const absl::Status& status);

inline void Check(const absl::Status& status) {
  if (!status.ok()) Raise(status);
}

template <typename T>
T Take(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// For a call that may take the GIL, as any Python code does. Before 3.14, Python ends a daemon
// thread that has outlived it by pthread_exit, whose unwinding would crash in our frames. This
// stops it there.
template <typename Call>
auto OrPark(const Call& call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

// Takes the new reference that a call of Python's C API gives, or throws its error.
template <typename... Parameters, typename... Arguments>
nb::object Made(PyObject* (*function)(Parameters...), Arguments... arguments) {
  PyObject* object = OrPark([&] { return function(arguments...); });
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

nb::object Imported(const char* module, const char* name);

class GilReleased {
 public:
  GilReleased() : thread_(PyEval_SaveThread()) {}
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    OrPark([&] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* const thread_;
};

template <typename Call>
auto WithoutGil(Call&& call) {
  const GilReleased released;
  return call();
}

inline bool IsMainThread() { return gettid() == getpid(); }

// As WithoutGil, but throws what a signal's handler raises meanwhile. The call then goes on by
// itself, so it must own all that it uses.
template <typename Call>
auto Interruptibly(Call call) {
  if (!IsMainThread()) return WithoutGil(call);  // Python runs handlers nowhere else.
  using Result = decltype(call());
  auto task = std::make_shared<std::packaged_task<Result()>>(
      // What the call owns is let go before the caller goes on: it may be a store's lock.
      [owned = std::make_unique<Call>(std::move(call))]() mutable {
        return (*std::exchange(owned, nullptr))();
      });
  std::future<Result> result = task->get_future();
  internal::StartThread("tm-python", [task = std::move(task)] { (*task)(); }).detach();
  while (WithoutGil([&] { return result.wait_for(std::chrono::milliseconds(50)); }) !=
         std::future_status::ready) {
    if (PyErr_CheckSignals() != 0) {
      WithoutGil([&] { result = {}; });
      throw nb::python_error();
    }
  }
  return result.get();
}

// Lets Python's threads share what the engine has for one thread at a time.
class Turns {
 public:
  // Without the GIL. Fails in a forked child, where the mutex may be held for ever.
  template <typename Call>
  auto Run(const Call& call) -> decltype(call()) {
    TM_RETURN_IF_ERROR(birthplace_.Check());
    const std::lock_guard lock(mutex_);
    return call();
  }

  bool is_here() const { return birthplace_.is_here(); }

 private:
  const internal::Birthplace birthplace_;
  std::mutex mutex_;
};

// A Python object's share of something whose destructor may wait.
template <typename T>
class Held {
 public:
  explicit Held(std::shared_ptr<T> object) : object_(std::move(object)) {}
  Held(Held&&) noexcept = default;
  ~Held() {
    if (object_) WithoutGil([&] { object_.reset(); });
  }

  const std::shared_ptr<T>& share() const { return object_; }
  T* operator->() const { return object_.get(); }

 private:
  std::shared_ptr<T> object_;
};

// Arguments come as they are, None included, so that values.h can say what is wrong with one.
template <typename Argument>
auto AnyValue() {
  return nb::arg().none();
}

template <typename Class, typename Result, typename... Arguments>
void Define(nb::class_<Class>& type, const char* name,
            Result (Class::*method)(Arguments...) const) {
  const auto call = [method](const Class& self, Arguments... arguments) {
    return OrPark([&] { return (self.*method)(arguments...); });
  };
  type.def(name, call, AnyValue<Arguments>()...);
}

template <typename Result, typename... Arguments>
void Define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
  const auto call = [function](Arguments... arguments) {
    return OrPark([&] { return function(arguments...); });
  };
  module.def(name, call, AnyValue<Arguments>()...);
}

}  // namespace tidemark::python
