#include "journal/object_tail.h"

#include <utility>

namespace tidemark::internal {
namespace {

class ObjectTail final : public JournalTail {
 public:
  ObjectTail(ObjectStorage& storage, Executor& executor, uint64_t bytes)
      : storage_(storage), executor_(executor), bytes_(bytes) {}

  absl::StatusOr<std::string> CatchUp(Listener& listener) override {
    absl::Status status = reader_ ? ReadOn(listener) : DataLoss("");
    // What does not fit with what it had may be another store's.
    if (absl::IsDataLoss(status)) {
      reader_.emplace(storage_, executor_);
      origin_ = 0;
      status = ReadOn(listener);
    }
    TM_RETURN_IF_ERROR(status);
    return "";
  }

 private:
  absl::Status ReadOn(Listener& listener) {
    constexpr int kMaxRestarts = 100;
    for (int restarts = 0; restarts < kMaxRestarts;) {
      TM_ASSIGN_OR_RETURN(const bool found, reader_->CatchUp(bytes_));
      if (found && !reader_->HasStore() && reader_->is_behind()) continue;
      TM_RETURN_IF_ERROR(CheckHasStore(*reader_, storage_, found));
      const std::pair identity(reader_->manifest().store_id, reader_->fresh_starts());
      const bool goes_on = std::exchange(identity_, identity) == identity &&
                           reader_->Origin() == origin_ &&
                           reader_->manifest().keep_from <= given_ + 1;
      JournalContents contents = reader_->TakeContents(goes_on ? given_ : 0);
      origin_ = reader_->Origin();
      given_ = reader_->last();
      if (!goes_on) {
        ++restarts;
        TM_RETURN_IF_ERROR(listener.Restart(std::move(contents.manifest)));
      }
      for (JournalEntry& record : contents.records)
        TM_RETURN_IF_ERROR(listener.Add(std::move(record)));
      if (!reader_->is_behind()) return absl::OkStatus();
    }
    return Unavailable("the journal of ", storage_.Describe(""),
                       " is cut faster than it can be read");
  }

  ObjectStorage& storage_;
  Executor& executor_;
  const uint64_t bytes_;
  std::optional<ObjectReader> reader_;
  std::pair<uint64_t, uint64_t> identity_;
  RecordNumber origin_ = 0;  // These two count objects.
  RecordNumber given_ = 0;
};

}  // namespace

absl::Status CheckHasStore(const ObjectReader& reader, const Storage& storage, bool found) {
  if (found && reader.HasStore()) return absl::OkStatus();
  TM_ASSIGN_OR_RETURN(const bool is_unfinished,
                      found ? reader.HasUnfinishedExport() : absl::StatusOr<bool>(false));
  return NotFound("there is no store at ", storage.Describe(""),
                  is_unfinished ? kUnfinishedExport : "");
}

std::unique_ptr<JournalTail> NewObjectTail(ObjectStorage& storage, Executor& executor,
                                           uint64_t bytes) {
  return std::make_unique<ObjectTail>(storage, executor, bytes);
}

}  // namespace tidemark::internal
