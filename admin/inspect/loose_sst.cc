#include "admin/inspect/loose_sst.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {

absl::StatusOr<LooseSst> OpenLooseSst(std::string_view path, const Options& options) {
  // Storage lists folders. In a bucket, the location cannot be one of them itself.
  const size_t name_start = path.rfind('/') + 1;
  const size_t folder_start =
      path.starts_with("s3://") ? path.rfind('/', name_start - 2) + 1 : name_start;
  if (folder_start == std::string_view("s3://").size() && folder_start < name_start) {
    return InvalidArgument(Quote(path), " is not like s3://bucket/prefix/sst/ID.sst");
  }
  const std::string_view location = name_start == 0 ? "." : path.substr(0, folder_start);
  const std::string name(path.substr(folder_start));
  const std::string folder = name.substr(0, std::max(name_start - folder_start, size_t{1}) - 1);

  LooseSst file;
  TM_ASSIGN_OR_RETURN(file.inspector, Inspector::Open(location, options));
  const std::shared_ptr<IoContext>& io = file.inspector->io();
  TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> listed, io->storage->List(folder));
  const auto found = std::ranges::find(listed, path.substr(name_start), &StoredFile::name);
  if (found == listed.end()) return NotFound("there is no file ", Quote(path));
  if (!io->storage->List(name).value_or(std::vector<StoredFile>()).empty())
    return InvalidArgument(Quote(path), " is a folder; a store's SSTs are like STORE/sst/ID.sst");
  TM_ASSIGN_OR_RETURN(file.reader, SstReader::OpenLoose(io, name, found->size));
  return file;
}

}  // namespace tidemark::internal
