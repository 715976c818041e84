// What a shell holds: a store, one writer for each of its tables, and snapshots by name.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tidemark/tidemark.h"

namespace tidemark::tools {

// A call that is refused changes nothing. For one thread at a time.
class Session {
 public:
  // Without either, a read goes through the writer, or in a read-only store to the last commit.
  struct View {
    std::optional<Epoch> epoch;
    std::optional<std::string_view> snapshot;
  };

  // A table under a view. It lasts until the next call that is not const.
  struct Source {
    const Reader& reader() const { return past ? *past : *writer; }
    std::optional<EventTime> TimeOf(EventTime time) const {
      return options.watermark == WatermarkKind::kTime ? std::optional(time) : std::nullopt;
    }

    const Writer* writer = nullptr;
    std::optional<Reader> past;
    TableOptions options;
  };

  Session(std::string location, Options options)
      : location_(std::move(location)), options_(std::move(options)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { Close().IgnoreError(); }

  // Closes the store if it is open, and opens it. Only the first time can create it.
  absl::Status Open();
  absl::Status Close();
  // All calls below need this to hold.
  bool is_open() const { return store_ != nullptr; }
  Store& store() const { return *store_; }

  absl::Status CreateTable(const std::string& name, const TableOptions& options);
  absl::Status AlterTable(const std::string& name, const TableOptions& options);
  absl::Status DropTable(const std::string& name);
  absl::StatusOr<TableOptions> OptionsOf(const std::string& table) const;

  absl::Status Write(const std::string& table,
                     absl::FunctionRef<absl::Status(Writer&, const KeyFormat&)> write);
  // Checked now, so that it cannot fail the seal that hands it over.
  absl::Status SetWatermark(const std::string& table, Watermark watermark);
  absl::Status Seal(Epoch epoch);
  absl::Status Commit(Epoch epoch, const CommitOptions& options);
  absl::Status Rollback(Epoch epoch);
  absl::Status Refresh();

  absl::Status TakeSnapshot(const std::string& name, std::optional<Epoch> epoch);
  absl::Status ReleaseSnapshot(const std::string& name);
  absl::StatusOr<Source> Read(const std::string& table, const View& view) const;

 private:
  struct Table {
    TableOptions options;
    std::optional<Writer> writer = {};  // None in a read-only store.
    SealOptions next_seal = {};
    bool has_unsealed = false;
  };

  absl::Status CheckWritable() const;
  absl::StatusOr<Writer*> WriterOf(const std::string& table);
  absl::Status Attach(const TableInfo& info);
  absl::Status AttachAll();
  void DetachAll();

  const std::string location_;
  Options options_;
  std::unique_ptr<Store> store_;
  std::map<std::string, Table> tables_;
  std::map<std::string, Snapshot, std::less<>> snapshots_;
  Epoch last_seal_ = 0;  // At least the last commit.
};

}  // namespace tidemark::tools
