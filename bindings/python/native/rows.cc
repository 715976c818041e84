#include "bindings/python/native/rows.h"

#include <vector>

namespace tidemark::python {
namespace {

// They last as long as the process.
PyTypeObject* row_type = nullptr;
PyTypeObject* change_type = nullptr;

PyTypeObject* NewTupleType(const char* name, const char* doc,
                           std::vector<PyStructSequence_Field> fields) {
  nb::list names;
  for (const PyStructSequence_Field& field : fields) names.append(field.name);
  fields.push_back({});
  PyStructSequence_Desc description{name, doc, fields.data(), static_cast<int>(names.size())};
  PyTypeObject* type = PyStructSequence_NewType(&description);
  if (type == nullptr) throw nb::python_error();
  nb::setattr(nb::handle(type), "_fields", nb::tuple(names));  // By which pandas names columns.
  return type;
}

}  // namespace

TupleMaker TupleMaker::OfRows() { return TupleMaker(row_type); }
TupleMaker TupleMaker::OfChanges() { return TupleMaker(change_type); }

void DefineRows(nb::module_& module) {
  row_type = NewTupleType("tidemark.Row", "One row of a table.",
                          {{"vnode", "Its partition."},
                           {"key", "A tuple in a table with a key format, and otherwise bytes."},
                           {"value", "Bytes."},
                           {"time", "Its event time in a time table, and otherwise None."}});
  change_type = NewTupleType("tidemark.Change", "The net change of one key.",
                             {{"vnode", "Its partition."},
                              {"key", "As in a Row."},
                              {"before", "The old value, or None if there was no row."},
                              {"after", "The new value, or None if there is no row."},
                              {"before_time", "The old event time, if any."},
                              {"after_time", "The new event time, if any."}});
  module.attr("Row") = nb::handle(row_type);
  module.attr("Change") = nb::handle(change_type);
}

}  // namespace tidemark::python
