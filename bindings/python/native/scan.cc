#include "bindings/python/native/scan.h"

#include <vector>

#include "bindings/python/native/arrow.h"
#include "bindings/python/native/values.h"

namespace tidemark::python {
namespace {

constexpr size_t kBatchBytes = size_t{256} << 10;

// Named tuples, which last as long as the process.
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

template <typename... Fields>
nb::object NewTuple(PyTypeObject* type, Fields... fields) {
  PyObject* tuple = PyStructSequence_New(type);
  if (tuple == nullptr) throw nb::python_error();
  Py_ssize_t index = 0;
  (PyStructSequence_SetItem(tuple, index++, fields.release().ptr()), ...);
  return nb::steal(tuple);
}

struct RowBatch {
  struct Entry {
    Vnode vnode;
    size_t key_size;
    size_t value_size;
    EventTime time;
  };
  std::vector<Entry> entries;
  std::string bytes;  // Each row's key, and then its value.
};

absl::StatusOr<RowBatch> FetchRows(Cursor<Iterator>& cursor, size_t max_rows) {
  RowBatch batch;
  batch.entries.reserve(max_rows);
  TM_RETURN_IF_ERROR(cursor.Drain(max_rows, [&](const Iterator& row) {
    batch.entries.push_back({row.vnode(), row.key().size(), row.value().size(), row.time()});
    batch.bytes.append(row.key()).append(row.value());
    return batch.bytes.size() < kBatchBytes;
  }));
  return batch;
}

struct Change {
  Vnode vnode;
  std::string key;
  std::optional<Row> before;
  std::optional<Row> after;
};

absl::StatusOr<std::vector<Change>> FetchChanges(Cursor<ChangeIterator>& cursor, size_t max_rows) {
  std::vector<Change> changes;
  size_t bytes = 0;
  TM_RETURN_IF_ERROR(cursor.Drain(max_rows, [&](const ChangeIterator& at) {
    changes.push_back({at.vnode(), std::string(at.key()), at.before(), at.after()});
    bytes += at.key().size() + (at.before() ? at.before()->value.size() : 0) +
             (at.after() ? at.after()->value.size() : 0);
    return bytes < kBatchBytes;
  }));
  return changes;
}

}  // namespace

nb::object NewRow(const Source& source, Vnode vnode, std::string_view key, std::string_view value,
                  EventTime time) {
  return NewTuple(row_type, nb::int_(vnode), source.keys.Decode(key), FromBytes(value),
                  source.FromTime(time));
}

nb::list PyScan::Next(size_t max_rows) const {
  const Source& source = cursor_->source();
  const RowBatch batch =
      Take(source.Wait([=, cursor = cursor_.share()] { return FetchRows(*cursor, max_rows); }));
  nb::list rows;
  std::string_view bytes = batch.bytes;
  for (const auto& [vnode, key_size, value_size, time] : batch.entries) {
    rows.append(
        NewRow(source, vnode, bytes.substr(0, key_size), bytes.substr(key_size, value_size), time));
    bytes.remove_prefix(key_size + value_size);
  }
  return rows;
}

void PyScan::Seek(nb::handle vnode, nb::handle key) const {
  const Source& source = cursor_->source();
  Check(source.Wait([cursor = cursor_.share(), vnode = ToInt<Vnode>(vnode, "the vnode"),
                     key = source.keys.Encode(key, KeyExtent::kLeading)] {
    return cursor->With([&](Iterator& rows) {
      rows.Seek(vnode, key);
      return rows.status();
    });
  }));
}

void PyScan::Close() const {
  cursor_->source().Wait([cursor = cursor_.share()] { cursor->Close(); });
}

nb::object PyScan::ToArrow() const { return NewArrowStream(cursor_.share()); }

nb::list PyChanges::Next(size_t max_rows) const {
  const Source& source = cursor_->source();
  const auto value = [](const std::optional<Row>& row) {
    return row ? nb::object(FromBytes(row->value)) : nb::none();
  };
  const auto time = [&](const std::optional<Row>& row) {
    return row ? source.FromTime(row->time) : nb::none();
  };
  nb::list changes;
  for (const auto& [vnode, key, before, after] : Take(source.Wait(
           [=, cursor = cursor_.share()] { return FetchChanges(*cursor, max_rows); }))) {
    changes.append(NewTuple(change_type, nb::int_(vnode), source.keys.Decode(key), value(before),
                            value(after), time(before), time(after)));
  }
  return changes;
}

void PyChanges::Close() const {
  cursor_->source().Wait([cursor = cursor_.share()] { cursor->Close(); });
}

void DefineScans(nb::module_& module) {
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

  nb::class_<PyScan> scan(module, "Scan");
  Define(scan, "next", &PyScan::Next);
  Define(scan, "seek", &PyScan::Seek);
  Define(scan, "close", &PyScan::Close);
  Define(scan, "to_arrow", &PyScan::ToArrow);

  nb::class_<PyChanges> changes(module, "Changes");
  Define(changes, "next", &PyChanges::Next);
  Define(changes, "close", &PyChanges::Close);
}

}  // namespace tidemark::python
