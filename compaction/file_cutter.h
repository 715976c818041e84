// Writes sorted rows as a run of SSTs, for flushes and merges alike.
//
// A file that has reached its size is cut at the next key outside a marked prefix. The rectangles
// never overlap: a vnode that a cut splits gets an entry of its own on both sides.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sst/sst_builder.h"
#include "sst/sst_reader.h"

namespace tidemark::internal {

// Names new files, and owns them from then on. Thread-safe.
class FileKeeper {
 public:
  virtual ~FileKeeper() = default;
  virtual FileId NewFileId() = 0;
  // The file is whole. It is deleted when the last holder of its reader lets go.
  virtual std::shared_ptr<SstReader> Keep(std::shared_ptr<const FileInfo> info,
                                          CacheFileId cache_id) = 0;
  // The file will never be whole, and may not exist.
  virtual void Abandon(FileId id, CacheFileId cache_id) = 0;
};

// A keeper that only names the files, where their storage is cleaned up as a whole.
class FileNamer final : public FileKeeper {
 public:
  explicit FileNamer(std::function<FileId()> next) : next_(std::move(next)) {}

  FileId NewFileId() override { return next_(); }
  std::shared_ptr<SstReader> Keep(std::shared_ptr<const FileInfo> /*info*/,
                                  CacheFileId /*cache_id*/) override {
    return nullptr;
  }
  void Abandon(FileId /*id*/, CacheFileId /*cache_id*/) override {}

 private:
  std::function<FileId()> next_;
};

// Their contents are durable, but not yet their names.
struct WrittenFiles {
  std::vector<FileEntry> entries;  // Without a sequence.
  std::vector<std::shared_ptr<SstReader>> readers;

  void Append(WrittenFiles other);
  bool has_history() const { return std::ranges::any_of(entries, &FileEntry::is_history); }
  // History lies beneath the rest.
  FileList WithSequences(uint64_t history, uint64_t present) const;
  FileList WithSequencesFrom(uint64_t next) const {
    return WithSequences(next, has_history() ? next + 1 : next);
  }
};

// How a row or a marker follows what came before it.
enum class Joint : uint8_t {
  kFree,     // A file may end between them.
  kBound,    // It has another key, but belongs in the same file.
  kSameKey,  // It is an older version.
};

// For one thread at a time.
class FileCutter {
 public:
  // Borrows `io` and `keeper`.
  FileCutter(IoContext& io, FileKeeper& keeper, Codec codec, PrefixRule prefix,
             Sampling sampling = {})
      : io_(io),
        keeper_(keeper),
        options_{.id = {}, .codec = codec, .prefix = prefix, .sampling = sampling} {}
  FileCutter(const FileCutter&) = delete;
  FileCutter& operator=(const FileCutter&) = delete;
  ~FileCutter();

  // As the builder's. A marker comes before the rows under it. False after a failure, which Finish
  // gives.
  bool Add(Vnode vnode, const RowView& row, Joint joint, Successor successor = {}) {
    if (!Prepare(vnode, joint)) return false;
    builder_->Add(vnode, row, joint == Joint::kSameKey, successor);
    return builder_->status().ok();
  }
  bool AddMarker(Vnode vnode, std::string_view prefix, Epoch epoch, Joint joint) {
    if (!Prepare(vnode, joint)) return false;
    builder_->AddMarker(vnode, prefix, epoch);
    return true;
  }
  // With no rows, there is no file.
  absl::StatusOr<WrittenFiles> Finish();

 private:
  bool Prepare(Vnode vnode, Joint joint) {
    if (builder_ && (joint != Joint::kFree || (vnode == vnode_ && !builder_->is_full()))) [[likely]]
      return true;
    status_ = PrepareFor(vnode);
    return status_.ok();
  }
  absl::Status PrepareFor(Vnode vnode);
  absl::Status FinishFile(bool last_vnode_goes_on);

  IoContext& io_;
  FileKeeper& keeper_;
  SstOptions options_;
  bool is_unfinished_ = false;
  std::unique_ptr<SstBuilder> builder_;
  Vnode vnode_ = 0;
  bool began_inside_vnode_ = false;
  WrittenFiles written_;
  absl::Status status_;
};

}  // namespace tidemark::internal
