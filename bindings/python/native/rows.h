// Row and Change: named tuples.
#pragma once

#include <array>
#include <string_view>

#include "bindings/python/native/source.h"

namespace tidemark::python {

// Makes tuples of one type. As Python's own iterators do, it fills one again that nobody holds any
// more. There are two, since a loop's variable holds the last.
class TupleMaker {
 public:
  static TupleMaker OfRows();
  static TupleMaker OfChanges();

  template <typename... Fields>
  nb::object Make(Fields... fields) {
    nb::object tuple = std::move(recent_[turn_ ^= 1]);
    // From 3.14 a tuple remembers its hash.
    if (!tuple || Py_REFCNT(tuple.ptr()) > 1 || PY_VERSION_HEX >= 0x030e0000)
      tuple = Made(PyStructSequence_New, type_);
    PyObject** item = &PyTuple_GET_ITEM(tuple.ptr(), 0);
    (Py_XDECREF(std::exchange(*item++, fields.release().ptr())), ...);
    recent_[turn_] = tuple;
    return tuple;
  }

 private:
  explicit TupleMaker(PyTypeObject* type) : type_(type) {}

  PyTypeObject* type_;
  std::array<nb::object, 2> recent_;
  size_t turn_ = 0;
};

void DefineRows(nb::module_& module);

}  // namespace tidemark::python
