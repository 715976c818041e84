// Python's iterators over rows and changes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bindings/python/native/rows.h"
#include "bindings/python/native/source.h"

namespace tidemark::python {

// Rows that were copied without the GIL. A change is two: before, and after.
struct RowBatch {
  struct Entry {
    size_t offset;  // Of its key, which its value follows.
    size_t key_size;
    size_t value_size;
    EventTime time;
    Vnode vnode;
    bool exists;
  };

  std::vector<Entry> entries;
  std::string bytes;
};

// `Rows` is Iterator or ChangeIterator. The GIL guards its fields.
template <typename Rows>
class PyCursor {
 public:
  explicit PyCursor(std::shared_ptr<Cursor<Rows>> cursor)
      : cursor_(std::move(cursor)),
        tuples_(std::is_same_v<Rows, Iterator> ? TupleMaker::OfRows() : TupleMaker::OfChanges()) {}

  nb::object Next();  // Null at the end.
  void Close();

  // Only for rows.
  void Seek(nb::handle vnode, nb::handle key);
  bool IsFresh() const { return is_fresh_; }
  nb::object ToArrow() const;

 private:
  // A short scan reads little ahead.
  static constexpr size_t kFirstBatchRows = 16;
  static constexpr size_t kMostBatchRows = 1024;

  bool Fetch();
  template <typename Call>
  auto Move(Call call);

  Held<Cursor<Rows>> cursor_;
  TupleMaker tuples_;
  RowBatch batch_;
  size_t next_ = 0;
  size_t batch_rows_ = kFirstBatchRows;
  bool is_fresh_ = true;
  bool is_moving_ = false;  // Stays set if Ctrl-C has left a move behind.
};

using PyScan = PyCursor<Iterator>;
using PyChanges = PyCursor<ChangeIterator>;

void DefineScans(nb::module_& module);

}  // namespace tidemark::python
