#include "compaction/file_cutter.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace tidemark::internal {

void WrittenFiles::Append(WrittenFiles other) {
  std::ranges::move(other.entries, std::back_inserter(entries));
  std::ranges::move(other.readers, std::back_inserter(readers));
}

FileList WrittenFiles::WithSequences(uint64_t history, uint64_t present) const {
  FileList files;
  for (FileEntry entry : entries) {
    entry.sequence = entry.is_history() ? history : present;
    files.push_back(Share(std::move(entry)));
  }
  return files;
}

FileCutter::~FileCutter() {
  builder_.reset();
  if (is_unfinished_) keeper_.Abandon(options_.id, options_.cache_id);
}

absl::Status FileCutter::PrepareFor(Vnode vnode) {
  const bool goes_on = std::exchange(vnode_, vnode) == vnode;
  if (builder_) {
    if (!builder_->is_full() && !began_inside_vnode_) return absl::OkStatus();
    TM_RETURN_IF_ERROR(FinishFile(goes_on));
    began_inside_vnode_ = goes_on;
  }
  options_.id = keeper_.NewFileId();
  options_.cache_id = io_.cache.NewFileId();
  is_unfinished_ = true;
  TM_ASSIGN_OR_RETURN(std::unique_ptr<WritableFile> file, io_.storage->Create(options_.id.Path()));
  builder_ = std::make_unique<SstBuilder>(io_, std::move(file), options_);
  return absl::OkStatus();
}

absl::Status FileCutter::FinishFile(bool last_vnode_goes_on) {
  const std::unique_ptr<SstBuilder> builder = std::move(builder_);
  TM_ASSIGN_OR_RETURN(std::vector<FileEntry> entries, builder->Finish(last_vnode_goes_on));
  std::shared_ptr<SstReader> reader = keeper_.Keep(entries[0].file, options_.cache_id);
  is_unfinished_ = false;
  if (reader && !builder->tail().empty()) reader->OpenFrom(builder->tail());
  written_.Append({std::move(entries), {std::move(reader)}});
  return absl::OkStatus();
}

absl::StatusOr<WrittenFiles> FileCutter::Finish() {
  TM_RETURN_IF_ERROR(status_);
  if (builder_) TM_RETURN_IF_ERROR(FinishFile(/*last_vnode_goes_on=*/false));
  return std::move(written_);
}

}  // namespace tidemark::internal
