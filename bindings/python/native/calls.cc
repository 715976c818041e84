#include "bindings/python/native/calls.h"

namespace tidemark::python {

void Raise(const absl::Status& status) {
  const std::string text = status.ToString();
  const nb::object error = Made(PyObject_CallOneArg, Imported("tidemark._errors", "error_of").ptr(),
                                nb::bytes(text.data(), text.size()).ptr());
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

nb::object Imported(const char* module, const char* name) {
  return Made(PyImport_ImportModule, module).attr(name);
}

}  // namespace tidemark::python
