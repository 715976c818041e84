#include "bindings/python/native/keys.h"

#include <algorithm>

#include "base/key_fields.h"
#include "bindings/python/native/values.h"

namespace tidemark::python {
namespace {

bool IsAllPrefix(const TableOptions& options) {
  const KeyFormat& format = options.key_format;
  const auto is_number = [](Field field) { return field <= Field::kDouble; };
  return options.prefix_fields == format.size() ||
         (options.prefix_length == 8 * format.size() && std::ranges::all_of(format, is_number));
}

// `bytes` are exactly one field.
FieldValue ValueOf(Field field, std::string_view bytes) {
  KeyReader reader(bytes);
  switch (field) {
    case Field::kInt64:
      return *reader.Int64();
    case Field::kUint64:
      return *reader.Uint64();
    case Field::kDouble:
      return reader.Double().value_or(0);
    case Field::kString:
      return *reader.String();
    case Field::kSized:
      return *reader.Sized();
    case Field::kRest:
      break;
  }
  return std::string(bytes);
}

double ToDouble(nb::handle value) {
  if (!PyNumber_Check(value.ptr())) RaiseWrongType(value, "a key's double field", "a float");
  const nb::object number = Made(PyNumber_Float, value.ptr());
  // Two ints must not become one key.
  if (PyIndex_Check(value.ptr()) && !number.equal(Made(PyNumber_Index, value.ptr()))) {
    Raise(internal::InvalidArgument("a key's double field cannot hold this int exactly"));
  }
  return PyFloat_AS_DOUBLE(number.ptr());
}

void AppendField(Field field, nb::handle value, Key& key) {
  switch (field) {
    case Field::kInt64:
      key.Int64(ToInt<int64_t>(value, "a key's int64 field"));
      break;
    case Field::kUint64:
      key.Uint64(ToInt<uint64_t>(value, "a key's uint64 field"));
      break;
    case Field::kDouble:
      key.Double(ToDouble(value));
      break;
    case Field::kString:
      key.String(ToText(value, "a key's string field"));
      break;
    case Field::kSized:
      key.Sized(View(ToBytes(value, "a key's sized field")));
      break;
    case Field::kRest:
      key.Rest(View(ToBytes(value, "the rest of a key")));
      break;
  }
}

nb::object FromField(Field field, const FieldValue& value) {
  switch (field) {
    case Field::kInt64:
      return nb::int_(std::get<int64_t>(value));
    case Field::kUint64:
      return nb::int_(std::get<uint64_t>(value));
    case Field::kDouble:
      return nb::float_(std::get<double>(value));
    case Field::kString:
      return FromText(std::get<std::string>(value));
    default:
      return FromBytes(std::get<std::string>(value));
  }
}

}  // namespace

KeyCodec::KeyCodec(const TableOptions& options, bool is_raw)
    : format_(is_raw ? KeyFormat() : options.key_format), fields_(format_.begin(), format_.end()) {
  if (!format_.empty() && IsAllPrefix(options)) fields_.push_back(Field::kRest);
}

bool KeyCodec::Split(std::string_view key, KeyExtent extent,
                     std::vector<FieldValue>& values) const {
  values.clear();
  for (const Field field : fields_) {
    if (key.empty() && (extent == KeyExtent::kLeading || values.size() == format_.size())) break;
    const size_t size = field == Field::kRest ? key.size() : internal::FieldSize(field, key);
    if (size == 0 && field != Field::kRest) return false;
    values.push_back(ValueOf(field, key.substr(0, size)));
    // No float stands for the bits of -0.0, or of another NaN.
    if (field == Field::kDouble &&
        !key.starts_with(Key().Double(std::get<double>(values.back())).view()))
      return false;
    key.remove_prefix(size);
  }
  return key.empty();
}

Key KeyCodec::Encode(nb::handle key, KeyExtent extent) const {
  if (format_.empty()) return View(ToBytes(key, "a key without a format"));
  if (!PyTuple_Check(key.ptr())) {
    if (nb::isinstance(key, ValueType("RawKey"))) return View(ToBytes(key, "a key"));
    RaiseWrongType(key, "a key", internal::Cat("a tuple of (", format_.ToString(), ")"));
  }
  const auto values = nb::borrow<nb::tuple>(key);
  if (values.size() > fields_.size() ||
      (extent == KeyExtent::kWhole && values.size() < format_.size())) {
    Raise(internal::InvalidArgument("the table's keys are (", format_.ToString(),
                                    "), but this one has ", values.size(),
                                    values.size() == 1 ? " field" : " fields"));
  }
  Key bytes;
  for (size_t i = 0; i < values.size(); ++i) AppendField(fields_[i], values[i], bytes);
  return bytes;
}

nb::object KeyCodec::Decode(std::string_view key, KeyExtent extent) const {
  if (format_.empty()) return FromBytes(key);
  std::vector<FieldValue> values;
  values.reserve(fields_.size());
  if (!Split(key, extent, values)) return NewValue("RawKey", FromBytes(key));
  nb::object tuple = Made(PyTuple_New, static_cast<Py_ssize_t>(values.size()));
  for (size_t i = 0; i < values.size(); ++i) {
    PyTuple_SET_ITEM(tuple.ptr(), i, FromField(fields_[i], values[i]).release().ptr());
  }
  return tuple;
}

}  // namespace tidemark::python
