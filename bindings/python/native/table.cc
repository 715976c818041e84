#include "bindings/python/native/table.h"

#include <exception>
#include <vector>

#include "bindings/python/native/values.h"

namespace tidemark::python {
namespace {

constexpr std::string_view kWarmups[] = {"none", "raw",
                                         "decoded"};  // In the order of the enumerators.

// Made and destroyed with the GIL.
struct PendingPut {
  PendingPut(const Source& source, nb::handle given_vnode, nb::handle given_key,
             nb::handle given_value, nb::handle given_time)
      : vnode(ToInt<Vnode>(given_vnode, "the vnode")),
        key(source.keys.Encode(given_key)),
        owner(ToBytes(given_value, "a value")),
        value(View(owner)),
        time(ToOptionalInt<EventTime>(given_time, "the time")) {}

  absl::Status ApplyTo(Writer& writer) const {
    return time ? writer.Put(vnode, key, value, *time) : writer.Put(vnode, key, value);
  }

  Vnode vnode;
  Key key;
  nb::bytes owner;
  std::string_view value;
  std::optional<EventTime> time;
};

nb::tuple ToTuple(nb::handle value, size_t least, size_t most, std::string_view shape) {
  if (!PyTuple_Check(value.ptr()) && !PyList_Check(value.ptr()))
    RaiseWrongType(value, "each item", shape);
  nb::tuple items(value);
  if (items.size() < least || items.size() > most) {
    Raise(internal::InvalidArgument("each item must be ", shape, ", but one has ", items.size(),
                                    " parts"));
  }
  return items;
}

nb::object FromFound(const Source& source, Vnode vnode, std::string_view key,
                     const std::optional<Row>& row, bool as_row) {
  if (!row) return nb::none();
  if (!as_row) return FromBytes(row->value);
  return TupleMaker::OfRows().Make(nb::int_(vnode), source.keys.Decode(key), FromBytes(row->value),
                                   source.FromTime(row->time));
}

}  // namespace

nb::object PyTable::Options() const { return FromTableOptions(options_); }

nb::object PyTable::Get(nb::handle vnode, nb::handle key, bool as_row) const {
  const auto number = ToInt<Vnode>(vnode, "the vnode");
  const Key bytes = source().keys.Encode(key);
  const auto get = [number, bytes](const Reader& reader) -> absl::StatusOr<std::optional<Row>> {
    Row row;
    TM_ASSIGN_OR_RETURN(const bool found, reader.Get(number, bytes, &row.value, &row.time));
    return found ? std::optional(std::move(row)) : std::nullopt;
  };
  return FromFound(source(), number, bytes, Read(get), as_row);
}

nb::list PyTable::MultiGet(const nb::list& keys, bool as_rows) const {
  const auto wanted = std::make_shared<std::vector<std::pair<Vnode, Key>>>();
  wanted->reserve(keys.size());
  for (const nb::handle item : keys) {
    const nb::tuple pair = ToTuple(item, 2, 2, "(vnode, key)");
    wanted->emplace_back(ToInt<Vnode>(pair[0], "the vnode"), source().keys.Encode(pair[1]));
  }
  const auto rows =
      Read([wanted](const Reader& reader) -> absl::StatusOr<std::vector<std::optional<Row>>> {
        std::vector<RowKey> views;
        views.reserve(wanted->size());
        for (const auto& [vnode, key] : *wanted) views.push_back({vnode, key});
        std::vector<std::optional<Row>> found(views.size());
        TM_RETURN_IF_ERROR(reader.MultiGet(views, found));
        return found;
      });
  nb::list results;
  for (size_t i = 0; i < rows.size(); ++i) {
    results.append(FromFound(source(), (*wanted)[i].first, (*wanted)[i].second, rows[i], as_rows));
  }
  return results;
}

PyScan PyTable::Scan(nb::handle vnodes, nb::handle start, nb::handle stop, nb::handle prefix,
                     nb::handle since, bool reverse, bool by_key, nb::handle limit,
                     nb::handle warmup) const {
  const auto bound = [&](nb::handle key) {
    return key.is_none() ? std::nullopt
                         : std::optional(source().keys.Encode(key, KeyExtent::kLeading));
  };
  const ScanOptions options = {
      .from = bound(start),
      .to = bound(stop),
      .prefix = bound(prefix).value_or(Key()),
      .since = ToOptionalInt<EventTime>(since, "since"),
      .reverse = reverse,
      .by_key = by_key,
      .limit = ToOptionalInt<uint64_t>(limit, "limit"),
      .warmup = static_cast<Warmup>(PlaceOfName(warmup, "warmup", kWarmups))};
  return PyScan(
      Read([options, vnodes = ToVnodes(vnodes), source = table_->source()](
               const Reader& reader) -> absl::StatusOr<std::shared_ptr<Cursor<Iterator>>> {
        Iterator rows = reader.Scan(vnodes, options);
        TM_RETURN_IF_ERROR(rows.status());
        return NewCursor(source, std::move(rows));
      }));
}

nb::object PyTable::Watermark(nb::handle vnode) const {
  const std::optional<Bound> bound =
      Read([vnode = ToInt<Vnode>(vnode, "the vnode")](const Reader& reader) {
        return reader.GetWatermark(vnode);
      });
  if (!bound) return nb::none();
  const auto* key = std::get_if<std::string>(&*bound);
  return key != nullptr ? source().keys.Decode(*key, KeyExtent::kLeading)
                        : nb::int_(std::get<EventTime>(*bound));
}

void PyTable::Put(nb::handle vnode, nb::handle key, nb::handle value, nb::handle time) const {
  const PendingPut put(source(), vnode, key, value, time);
  Check(Write([&](Writer& writer) { return put.ApplyTo(writer); }));
}

void PyTable::PutMany(const nb::list& rows) const {
  std::vector<PendingPut> puts;
  puts.reserve(rows.size());
  std::exception_ptr bad_row;  // Thrown once the rows before it are in, as if each were put alone.
  try {
    for (const nb::handle item : rows) {
      const nb::tuple row = ToTuple(item, 3, 4, "(vnode, key, value) or (vnode, key, value, time)");
      puts.emplace_back(source(), row[0], row[1], row[2],
                        row.size() == 4 ? nb::handle(row[3]) : nb::handle(Py_None));
    }
  } catch (const std::exception&) {
    bad_row = std::current_exception();
  }
  Check(Write([&](Writer& writer) {
    for (const PendingPut& put : puts) TM_RETURN_IF_ERROR(put.ApplyTo(writer));
    return absl::OkStatus();
  }));
  if (bad_row) std::rethrow_exception(bad_row);
}

void PyTable::Delete(nb::handle vnode, nb::handle key) const {
  Check(Write([vnode = ToInt<Vnode>(vnode, "the vnode"), key = source().keys.Encode(key)](
                  Writer& writer) { return writer.Delete(vnode, key); }));
}

void PyTable::DeletePrefix(nb::handle vnode, nb::handle prefix) const {
  Check(Write([vnode = ToInt<Vnode>(vnode, "the vnode"),
               prefix = source().keys.Encode(prefix, KeyExtent::kLeading)](Writer& writer) {
    return writer.DeletePrefix(vnode, prefix);
  }));
}

nb::object PyTable::Append(nb::handle vnode, nb::handle prefix, nb::handle value,
                           nb::handle time) const {
  if (const auto fields = source().keys.fields();
      !fields.empty() && fields.back() != Field::kRest) {
    Raise(internal::InvalidArgument(
        "an appended key would not fit (", options_.key_format.ToString(),
        "); in a table of lists all fields are the prefix, or the last is rest"));
  }
  const nb::bytes owner = ToBytes(value, "a value");
  return source().keys.Decode(
      Take(Write([vnode = ToInt<Vnode>(vnode, "the vnode"),
                  prefix = source().keys.Encode(prefix, KeyExtent::kLeading), value = View(owner),
                  time = ToOptionalInt<EventTime>(time, "the time")](Writer& writer) {
        return time ? writer.Append(vnode, prefix, value, *time)
                    : writer.Append(vnode, prefix, value);
      })));
}

void PyTable::Seal(nb::handle epoch, const nb::list& watermarks) const {
  SealOptions options;
  for (const nb::handle pair : watermarks) {
    const nb::object given = pair[1];
    tidemark::Watermark watermark = {.vnodes = ToVnodes(pair[0]), .bound = {}};
    if (source().has_times) {
      watermark.bound = ToInt<EventTime>(given, "a time table's watermark");
    } else {
      watermark.bound = source().keys.Encode(given, KeyExtent::kLeading).ToString();
    }
    options.watermarks.push_back(std::move(watermark));
  }
  Check(Write([&, epoch = ToInt<Epoch>(epoch, "the epoch")](Writer& writer) {
    return writer.Seal(epoch, options);
  }));
}

void PyTable::Discard() const {
  Check(Write([](Writer& writer) {
    writer.Discard();
    return absl::OkStatus();
  }));
}

void PyTable::Close() const {
  WithoutGil([&] { table_->Close(); });
}

void DefineTable(nb::module_& module) {
  nb::class_<PyTable> table(module, "Table");
  Define(table, "options", &PyTable::Options);
  Define(table, "get", &PyTable::Get);
  Define(table, "multi_get", &PyTable::MultiGet);
  Define(table, "scan", &PyTable::Scan);
  Define(table, "watermark", &PyTable::Watermark);
  Define(table, "put", &PyTable::Put);
  Define(table, "put_many", &PyTable::PutMany);
  Define(table, "delete", &PyTable::Delete);
  Define(table, "delete_prefix", &PyTable::DeletePrefix);
  Define(table, "append", &PyTable::Append);
  Define(table, "seal", &PyTable::Seal);
  Define(table, "discard", &PyTable::Discard);
  Define(table, "close", &PyTable::Close);
}

}  // namespace tidemark::python
