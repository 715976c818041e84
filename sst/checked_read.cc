#include "sst/checked_read.h"

#include <algorithm>
#include <string>

#include "base/status.h"

namespace tidemark::internal {
namespace {

class CheckedReader {
 public:
  CheckedReader(SstReader& reader, size_t piece_bytes,
                absl::FunctionRef<absl::Status(std::string_view)> take)
      : reader_(reader), piece_bytes_(piece_bytes), take_(take) {}

  absl::Status Run() {
    TM_RETURN_IF_ERROR(reader_.Open(Blocking::kAllowed));
    const Index& top = reader_.top();
    for (size_t i = 0; i < top.size(); ++i) {
      TM_ASSIGN_OR_RETURN(const Partition partition, reader_.ReadPartition(i, Blocking::kAllowed));
      const Index index = partition.index();
      for (size_t j = 0; j < index.size(); ++j)
        TM_RETURN_IF_ERROR(PassFrame(index.extent(j).end()));
    }
    if (const uint64_t profile_end = reader_.footer().partitions_offset; checked_ < profile_end)
      TM_RETURN_IF_ERROR(PassFrame(profile_end));
    for (size_t i = 0; i < top.size(); ++i) TM_RETURN_IF_ERROR(PassFrame(top.extent(i).end()));
    const FileInfo& info = reader_.info();
    TM_RETURN_IF_ERROR(PassFrame(info.bytes - Footer::kBytes));

    TM_ASSIGN_OR_RETURN(const std::string_view bytes, BytesUpTo(info.bytes));
    ByteBuffer footer;
    reader_.footer().AppendTo(footer);
    if (bytes != footer.view())
      return reader_.Explain(DataLoss("its footer changed as it was read"));
    return take_(buffer_);
  }

 private:
  absl::Status PassFrame(uint64_t end) {
    TM_ASSIGN_OR_RETURN(const std::string_view frame, BytesUpTo(end));
    TM_RETURN_IF_ERROR(reader_.Explain(CheckFrame(frame, reader_.footer().id, checked_)));
    checked_ = end;
    return absl::OkStatus();
  }

  // From `checked_`. If they are not all at hand, what is checked is handed on first.
  absl::StatusOr<std::string_view> BytesUpTo(uint64_t end) {
    end = std::max(end, checked_);
    if (const uint64_t read = begin_ + buffer_.size(); end > read) {
      TM_RETURN_IF_ERROR(take_(std::string_view(buffer_).substr(0, checked_ - begin_)));
      buffer_.erase(0, checked_ - begin_);
      begin_ = checked_;
      buffer_.resize(std::min(std::max(end, read + piece_bytes_), reader_.info().bytes) - begin_);
      TM_RETURN_IF_ERROR(reader_.Explain(reader_.file()->FetchFromStorage(
          read, std::span(buffer_).subspan(read - begin_), Blocking::kAllowed)));
    }
    return std::string_view(buffer_).substr(checked_ - begin_, end - checked_);
  }

  SstReader& reader_;
  const size_t piece_bytes_;
  const absl::FunctionRef<absl::Status(std::string_view)> take_;
  std::string buffer_;
  uint64_t begin_ = 0;  // Of the buffer, in the file.
  uint64_t checked_ = 0;
};

}  // namespace

absl::Status ReadChecked(SstReader& reader, size_t piece_bytes,
                         absl::FunctionRef<absl::Status(std::string_view bytes)> take) {
  return CheckedReader(reader, piece_bytes, take).Run();
}

}  // namespace tidemark::internal
