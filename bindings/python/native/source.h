// What tables, scans and changes know of where their rows come from.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "bindings/python/native/calls.h"
#include "bindings/python/native/keys.h"
#include "tidemark/tidemark.h"

namespace tidemark::python {

// Immutable.
struct Source {
  // Waits without the GIL. `call` owns all that it uses.
  template <typename Call>
  auto Wait(Call call) const {
    return is_slow ? Interruptibly(std::move(call)) : WithoutGil(call);
  }

  nb::object FromTime(EventTime time) const {
    return has_times ? nb::object(nb::int_(time)) : nb::none();
  }

  std::shared_ptr<Store> store;  // So that it stays open.
  KeyCodec keys;
  bool has_times;
  bool is_slow;  // A snapshot on S3: a read is worth a thread of its own, which Ctrl-C can leave
                 // behind.
  std::shared_ptr<Turns> turns;  // A writer's, which its scans share. Null for a snapshot.
};

// An Iterator or a ChangeIterator for any number of threads. Its calls and destructor need no GIL.
template <typename Rows>
class Cursor {
 public:
  Cursor(std::shared_ptr<const Source> source, Rows rows)
      : source_(std::move(source)),
        turns_(source_->turns ? source_->turns : std::make_shared<Turns>()),
        rows_(std::move(rows)) {}
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() { Close(); }

  const Source& source() const { return *source_; }

  // `call` takes the iterator, and returns a status.
  template <typename Call>
  absl::Status With(const Call& call) {
    return turns_->Run(
        [&] { return rows_ ? call(*rows_) : internal::FailedPrecondition("the scan is closed"); });
  }

  // Passes rows until there were `max_rows`, or `visit` says that it is full. Fails only if there
  // was no row, so a failure comes after all the rows before it.
  template <typename Visit>
  absl::Status Drain(size_t max_rows, const Visit& visit) {
    return With([&](Rows& rows) {
      if (!rows.Valid()) return rows.status();
      for (bool has_room = true; has_room && max_rows-- > 0 && rows.Valid(); rows.Next()) {
        has_room = visit(std::as_const(rows));
      }
      return absl::OkStatus();
    });
  }

  void Close() {
    turns_
        ->Run([&] {
          rows_.reset();
          return absl::OkStatus();
        })
        .IgnoreError();
  }

 private:
  const std::shared_ptr<const Source> source_;
  const std::shared_ptr<Turns> turns_;
  std::optional<Rows> rows_;
};

template <typename Rows>
std::shared_ptr<Cursor<Rows>> NewCursor(std::shared_ptr<const Source> source, Rows rows) {
  return internal::ShareInProcess(new Cursor<Rows>(std::move(source), std::move(rows)));
}

}  // namespace tidemark::python
