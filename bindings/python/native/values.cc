#include "bindings/python/native/values.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/text.h"

namespace tidemark::python {
namespace {

// In the order of the enumerators.
constexpr std::string_view kWatermarkKinds[] = {"ascending", "descending", "time"};
constexpr std::string_view kCompressions[] = {"auto", "none", "lz4", "zstd"};

// NumPy's strings, numbers and arrays are buffers too.
bool IsBufferOfBytes(nb::handle value) {
  if (!PyObject_CheckBuffer(value.ptr()) || !PySequence_Check(value.ptr()) ||
      PyUnicode_Check(value.ptr()))
    return false;
  const nb::object view = Made(PyMemoryView_FromObject, value.ptr());
  return PyMemoryView_GET_BUFFER(view.ptr())->itemsize == 1;
}

}  // namespace

void RaiseWrongType(nb::handle value, std::string_view what, std::string_view expected) {
  throw nb::type_error(
      internal::Cat(what, " must be ", expected, ", not ", Py_TYPE(value.ptr())->tp_name).c_str());
}

size_t PlaceOfName(nb::handle value, std::string_view what,
                   std::span<const std::string_view> names) {
  const std::string name = ToText(value, what);
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  Raise(internal::InvalidArgument(what, " is ", internal::Quote(name), "; it takes ",
                                  absl::StrJoin(names, ", ", absl::StreamFormatter())));
}

nb::bytes ToBytes(nb::handle value, std::string_view what) {
  if (PyBytes_Check(value.ptr())) return nb::borrow<nb::bytes>(value);
  if (!IsBufferOfBytes(value)) RaiseWrongType(value, what, "bytes");
  return nb::borrow<nb::bytes>(Made(PyBytes_FromObject, value.ptr()));
}

std::string ToText(nb::handle value, std::string_view what) {
  if (!PyUnicode_Check(value.ptr())) RaiseWrongType(value, what, "a str");
  return ToString(Made(PyUnicode_AsEncodedString, value.ptr(), "utf-8", "surrogateescape"), what);
}

nb::object FromText(std::string_view text) {
  return Made(PyUnicode_DecodeUTF8, text.data(), static_cast<Py_ssize_t>(text.size()),
              "surrogateescape");
}

std::string ToPath(nb::handle value) {
  PyObject* bytes = nullptr;
  if (OrPark([&] { return PyUnicode_FSConverter(value.ptr(), static_cast<void*>(&bytes)); }) == 0)
    throw nb::python_error();
  std::string path = ToString(nb::steal(bytes), "a location");
  if (path.starts_with("s3:/") && !path.starts_with("s3://")) {
    Raise(internal::InvalidArgument(
        internal::Quote(path),
        " has lost a slash, as in a pathlib.Path; give s3://bucket/prefix as a str"));
  }
  return path;
}

VnodeSet ToVnodes(nb::handle value) {
  if (value.is_none()) return VnodeSet::All();
  if (PyUnicode_Check(value.ptr())) return Take(VnodeSet::Parse(ToText(value, "vnodes")));
  if (!PyList_Check(value.ptr())) return VnodeSet::Of({ToInt<Vnode>(value, "a vnode")});
  std::vector<Vnode> vnodes;
  for (const nb::handle vnode : value) vnodes.push_back(ToInt<Vnode>(vnode, "a vnode"));
  return VnodeSet::Of(vnodes);
}

nb::object FromVnodes(const VnodeSet& vnodes) {
  if (vnodes.is_all()) return nb::none();
  nb::list members;
  for (const Vnode vnode : vnodes) members.append(vnode);
  return Made(PyFrozenSet_New, members.ptr());
}

WallTime ToWallTime(nb::handle unix_nanos) {
  return WallTime(
      std::chrono::nanoseconds(ToInt<int64_t>(unix_nanos, "the time, in Unix nanoseconds,")));
}

CommitInfo ToCommit(nb::handle commit) {
  if (!nb::isinstance(commit, ValueType("Commit")))
    RaiseWrongType(commit, "a commit", "a tidemark.Commit");
  return {.epoch = ToInt<Epoch>(commit.attr("epoch"), "epoch"),
          .time = ToWallTime(commit.attr("time_ns")),
          .metadata = ToString(commit.attr("metadata"), "metadata"),
          .id = ToInt<uint64_t>(commit.attr("id"), "id")};
}

nb::object FromCommit(const CommitInfo& commit) {
  return NewValue("Commit", commit.epoch,
                  std::chrono::nanoseconds(commit.time.time_since_epoch()).count(),
                  FromBytes(commit.metadata), commit.id);
}

TableOptions ToTableOptions(nb::handle options) {
  return {.vnode_count = ToInt<uint32_t>(options.attr("vnode_count"), "vnode_count"),
          .watermark = static_cast<WatermarkKind>(
              PlaceOfName(options.attr("watermark"), "watermark", kWatermarkKinds)),
          .prefix_length = ToInt<uint32_t>(options.attr("prefix_length"), "prefix_length"),
          .compression = static_cast<Compression>(
              PlaceOfName(options.attr("compression"), "compression", kCompressions)),
          .key_format =
              Take(KeyFormat::Parse(ToText(nb::str(",").attr("join")(options.attr("key")), "key"))),
          .prefix_fields = ToInt<uint32_t>(options.attr("prefix_fields"), "prefix_fields")};
}

nb::object FromTableOptions(const TableOptions& options) {
  nb::list fields;
  for (const Field field : options.key_format)
    fields.append(FromText(KeyFormat({field}).ToString()));
  return NewValue("TableOptions", nb::tuple(fields), options.vnode_count,
                  FromText(kWatermarkKinds[static_cast<size_t>(options.watermark)]),
                  options.prefix_length, options.prefix_fields,
                  FromText(kCompressions[static_cast<size_t>(options.compression)]));
}

}  // namespace tidemark::python
