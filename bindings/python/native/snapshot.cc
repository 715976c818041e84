#include "bindings/python/native/snapshot.h"

#include "bindings/python/native/values.h"

namespace tidemark::python {
namespace {

std::shared_ptr<const Source> SourceOf(const OpenSnapshot& opened, const Reader& reader,
                                       bool raw_keys) {
  const TableOptions options = reader.table_options();
  return std::make_shared<const Source>(Source{opened.store, KeyCodec(options, raw_keys),
                                               options.watermark == WatermarkKind::kTime,
                                               opened.is_remote, nullptr});
}

}  // namespace

nb::object PySnapshot::Commit() const {
  return FromCommit(Take(WithoutGil([&] { return opened_->snapshot.Commit(); })));
}

PyTable PySnapshot::Table(nb::handle name, bool raw_keys) const {
  const Reader reader = Take(WithoutGil(
      [&, name = ToText(name, "a table's name")] { return opened_->snapshot.Read(name); }));
  return {SourceOf(*opened_.share(), reader, raw_keys), reader};
}

template <typename Open>
PyChanges PySnapshot::OpenChanges(nb::handle table, bool raw_keys, const Open& open) const {
  return PyChanges(Take(Interruptibly(
      [open, raw_keys, opened = opened_.share(), name = ToText(table, "a table's name")]()
          -> absl::StatusOr<std::shared_ptr<Cursor<ChangeIterator>>> {
        TM_ASSIGN_OR_RETURN(const Reader reader, opened->snapshot.Read(name));
        TM_ASSIGN_OR_RETURN(ChangeIterator changes, open(opened->snapshot, name));
        return NewCursor(SourceOf(*opened, reader, raw_keys), std::move(changes));
      })));
}

PyChanges PySnapshot::Changes(nb::handle table, nb::handle epoch, nb::handle vnodes,
                              bool raw_keys) const {
  return OpenChanges(table, raw_keys,
                     [epoch = ToInt<Epoch>(epoch, "the epoch"), vnodes = ToVnodes(vnodes)](
                         const Snapshot& snapshot, std::string_view name) {
                       return snapshot.Changes(name, epoch, vnodes);
                     });
}

PyChanges PySnapshot::ChangesSince(nb::handle table, nb::handle seen, nb::handle vnodes,
                                   bool raw_keys) const {
  return OpenChanges(table, raw_keys,
                     [seen = ToCommit(seen), vnodes = ToVnodes(vnodes)](const Snapshot& snapshot,
                                                                        std::string_view name) {
                       return snapshot.ChangesSince(name, seen, vnodes);
                     });
}

void PySnapshot::Export(nb::handle location, nb::handle vnodes) const {
  Check(Interruptibly(
      [opened = opened_.share(), location = ToPath(location), vnodes = ToVnodes(vnodes)] {
        return opened->snapshot.Export(location, vnodes);
      }));
}

void DefineSnapshot(nb::module_& module) {
  nb::class_<PySnapshot> snapshot(module, "Snapshot");
  Define(snapshot, "epoch", &PySnapshot::GetEpoch);
  Define(snapshot, "commit", &PySnapshot::Commit);
  Define(snapshot, "table", &PySnapshot::Table);
  Define(snapshot, "changes", &PySnapshot::Changes);
  Define(snapshot, "changes_since", &PySnapshot::ChangesSince);
  Define(snapshot, "export", &PySnapshot::Export);
}

}  // namespace tidemark::python
