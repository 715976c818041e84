// Python's plain values as C++ ones, and back. All need the GIL. `what` names the argument in
// errors.
#pragma once

#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "bindings/python/native/calls.h"
#include "tidemark/tidemark.h"

namespace tidemark::python {

[[noreturn]] void RaiseWrongType(nb::handle value, std::string_view what,
                                 std::string_view expected);

// Of an int, or of what stands for one, like NumPy's.
template <typename Int>
Int ToInt(nb::handle value, std::string_view what) {
  if (!PyIndex_Check(value.ptr())) RaiseWrongType(value, what, "an int");
  Int number = 0;
  if (nb::try_cast(
          PyLong_Check(value.ptr()) ? nb::borrow(value) : Made(PyNumber_Index, value.ptr()),
          number))
    return number;
  Raise(internal::InvalidArgument(what, " is out of range; it takes ",
                                  std::numeric_limits<Int>::min(), " to ",
                                  std::numeric_limits<Int>::max()));
}

template <typename Int>
std::optional<Int> ToOptionalInt(nb::handle value, std::string_view what) {
  return value.is_none() ? std::nullopt : std::optional(ToInt<Int>(value, what));
}

inline bool ToBool(nb::handle value) { return static_cast<bool>(nb::bool_(value)); }

// `names` are in the order of the enumerators.
size_t PlaceOfName(nb::handle value, std::string_view what,
                   std::span<const std::string_view> names);

// Of bytes, or a copy of another buffer of bytes, which another thread could change.
nb::bytes ToBytes(nb::handle value, std::string_view what);
inline std::string_view View(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline std::string ToString(nb::handle bytes, std::string_view what) {
  return std::string(View(ToBytes(bytes, what)));
}
inline nb::bytes FromBytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }

// A str is UTF-8, with lone surrogates for other bytes, as in file names.
std::string ToText(nb::handle value, std::string_view what);
nb::object FromText(std::string_view text);
std::string ToPath(nb::handle value);

VnodeSet ToVnodes(nb::handle value);            // Of None, an int, a str or a list.
nb::object FromVnodes(const VnodeSet& vnodes);  // None, or a frozenset.

WallTime ToWallTime(nb::handle unix_nanos);
CommitInfo ToCommit(nb::handle commit);
nb::object FromCommit(const CommitInfo& commit);
TableOptions ToTableOptions(nb::handle options);
nb::object FromTableOptions(const TableOptions& options);

inline nb::object ValueType(const char* name) { return Imported("tidemark._values", name); }

template <typename... Arguments>
nb::object NewValue(const char* type, const Arguments&... arguments) {
  return Made(PyObject_CallObject, ValueType(type).ptr(), nb::make_tuple(arguments...).ptr());
}

}  // namespace tidemark::python
