// Gets and scans.
#include <vector>

#include "bindings/c/batch.h"
#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

// The C++ iterator stands on a row, while the C one hands rows out. It moves only when the next
// row is asked for, which keeps the last one's bytes in place.
struct tidemark_iterator {
  // Whether it now stands on a row that was not handed out.
  bool Advance() {
    if (std::exchange(handed_out, false)) iterator.Next();
    return iterator.Valid();
  }

  tidemark::Iterator iterator;
  bool handed_out = false;
};

namespace tidemark::internal {
namespace {

// In the order of the C enumerators.
constexpr std::array kWarmups = {Warmup::kDecoded, Warmup::kRaw, Warmup::kNone};

absl::StatusOr<ScanOptions> ToScanOptions(const tidemark_scan_options* given) {
  TM_ASSIGN_OR_RETURN(const auto options, ReadOptions(given));
  TM_REQUIRE(options.from);
  TM_REQUIRE(options.to);
  TM_REQUIRE(options.prefix);
  if (options.to.size != 0 && !options.has_to) return InvalidArgument("to is set, but not has_to");
  if (options.since != 0 && !options.has_since) {
    return InvalidArgument("since is set, but not has_since");
  }
  if (options.limit != 0 && !options.has_limit) {
    return InvalidArgument("limit is set, but not has_limit");
  }
  ScanOptions result{
      .prefix = View(options.prefix), .reverse = options.reverse, .by_key = options.by_key};
  if (options.from.size != 0) result.from = View(options.from);
  if (options.has_to) result.to = View(options.to);
  if (options.has_since) result.since = options.since;
  if (options.has_limit) result.limit = options.limit;
  TM_ASSIGN_OR_RETURN(result.warmup, ReadEnum(options.warmup, kWarmups, "warmup"));
  return result;
}

// `where` is a vnode or a set.
template <typename Where>
tidemark_error* StartScan(const tidemark_reader* reader, const Where& where,
                          const tidemark_scan_options* options, tidemark_iterator** iterator) {
  return Guard([&] {
    TM_REQUIRE_OUT(iterator);
    TM_REQUIRE(reader);
    TM_ASSIGN_OR_RETURN(const ScanOptions converted, ToScanOptions(options));
    Iterator started = reader->get().Scan(where, converted);
    TM_RETURN_IF_ERROR(started.status());
    *iterator = new tidemark_iterator{std::move(started)};
    return absl::OkStatus();
  });
}

}  // namespace

extern "C" {

tidemark_error* tidemark_reader_get(const tidemark_reader* reader, uint16_t vnode,
                                    tidemark_slice key, tidemark_buffer* result,
                                    tidemark_row* row) {
  return Guard([&] {
    TM_REQUIRE(reader);
    TM_REQUIRE(key);
    TM_REQUIRE(result);
    TM_REQUIRE(row);
    TM_RETURN_IF_ERROR(CheckOutside(key, *result));
    EventTime time = 0;
    TM_ASSIGN_OR_RETURN(const bool found,
                        reader->get().Get(vnode, View(key), &result->bytes, &time));
    if (!found) result->bytes.clear();
    *row = {key, Slice(result->bytes), found ? time : 0, vnode, found};
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_reader_multi_get(const tidemark_reader* reader,
                                          const tidemark_row_key* keys, size_t count,
                                          tidemark_buffer* result, tidemark_row* rows) {
  return Guard([&] {
    TM_REQUIRE(reader);
    TM_REQUIRE(result);
    TM_REQUIRE_ARRAY(keys, count);
    TM_REQUIRE_ARRAY(rows, count);
    std::vector<RowKey> wanted;
    wanted.reserve(count);
    for (const auto& [key, vnode] : std::span(keys, count)) {
      TM_REQUIRE(key);
      TM_RETURN_IF_ERROR(CheckOutside(key, *result));
      wanted.push_back({vnode, View(key)});
    }
    std::vector<std::optional<Row>> found(count);
    TM_RETURN_IF_ERROR(reader->get().MultiGet(wanted, found));

    BatchBytes bytes(*result, 0);
    for (size_t i = 0; i < count; ++i) rows[i] = bytes.AddRow(keys[i].vnode, keys[i].key, found[i]);
    for (tidemark_row& row : std::span(rows, count)) bytes.Place(row.value);
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_reader_scan_vnode(const tidemark_reader* reader, uint16_t vnode,
                                           const tidemark_scan_options* options,
                                           tidemark_iterator** iterator) {
  return StartScan(reader, vnode, options, iterator);
}

tidemark_error* tidemark_reader_scan(const tidemark_reader* reader, const tidemark_vnodes* vnodes,
                                     const tidemark_scan_options* options,
                                     tidemark_iterator** iterator) {
  return StartScan(reader, SetOf(vnodes), options, iterator);
}

tidemark_error* tidemark_reader_get_watermark(const tidemark_reader* reader, uint16_t vnode,
                                              tidemark_buffer* result, tidemark_bound* bound,
                                              bool* found) {
  return Guard([&] {
    TM_REQUIRE(reader);
    TM_REQUIRE(result);
    TM_REQUIRE(bound);
    TM_REQUIRE(found);
    TM_ASSIGN_OR_RETURN(const std::optional<Bound> watermark, reader->get().GetWatermark(vnode));
    *found = watermark.has_value();
    *bound = {};
    if (!watermark) return absl::OkStatus();
    if (const auto* time = std::get_if<EventTime>(&*watermark)) {
      *bound = {.key = {}, .time = *time, .is_time = true};
    } else {
      result->bytes = std::get<std::string>(*watermark);
      bound->key = Slice(result->bytes);
    }
    return absl::OkStatus();
  });
}

void tidemark_reader_free(tidemark_reader* reader) {
  if (reader != nullptr && reader->owned) delete reader;
}

tidemark_error* tidemark_iterator_next(tidemark_iterator* iterator, tidemark_row* row) {
  return Guard([&] {
    TM_REQUIRE(row);
    *row = {};
    TM_REQUIRE(iterator);
    const Iterator& at = iterator->iterator;
    if (!iterator->Advance()) return at.status();
    *row = {Slice(at.key()), Slice(at.value()), at.time(), at.vnode(), true};
    iterator->handed_out = true;
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_iterator_next_batch(tidemark_iterator* iterator, tidemark_buffer* result,
                                             size_t max_bytes, tidemark_row* rows, size_t capacity,
                                             size_t* count) {
  return Guard([&] {
    TM_REQUIRE(count);
    *count = 0;
    TM_REQUIRE(iterator);
    TM_REQUIRE(result);
    TM_RETURN_IF_ERROR(CheckRoom(rows, capacity));
    const Iterator& at = iterator->iterator;
    BatchBytes bytes(*result, max_bytes);
    size_t taken = 0;
    while (taken < capacity && !bytes.full() && iterator->Advance()) {
      rows[taken++] = {bytes.Add(at.key()), bytes.Add(at.value()), at.time(), at.vnode(), true};
      iterator->handed_out = true;
    }
    for (tidemark_row& row : std::span(rows, taken)) {
      bytes.Place(row.key);
      bytes.Place(row.value);
    }
    *count = taken;
    return taken == 0 ? at.status() : absl::OkStatus();
  });
}

tidemark_error* tidemark_iterator_seek(tidemark_iterator* iterator, uint16_t vnode,
                                       tidemark_slice key) {
  return Guard([&] {
    TM_REQUIRE(iterator);
    TM_REQUIRE(key);
    // The key may be that of the last row, which moving frees.
    iterator->iterator.Seek(vnode, Key(View(key)));
    iterator->handed_out = false;
    return iterator->iterator.status();
  });
}

void tidemark_iterator_free(tidemark_iterator* iterator) { delete iterator; }

}  // extern "C"
}  // namespace tidemark::internal
