// A store's tables, commits and upkeep.
#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

namespace tidemark::internal {
namespace {

// In the order of the C enumerators.
constexpr std::array kWatermarkKinds = {WatermarkKind::kAscending, WatermarkKind::kDescending,
                                        WatermarkKind::kTime};
constexpr std::array kCompressions = {Compression::kAuto, Compression::kNone, Compression::kLz4,
                                      Compression::kZstd};

template <typename Enum, size_t kCount>
uint32_t PlaceOf(Enum value, const std::array<Enum, kCount>& values) {
  return std::ranges::find(values, value) - values.begin();
}

absl::StatusOr<TableOptions> ToTableOptions(const tidemark_table_options* given) {
  TM_ASSIGN_OR_RETURN(const auto options, ReadOptions(given));
  TableOptions result{.prefix_length = options.prefix_length};
  TM_REQUIRE(options.key_format);
  TM_ASSIGN_OR_RETURN(result.key_format, KeyFormat::Parse(View(options.key_format)));
  result.prefix_fields =
      static_cast<uint32_t>(std::min<uint64_t>(options.prefix_fields, UINT32_MAX));
  if (options.vnode_count != 0) result.vnode_count = options.vnode_count;
  TM_ASSIGN_OR_RETURN(result.watermark, ReadEnum(options.watermark, kWatermarkKinds, "watermark"));
  TM_ASSIGN_OR_RETURN(result.compression,
                      ReadEnum(options.compression, kCompressions, "compression"));
  return result;
}

// It points into `key_format`.
tidemark_table_options FromTableOptions(const TableOptions& options,
                                        const std::string& key_format) {
  return {.struct_size = sizeof(tidemark_table_options),
          .vnode_count = options.vnode_count,
          .watermark = PlaceOf(options.watermark, kWatermarkKinds),
          .prefix_length = options.prefix_length,
          .compression = PlaceOf(options.compression, kCompressions),
          .key_format = Slice(key_format),
          .prefix_fields = options.prefix_fields};
}

// `call` takes the Store, and returns a status.
template <typename Call>
tidemark_error* WithStore(const tidemark_store* store, const Call& call) {
  return Guard([&] {
    TM_REQUIRE(store);
    return call(*store->store);
  });
}

}  // namespace

absl::StatusOr<CommitOptions> ToCommitOptions(const tidemark_commit_options* given) {
  TM_ASSIGN_OR_RETURN(const auto options, ReadOptions(given));
  TM_REQUIRE(options.metadata);
  CommitOptions result{.metadata = std::string(View(options.metadata)), .sync = !options.no_sync};
  if (options.has_time) result.time = FromUnixNanos(options.time_unix_nanos);
  return result;
}

extern "C" {

tidemark_error* tidemark_store_close(tidemark_store* store) {
  return WithStore(store, std::mem_fn(&Store::Close));
}

void tidemark_store_free(tidemark_store* store) { delete store; }

tidemark_error* tidemark_store_create_table(tidemark_store* store, tidemark_slice name,
                                            const tidemark_table_options* options) {
  return WithStore(store, [&](Store& opened) {
    TM_REQUIRE(name);
    TM_ASSIGN_OR_RETURN(const TableOptions converted, ToTableOptions(options));
    return opened.CreateTable(View(name), converted);
  });
}

tidemark_error* tidemark_store_alter_table(tidemark_store* store, tidemark_slice name,
                                           const tidemark_table_options* options) {
  return WithStore(store, [&](Store& opened) {
    TM_REQUIRE(name);
    TM_ASSIGN_OR_RETURN(const TableOptions converted, ToTableOptions(options));
    return opened.AlterTable(View(name), converted);
  });
}

tidemark_error* tidemark_store_drop_table(tidemark_store* store, tidemark_slice name) {
  return WithStore(store, [&](Store& opened) {
    TM_REQUIRE(name);
    return opened.DropTable(View(name));
  });
}

tidemark_error* tidemark_store_list_tables(const tidemark_store* store,
                                           void (*visit)(void* context, const tidemark_slice* name,
                                                         const tidemark_table_options* options),
                                           void* context) {
  return WithStore(store, [&](const Store& opened) {
    TM_REQUIRE(visit);
    for (const TableInfo& table : opened.ListTables()) {
      const tidemark_slice name = Slice(table.name);
      const std::string key_format = table.options.key_format.ToString();
      const tidemark_table_options options = FromTableOptions(table.options, key_format);
      visit(context, &name, &options);
    }
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_reader_table_options(const tidemark_reader* reader,
                                              tidemark_buffer* result,
                                              tidemark_table_options* options) {
  return Guard([&] {
    TM_REQUIRE(reader);
    TM_REQUIRE(result);
    TM_REQUIRE(options);
    const TableOptions table = reader->get().table_options();
    result->bytes = table.key_format.ToString();
    return WriteOptions(FromTableOptions(table, result->bytes), options);
  });
}

tidemark_error* tidemark_store_commit(tidemark_store* store, uint64_t epoch,
                                      const tidemark_commit_options* options) {
  return WithStore(store, [&](Store& opened) {
    TM_ASSIGN_OR_RETURN(const CommitOptions converted, ToCommitOptions(options));
    return opened.Commit(epoch, converted);
  });
}

tidemark_error* tidemark_store_commit_async(
    tidemark_store* store, uint64_t epoch, const tidemark_commit_options* options,
    void (*done)(void* context, const tidemark_error* error), void* context) {
  return WithStore(store, [&](Store& opened) {
    TM_REQUIRE(done);
    TM_ASSIGN_OR_RETURN(CommitOptions converted, ToCommitOptions(options));
    opened.CommitAsync(epoch, std::move(converted), [done, context](const absl::Status& status) {
      const OwnedError error(ToError(status), tidemark_error_free);
      done(context, error.get());
    });
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_store_last_commit(const tidemark_store* store, tidemark_buffer* result,
                                           tidemark_commit_info* commit) {
  return WithStore(store, [&](const Store& opened) {
    TM_REQUIRE(result);
    TM_REQUIRE(commit);
    const CommitInfo last = opened.LastCommit();
    result->bytes = last.metadata;
    *commit = {last.epoch, ToUnixNanos(last.time), Slice(result->bytes)};
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_store_list_commits(const tidemark_store* store,
                                            void (*visit)(void* context,
                                                          const tidemark_commit_info* commit),
                                            void* context) {
  return WithStore(store, [&](const Store& opened) {
    TM_REQUIRE(visit);
    for (const CommitInfo& commit : opened.ListCommits()) {
      const tidemark_commit_info info{commit.epoch, ToUnixNanos(commit.time),
                                      Slice(commit.metadata)};
      visit(context, &info);
    }
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_store_epoch_at(const tidemark_store* store, int64_t time_unix_nanos,
                                        uint64_t* epoch) {
  return WithStore(store, [&](const Store& opened) {
    TM_REQUIRE(epoch);
    TM_ASSIGN_OR_RETURN(*epoch, opened.EpochAt(FromUnixNanos(time_unix_nanos)));
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_store_rollback(tidemark_store* store, uint64_t epoch) {
  return WithStore(store, [&](Store& opened) { return opened.Rollback(epoch); });
}

tidemark_error* tidemark_store_set_retention(tidemark_store* store,
                                             const tidemark_retention* retention) {
  return WithStore(store, [&](Store& opened) {
    TM_ASSIGN_OR_RETURN(const auto given, ReadOptions(retention));
    Retention converted{.age = std::chrono::seconds(given.age_seconds)};
    if (given.commits != 0) converted.commits = given.commits;
    return opened.SetRetention(converted);
  });
}

tidemark_error* tidemark_store_get_retention(const tidemark_store* store,
                                             tidemark_retention* retention) {
  return WithStore(store, [&](const Store& opened) {
    TM_REQUIRE(retention);
    const Retention stored = opened.GetRetention();
    return WriteOptions({0, stored.commits, stored.age.count()}, retention);
  });
}

tidemark_error* tidemark_store_advance_safe_epoch(tidemark_store* store, uint64_t epoch) {
  return WithStore(store, [&](Store& opened) { return opened.AdvanceSafeEpoch(epoch); });
}

uint64_t tidemark_store_safe_epoch(const tidemark_store* store) {
  return store->store->SafeEpoch();
}

tidemark_error* tidemark_store_flush(tidemark_store* store) {
  return WithStore(store, std::mem_fn(&Store::Flush));
}

tidemark_error* tidemark_store_compact(tidemark_store* store, tidemark_slice table) {
  return WithStore(store, [&](Store& opened) {
    TM_REQUIRE(table);
    return opened.Compact(View(table));
  });
}

tidemark_error* tidemark_store_wait_for_idle(tidemark_store* store) {
  return WithStore(store, std::mem_fn(&Store::WaitForIdle));
}

tidemark_error* tidemark_store_refresh(tidemark_store* store) {
  return WithStore(store, std::mem_fn(&Store::Refresh));
}

}  // extern "C"
}  // namespace tidemark::internal
