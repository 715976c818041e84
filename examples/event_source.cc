#include "examples/event_source.h"

#include "tools/common/errors.h"
#include "tools/common/process.h"

namespace window_count {

namespace tools = tidemark::tools;

absl::StatusOr<std::unique_ptr<EventSource>> EventSource::Open(const Flags& flags) {
  TM_ASSIGN_OR_RETURN(auto records,
                      tools::RecordReader::Open(
                          flags.input, {{flags.time_column, "--time"}, {flags.key_column, "--key"}},
                          flags.input_options));
  return std::unique_ptr<EventSource>(new EventSource(flags, std::move(records)));
}

absl::StatusOr<std::optional<Event>> EventSource::Next() {
  TM_RETURN_IF_ERROR(tools::CheckInterrupt());
  TM_ASSIGN_OR_RETURN(const tools::Record* const record, records_->Next());
  if (record == nullptr) return std::optional<Event>();
  progress_.SetBytes(records_->bytes_read(), records_->size());

  TM_ASSIGN_OR_RETURN(const std::string_view text, record->Text(flags_.time_column));
  const absl::StatusOr<absl::Time> time = flags_.time_format.Parse(text);
  if (!time.ok()) return record->Locate(time.status(), record->Find(flags_.time_column));

  TM_ASSIGN_OR_RETURN(const std::string_view key, record->Text(flags_.key_column));
  if (tidemark::Key().Int64(0).String(key).view().size() > tidemark::kMaxKeyBytes) {
    return record->Locate(tools::InvalidArgument("with its window, a key has at most ",
                                                 tidemark::kMaxKeyBytes, " bytes"),
                          record->Find(flags_.key_column));
  }

  const Event event = {absl::ToUnixSeconds(*time), key};
  ++position_.events;
  // The time as it was understood, since another --time-format would make another event of it.
  position_.fingerprint =
      record->Fingerprint(position_.fingerprint + static_cast<uint64_t>(event.time));
  return std::optional(event);
}

absl::Status EventSource::SkipTo(const Position& position, bool is_end) {
  while (position_.events < position.events + (is_end ? 1 : 0)) {
    TM_ASSIGN_OR_RETURN(const std::optional<Event> event, Next());
    if (!event) break;
  }
  if (position_ == position) return absl::OkStatus();
  return tools::FailedPrecondition("the store holds the counts of ", position.events,
                                   " events of another input; pass that, or use a new --store");
}

}  // namespace window_count
