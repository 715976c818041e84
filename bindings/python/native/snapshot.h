// All tables at one epoch.
#pragma once

#include <memory>

#include "bindings/python/native/table.h"

namespace tidemark::python {

struct OpenSnapshot {
  std::shared_ptr<Store> store;
  Snapshot snapshot;
  bool is_remote;
};

class PySnapshot {
 public:
  explicit PySnapshot(OpenSnapshot opened)
      : opened_(std::make_shared<const OpenSnapshot>(std::move(opened))) {}

  Epoch GetEpoch() const { return opened_->snapshot.epoch(); }
  nb::object Commit() const;
  PyTable Table(nb::handle name, bool raw_keys) const;
  PyChanges Changes(nb::handle table, nb::handle epoch, nb::handle vnodes, bool raw_keys) const;
  PyChanges ChangesSince(nb::handle table, nb::handle seen, nb::handle vnodes, bool raw_keys) const;
  void Export(nb::handle location, nb::handle vnodes) const;

 private:
  // `open` takes the snapshot and the table's name.
  template <typename Open>
  PyChanges OpenChanges(nb::handle table, bool raw_keys, const Open& open) const;

  Held<const OpenSnapshot> opened_;
};

void DefineSnapshot(nb::module_& module);

}  // namespace tidemark::python
