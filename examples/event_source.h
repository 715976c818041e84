// The events of a file, and a position among them that a later run can return to.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "examples/window_count_flags.h"
#include "tools/common/progress.h"
#include "tools/records/record_reader.h"

namespace window_count {

struct Event {
  int64_t time;          // Unix seconds.
  std::string_view key;  // Lasts until the next event.
};

struct Position {
  uint64_t events = 0;
  // Of those events. It tells another input from the same one, also in a pipe, and still lets a
  // broken line further on be mended.
  uint64_t fingerprint = 0;

  bool operator==(const Position&) const = default;
};

class EventSource {
 public:
  static absl::StatusOr<std::unique_ptr<EventSource>> Open(const Flags& flags);

  // Nothing at the end of the input.
  absl::StatusOr<std::optional<Event>> Next();
  const Position& position() const { return position_; }
  // FAILED_PRECONDITION unless this input passes through `position`, or with `is_end` ends there.
  absl::Status SkipTo(const Position& position, bool is_end);

  void HideProgress() { progress_.Finish(); }

 private:
  EventSource(const Flags& flags, std::unique_ptr<tidemark::tools::RecordReader> records)
      : flags_(flags), records_(std::move(records)) {}

  const Flags& flags_;
  std::unique_ptr<tidemark::tools::RecordReader> records_;
  tidemark::tools::Progress progress_{"counting"};
  Position position_;
};

}  // namespace window_count
