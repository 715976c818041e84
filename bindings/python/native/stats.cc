#include "bindings/python/native/stats.h"

#include "base/stat_names.h"
#include "bindings/python/native/values.h"

namespace tidemark::python {
namespace {

nb::dict FromTableStats(const TableStats& stats) {
  nb::dict vnodes;
  for (const VnodeStats& vnode : stats.vnodes) {
    nb::dict sizes;
    sizes["bytes"] = vnode.bytes;
    sizes["rows"] = vnode.rows;
    vnodes[nb::int_(vnode.vnode)] = sizes;
  }
  nb::dict table;
  table["files"] = stats.files;
  table["bytes"] = stats.bytes;
  table["dead_bytes"] = stats.dead_bytes;
  table["rows"] = stats.rows;
  table["buffered_rows"] = stats.buffered_rows;
  table["depth"] = stats.depth;
  table["watermark_bytes"] = stats.watermark_bytes;
  table["damaged_files"] = stats.damaged_files;
  table["vnodes"] = vnodes;
  return table;
}

nb::dict ToDict(const Stats& stats) {
  nb::dict layers;
  // A name is like "write_puts".
  const auto add = [&](std::string_view name, const nb::object& value) {
    const size_t cut = name.find('_');
    layers.attr("setdefault")(FromText(name.substr(0, cut)),
                              nb::dict())[FromText(name.substr(cut + 1))] = value;
  };
  internal::VisitNumbers([&](internal::MetricKind, std::string_view name, std::string_view,
                             uint64_t number) { add(name, nb::int_(number)); },
                         stats);
  internal::VisitHistograms(
      [&](std::string_view name, std::string_view, const Histogram& latencies) {
        nb::list buckets;
        for (const uint64_t count : latencies.buckets) buckets.append(count);
        nb::dict histogram;
        histogram["count"] = latencies.count();
        histogram["sum"] = static_cast<double>(latencies.sum_nanos) / 1e9;
        histogram["buckets"] = buckets;
        add(name, histogram);
      },
      stats);
  add("write_amplification", nb::float_(stats.WriteAmplification()));
  nb::dict tables;
  for (const TableStats& table : stats.tables) tables[FromText(table.name)] = FromTableStats(table);
  layers["tables"] = tables;
  return layers;
}

// Each of `given` is the statistics of a store, and a dict of its labels.
nb::object Prometheus(const nb::list& given, bool vnodes) {
  std::vector<LabelledStats> stores;
  for (const nb::handle pair : given) {
    stores.push_back({nb::cast<const Stats&>(pair[0]), {.vnodes = vnodes}});
    for (const auto [name, value] : nb::dict(pair[1])) {
      stores.back().options.labels[ToText(name, "a label's name")] = ToText(value, "a label");
    }
  }
  return FromText(ToPrometheus(stores));
}

}  // namespace

void DefineStats(nb::module_& module) {
  nb::class_<Stats>(module, "Stats").def("to_dict", &ToDict);
  Define(module, "prometheus", &Prometheus);
}

}  // namespace tidemark::python
