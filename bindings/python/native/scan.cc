#include "bindings/python/native/scan.h"

#include <algorithm>

#include "bindings/python/native/arrow.h"
#include "bindings/python/native/values.h"

namespace tidemark::python {
namespace {

constexpr size_t kBatchBytes = size_t{64} << 10;

void AddTo(RowBatch& batch, const Iterator& row) {
  batch.entries.push_back(
      {batch.bytes.size(), row.key().size(), row.value().size(), row.time(), row.vnode(), true});
  batch.bytes.append(row.key()).append(row.value());
}

void AddTo(RowBatch& batch, const ChangeIterator& change) {
  for (const std::optional<Row>* row : {&change.before(), &change.after()}) {
    const std::string_view value = *row ? (*row)->value : std::string_view();
    batch.entries.push_back({batch.bytes.size(), change.key().size(), value.size(),
                             *row ? (*row)->time : 0, change.vnode(), row->has_value()});
    batch.bytes.append(change.key()).append(value);
  }
}

// As a slot, since a bound method would cost more than making the row.
template <typename Rows>
PyObject* NextOf(PyObject* self) noexcept {
  try {
    return nb::inst_ptr<PyCursor<Rows>>(self)->Next().release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

template <typename Rows>
nb::class_<PyCursor<Rows>> DefineCursor(nb::module_& module, const char* name) {
  static const PyType_Slot kSlots[] = {{Py_tp_iter, reinterpret_cast<void*>(PyObject_SelfIter)},
                                       {Py_tp_iternext, reinterpret_cast<void*>(NextOf<Rows>)},
                                       {}};
  return nb::class_<PyCursor<Rows>>(module, name, nb::type_slots(kSlots))
      .def("close", &PyCursor<Rows>::Close);
}

}  // namespace

template <typename Rows>
template <typename Call>
auto PyCursor<Rows>::Move(Call call) {
  if (std::exchange(is_moving_, true)) {
    Raise(internal::FailedPrecondition(
        "the scan was interrupted, or another thread is in it; begin a new one"));
  }
  is_fresh_ = false;
  auto result = cursor_->source().Wait(
      [call = std::move(call), cursor = cursor_.share()]() mutable { return call(*cursor); });
  is_moving_ = false;
  return result;
}

template <typename Rows>
bool PyCursor<Rows>::Fetch() {
  if (OrPark(PyErr_CheckSignals) != 0) throw nb::python_error();
  if (next_ < batch_.entries.size()) return true;  // A signal's handler may have moved it.
  next_ = 0;
  batch_.entries.clear();
  batch_.bytes.clear();
  batch_ = Take(Move([rows = batch_rows_, batch = std::move(batch_)](
                         Cursor<Rows>& cursor) mutable -> absl::StatusOr<RowBatch> {
    TM_RETURN_IF_ERROR(cursor.Drain(rows, [&](const Rows& at) {
      AddTo(batch, at);
      return batch.bytes.size() < kBatchBytes;
    }));
    return std::move(batch);
  }));
  batch_rows_ = std::min(2 * batch_rows_, kMostBatchRows);
  return !batch_.entries.empty();
}

template <typename Rows>
nb::object PyCursor<Rows>::Next() {
  if (next_ == batch_.entries.size() && !Fetch()) return {};
  const Source& source = cursor_->source();
  const auto value_of = [&](const RowBatch::Entry& row) {
    return row.exists
               ? nb::object(FromBytes({&batch_.bytes[row.offset + row.key_size], row.value_size}))
               : nb::none();
  };
  const auto time_of = [&](const RowBatch::Entry& row) {
    return row.exists ? source.FromTime(row.time) : nb::none();
  };
  // The key comes last: making a tuple may run the collector, and so any code, even this.
  const RowBatch::Entry row = batch_.entries[next_++];
  const std::string_view key(&batch_.bytes[row.offset], row.key_size);
  nb::object value = value_of(row);
  if constexpr (std::is_same_v<Rows, Iterator>) {
    return tuples_.Make(nb::int_(row.vnode), source.keys.Decode(key), std::move(value),
                        time_of(row));
  } else {
    const RowBatch::Entry after = batch_.entries[next_++];
    nb::object new_value = value_of(after);
    return tuples_.Make(nb::int_(row.vnode), source.keys.Decode(key), std::move(value),
                        std::move(new_value), time_of(row), time_of(after));
  }
}

template <typename Rows>
void PyCursor<Rows>::Close() {
  is_fresh_ = false;
  cursor_->source().Wait([cursor = cursor_.share()] { cursor->Close(); });
  batch_ = {};
  next_ = 0;
}

template <>
void PyScan::Seek(nb::handle vnode, nb::handle key) {
  const absl::Status status = Move(
      [vnode = ToInt<Vnode>(vnode, "the vnode"),
       key = cursor_->source().keys.Encode(key, KeyExtent::kLeading)](Cursor<Iterator>& cursor) {
        return cursor.With([&](Iterator& rows) {
          rows.Seek(vnode, key);
          return rows.status();
        });
      });
  next_ = batch_.entries.size();
  batch_rows_ = kFirstBatchRows;
  Check(status);
}

template <>
nb::object PyScan::ToArrow() const {
  return NewArrowStream(cursor_.share());
}

void DefineScans(nb::module_& module) {
  DefineCursor<Iterator>(module, "Scan")
      .def("seek", &PyScan::Seek, AnyValue<Vnode>(), AnyValue<Key>())
      .def("is_fresh", &PyScan::IsFresh)
      .def("to_arrow", &PyScan::ToArrow);
  DefineCursor<ChangeIterator>(module, "Changes");
}

}  // namespace tidemark::python
