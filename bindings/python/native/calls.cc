#include "bindings/python/native/calls.h"

#include <cxxabi.h>
#include <unistd.h>

namespace tidemark::python {

void Raise(const absl::Status& status) {
  const std::string text = status.ToString();
  const nb::object error = nb::module_::import_("tidemark._errors")
                               .attr("error_of")(nb::bytes(text.data(), text.size()));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

GilReleased::~GilReleased() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (const abi::__forced_unwind&) {
    // Before 3.14 Python ends such a thread by pthread_exit, which would abort in this destructor.
    while (true) pause();
  }
}

bool IsMainThread() { return gettid() == getpid(); }

}  // namespace tidemark::python
