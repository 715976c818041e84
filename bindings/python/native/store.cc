#include "bindings/python/native/store.h"

#include <functional>
#include <map>

#include "bindings/python/native/options.h"
#include "bindings/python/native/snapshot.h"
#include "bindings/python/native/transfer.h"
#include "bindings/python/native/values.h"

namespace tidemark::python {
namespace {

std::string ToTableName(nb::handle name) { return ToText(name, "a table's name"); }
Epoch ToEpoch(nb::handle epoch) { return ToInt<Epoch>(epoch, "the epoch"); }

// Of (metadata, sync, time in Unix nanoseconds or None).
CommitOptions ToCommitOptions(nb::handle given) {
  CommitOptions options = {.metadata = ToString(given[0], "metadata"), .sync = ToBool(given[1])};
  if (const nb::object time = given[2]; !time.is_none()) options.time = ToWallTime(time);
  return options;
}

// `Result` is what the engine's future gives.
template <typename Result>
class PyPending {
 public:
  PyPending(std::shared_ptr<Store> store, std::future<Result> result)
      : store_(std::move(store)), result_(std::move(result)) {}

  nb::object Wait() const {
    WithoutGil([&] { result_.wait(); });
    if constexpr (std::is_same_v<Result, absl::Status>) {
      Check(result_.get());
      return nb::none();
    } else {
      return nb::cast(PyCommitFiles(store_.share(), Take(result_.get())));
    }
  }

 private:
  Held<Store> store_;
  std::shared_future<Result> result_;
};

using PendingCommit = PyPending<absl::Status>;
using PendingFiles = PyPending<absl::StatusOr<CommitFiles>>;

// Openings for writing take turns at a location. Otherwise one that Ctrl-C has left behind could
// take the store over from the next. The GIL guards the map.
std::shared_ptr<Turns> TurnsAt(const std::string& location) {
  static auto& all = *new std::map<std::string, std::shared_ptr<Turns>>;
  std::erase_if(all, [](const auto& entry) {
    return entry.second.use_count() == 1 || !entry.second->is_here();
  });
  return all.try_emplace(location, std::make_shared<Turns>()).first->second;
}

class PyStore {
 public:
  static PyStore Open(nb::handle location, nb::handle opening) {
    const std::string path = ToPath(location);
    const Options options = ToOptions(opening);
    const auto turns = options.read_only ? std::make_shared<Turns>() : TurnsAt(path);
    return {
        Take(Interruptibly([=] { return turns->Run([&] { return Store::Open(path, options); }); })),
        path.starts_with("s3://")};
  }

  void CreateTable(nb::handle name, nb::handle options) const {
    Check(Slowly(&Store::CreateTable, ToTableName(name), ToTableOptions(options)));
  }
  void AlterTable(nb::handle name, nb::handle options) const {
    Check(Slowly(&Store::AlterTable, ToTableName(name), ToTableOptions(options)));
  }
  void DropTable(nb::handle name) const { Check(Slowly(&Store::DropTable, ToTableName(name))); }
  nb::dict Tables() const {
    nb::dict tables;
    for (const auto& [name, options] : Quickly(&Store::ListTables))
      tables[FromText(name)] = FromTableOptions(options);
    return tables;
  }
  nb::object HeldVnodes() const { return FromVnodes(Quickly(&Store::HeldVnodes)); }
  nb::object VnodesOf(nb::handle table) const {
    return FromVnodes(Take(Quickly(&Store::VnodesOf, ToTableName(table))));
  }

  PyTable NewWriter(nb::handle table, nb::handle vnodes, nb::handle first_epoch,
                    bool raw_keys) const {
    Writer writer = Take(Quickly(&Store::NewWriter, ToTableName(table),
                                 WriterOptions{ToVnodes(vnodes), ToEpoch(first_epoch)}));
    const TableOptions options = writer.table_options();
    return {std::make_shared<const Source>(Source{store_.share(), KeyCodec(options, raw_keys),
                                                  options.watermark == WatermarkKind::kTime, false,
                                                  std::make_shared<Turns>()}),
            std::move(writer)};
  }

  void Commit(nb::handle epoch, nb::handle options) const {
    Check(Slowly(&Store::Commit, ToEpoch(epoch), ToCommitOptions(options)));
  }
  PendingCommit CommitAsync(nb::handle epoch, nb::handle options) const {
    const auto begin = [](Store& store, Epoch at, const CommitOptions& how) {
      return store.CommitAsync(at, how);
    };
    return {store_.share(), Slowly(begin, ToEpoch(epoch), ToCommitOptions(options))};
  }
  PendingFiles CommitAsFiles(nb::handle epoch, nb::handle options) const {
    const auto begin = [](Store& store, Epoch at, const CommitOptions& how) {
      return store.CommitAsFiles(at, how);
    };
    return {store_.share(), Slowly(begin, ToEpoch(epoch), ToCommitOptions(options))};
  }
  nb::object LastCommit() const { return FromCommit(Quickly(&Store::LastCommit)); }
  nb::list Commits() const {
    nb::list commits;
    for (const CommitInfo& commit : Quickly(&Store::ListCommits))
      commits.append(FromCommit(commit));
    return commits;
  }
  nb::object WaitForCommit(nb::handle after, int64_t millis) const {
    return FromCommit(
        Take(Slowly(&Store::WaitForCommit, ToCommit(after), std::chrono::milliseconds(millis))));
  }

