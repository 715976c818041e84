#include "journal/local_tail.h"

#include <utility>

#include "base/coding.h"
#include "base/status.h"
#include "journal/local_layout.h"
#include "journal/local_reader.h"
#include "journal/sync_mark.h"
#include "journal/volume_format.h"

namespace tidemark::internal {
namespace {

class LocalTail final : public JournalTail {
 public:
  explicit LocalTail(LocalFolder folder) : folder_(std::move(folder)) {}

  absl::StatusOr<std::string> CatchUp(Listener& listener) override {
    if (end_ > 0 && ReadOn(listener)) return "";
    TM_ASSIGN_OR_RETURN(LocalJournalState state, ReadBesideWriter(folder_, &listener));
    volume_ = {state.manifest.store_id, state.volumes.back().sequence};
    end_ = state.end;
    last_word_ = state.last_word;
    next_number_ = state.next_number;
    return std::move(state.contents.torn_tail);
  }

 private:
  enum class Outcome : uint8_t { kEnded, kTorn, kLinked, kLost };
  static constexpr size_t kWordBytes = sizeof(uint64_t);

  // False if it has lost its place.
  bool ReadOn(Listener& listener) {
    // First, or a live writer's mark could be ahead of what is read.
    const std::optional<SyncMark> mark = ReadSyncMark(folder_).value_or(std::nullopt);
    Outcome outcome = Outcome::kLinked;
    while (outcome == Outcome::kLinked) outcome = ReadVolume(listener);
    const bool has_mark = mark && mark->store_id == volume_.store_id;
    if (outcome == Outcome::kLost ||
        (has_mark ? mark->number >= next_number_ : outcome == Outcome::kTorn))
      return false;
    // It was not used again while we read, and no other store has begun after it.
    return folder_.Stat(VolumeName(volume_.sequence)).ok() &&
           absl::IsNotFound(folder_.Stat(VolumeName(volume_.sequence + 1)).status());
  }

  Outcome ReadVolume(Listener& listener) {
    const std::string name = VolumeName(volume_.sequence);
    const absl::StatusOr<std::unique_ptr<File>> file = folder_.Open(name, OpenMode::kRead);
    std::string bytes;
    const auto read = [&](uint64_t offset, uint64_t size) {
      bytes.resize(size);
      return file.ok() && ReadFully(**file, offset, bytes).value == size;
    };
    if (end_ == 0) {
      if (!read(0, kVolumeHeaderBytes) ||
          DecodeVolumeHeader(bytes, volume_, "").value_or(0) != next_number_)
        return Outcome::kLost;
      end_ = kVolumeHeaderBytes;
      last_word_ = LoadFixed<uint64_t>(&bytes[end_ - kWordBytes]);
    }
    while (read(end_ - kWordBytes, kWordBytes + kRecordHeadBytes) &&
           LoadFixed<uint64_t>(bytes.data()) == last_word_) {
      const std::optional<uint64_t> size = RecordBytesAt(bytes.substr(kWordBytes), volume_, end_);
      if (!size)
        return bytes.find_first_not_of('\0', kWordBytes) == std::string::npos ? Outcome::kEnded
                                                                              : Outcome::kTorn;
      if (*size > kMaxJournalFileBytes || !read(end_, *size)) break;
      const std::optional<VolumeRecord> record = DecodeVolumeRecord(bytes, volume_, end_);
      if (!record) return Outcome::kTorn;
      if (record->number != next_number_) break;
      if (record->kind == RecordKind::kLink) {
        ++volume_.sequence;
        end_ = 0;
        return Outcome::kLinked;
      }
      if (!listener.Add({next_number_++, std::string(record->payload), folder_.Describe(name)})
               .ok())
        break;
      end_ += *size;
      last_word_ = LoadFixed<uint64_t>(&bytes[*size - kWordBytes]);
    }
    return Outcome::kLost;
  }

  const LocalFolder folder_;
  VolumeId volume_;
  uint64_t end_ = 0;  // 0 until its header has been read.
  uint64_t last_word_ = 0;
  RecordNumber next_number_ = 0;
};

}  // namespace

std::unique_ptr<JournalTail> NewLocalTail(LocalFolder folder) {
  return std::make_unique<LocalTail>(std::move(folder));
}

}  // namespace tidemark::internal
