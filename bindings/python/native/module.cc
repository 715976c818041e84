// tidemark._native: what the package's Python code stands on. _native.pyi gives its types.
#include "bindings/python/native/options.h"
#include "bindings/python/native/snapshot.h"
#include "bindings/python/native/stats.h"
#include "bindings/python/native/store.h"
#include "bindings/python/native/transfer.h"
#include "bindings/python/native/values.h"

namespace tidemark::python {
namespace {

uint32_t ToVnodeCount(nb::handle value) {
  const auto count = ToInt<uint32_t>(value, "vnode_count");
  if (count >= 1 && count <= kMaxVnodeCount) return count;
  Raise(internal::InvalidArgument("vnode_count is ", count, "; it takes 1 to ", kMaxVnodeCount));
}

Vnode VnodeOfKey(nb::handle key, nb::handle vnode_count) {
  const char* what = "a partition key that is no str";
  return VnodeOf(PyUnicode_Check(key.ptr()) ? ToText(key, what) : ToString(key, what),
                 ToVnodeCount(vnode_count));
}

nb::object Share(nb::handle index, nb::handle count, nb::handle vnode_count) {
  const auto worker = ToInt<uint32_t>(index, "index");
  const auto workers = ToInt<uint32_t>(count, "count");
  if (worker >= workers)
    Raise(internal::InvalidArgument("index is ", worker, ", which is not below the count of ",
                                    workers));
  return FromVnodes(VnodeSet::Share(worker, workers, ToVnodeCount(vnode_count)));
}

void DefineModule(nb::module_& module) {
  nb::set_leak_warnings(false);  // A daemon thread may hold a store until the process ends.
  module.attr("version") = FromText(LibraryVersion());
  Define(module, "vnode_of", &VnodeOfKey);
  Define(module, "share", &Share);
  DefineOptions(module);
  DefineRows(module);
  DefineScans(module);
  DefineTable(module);
  DefineSnapshot(module);
  DefineStats(module);
  DefineTransfer(module);
  DefineStore(module);
}

}  // namespace
}  // namespace tidemark::python

NB_MODULE(_native, module) { tidemark::python::DefineModule(module); }
