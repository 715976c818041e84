// Rows and changes, a batch at a time.
#pragma once

#include <memory>
#include <string_view>

#include "bindings/python/native/source.h"

namespace tidemark::python {

nb::object NewRow(const Source& source, Vnode vnode, std::string_view key, std::string_view value,
                  EventTime time);

class PyScan {
 public:
  explicit PyScan(std::shared_ptr<Cursor<Iterator>> cursor) : cursor_(std::move(cursor)) {}

  nb::list Next(size_t max_rows) const;  // Empty only at the end.
  void Seek(nb::handle vnode, nb::handle key) const;
  void Close() const;
  nb::object ToArrow() const;

 private:
  Held<Cursor<Iterator>> cursor_;
};

class PyChanges {
 public:
  explicit PyChanges(std::shared_ptr<Cursor<ChangeIterator>> cursor) : cursor_(std::move(cursor)) {}

  nb::list Next(size_t max_rows) const;
  void Close() const;

 private:
  Held<Cursor<ChangeIterator>> cursor_;
};

void DefineScans(nb::module_& module);

}  // namespace tidemark::python