  PySnapshot NewSnapshot(nb::handle epoch) const {
    return PySnapshot({store_.share(),
                       Take(Quickly(&Store::NewSnapshot, ToOptionalInt<Epoch>(epoch, "the epoch"))),
                       is_remote_});
  }
  Epoch EpochAt(nb::handle time) const { return Take(Quickly(&Store::EpochAt, ToWallTime(time))); }
  void SetRetention(nb::handle commits, nb::handle seconds) const {
    Check(Slowly(&Store::SetRetention,
                 Retention{ToOptionalInt<uint64_t>(commits, "commits").value_or(Retention::kAll),
                           std::chrono::seconds(ToInt<int64_t>(seconds, "age"))}));
  }
  nb::tuple GetRetention() const {
    const auto [commits, age] = Quickly(&Store::GetRetention);
    return nb::make_tuple(commits == Retention::kAll ? nb::none() : nb::cast(commits), age.count());
  }
  void AdvanceSafeEpoch(nb::handle epoch) const {
    Check(Slowly(&Store::AdvanceSafeEpoch, ToEpoch(epoch)));
  }
  Epoch SafeEpoch() const { return Quickly(&Store::SafeEpoch); }
  void Rollback(nb::handle epoch) const { Check(Slowly(&Store::Rollback, ToEpoch(epoch))); }

  void Flush() const { Check(Slowly(&Store::Flush)); }
  void Compact(nb::handle table) const { Check(Slowly(&Store::Compact, ToTableName(table))); }
  void WaitForIdle() const { Check(Slowly(&Store::WaitForIdle)); }
  void Refresh() const { Check(Slowly(&Store::Refresh)); }
  Stats GetStats() const { return Quickly(&Store::GetStats); }
  void Close() const { Check(Slowly(&Store::Close)); }

 private:
  PyStore(std::shared_ptr<Store> store, bool is_remote)
      : store_(std::move(store)), is_remote_(is_remote) {}

  // For calls that do no I/O.
  template <typename Call, typename... Arguments>
  std::invoke_result_t<Call, Store&, Arguments...> Quickly(Call call,
                                                           const Arguments&... arguments) const {
    Check(birthplace_.Check());
    return WithoutGil([&] { return std::invoke(call, *store_.share(), arguments...); });
  }
  template <typename Call, typename... Arguments>
  std::invoke_result_t<Call, Store&, Arguments...> Slowly(Call call,
                                                          const Arguments&... arguments) const {
    return Interruptibly(
        [=, store = store_.share()] { return std::invoke(call, *store, arguments...); });
  }

  Held<Store> store_;
  bool is_remote_;
  internal::Birthplace birthplace_;
};

}  // namespace

void DefineStore(nb::module_& module) {
  nb::class_<PendingCommit> commit(module, "PendingCommit");
  Define(commit, "wait", &PendingCommit::Wait);
  nb::class_<PendingFiles> files(module, "PendingFiles");
  Define(files, "wait", &PendingFiles::Wait);

  nb::class_<PyStore> store(module, "Store");
  Define(module, "open", &PyStore::Open);
  Define(store, "create_table", &PyStore::CreateTable);
  Define(store, "alter_table", &PyStore::AlterTable);
  Define(store, "drop_table", &PyStore::DropTable);
  Define(store, "tables", &PyStore::Tables);
  Define(store, "held_vnodes", &PyStore::HeldVnodes);
  Define(store, "vnodes_of", &PyStore::VnodesOf);
  Define(store, "writer", &PyStore::NewWriter);
  Define(store, "commit", &PyStore::Commit);
  Define(store, "commit_async", &PyStore::CommitAsync);
  Define(store, "commit_as_files", &PyStore::CommitAsFiles);
  Define(store, "last_commit", &PyStore::LastCommit);
  Define(store, "commits", &PyStore::Commits);
  Define(store, "wait_for_commit", &PyStore::WaitForCommit);
  Define(store, "snapshot", &PyStore::NewSnapshot);
  Define(store, "epoch_at", &PyStore::EpochAt);
  Define(store, "set_retention", &PyStore::SetRetention);
  Define(store, "retention", &PyStore::GetRetention);
  Define(store, "advance_safe_epoch", &PyStore::AdvanceSafeEpoch);
  Define(store, "safe_epoch", &PyStore::SafeEpoch);
  Define(store, "rollback", &PyStore::Rollback);
  Define(store, "flush", &PyStore::Flush);
  Define(store, "compact", &PyStore::Compact);
  Define(store, "wait_for_idle", &PyStore::WaitForIdle);
  Define(store, "refresh", &PyStore::Refresh);
  Define(store, "stats", &PyStore::GetStats);
  Define(store, "close", &PyStore::Close);
}

}  // namespace tidemark::python
