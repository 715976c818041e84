#pragma once

#include <string>
#include <string_view>

#include "iterator/visibility.h"
#include "read/table_view.h"

namespace tidemark::internal {

struct GetRequest {
  Vnode vnode = 0;
  std::string_view key;
  KeyHash hash{};
  Epoch epoch = 0;
  EventTime min_time = kMinTime;  // The watermark's. A key watermark is the caller's to check.
  // The caller knows that the key has no version above this epoch, so such sources are not probed.
  Epoch none_above = kMaxEpoch;
};

// Where a get puts what it finds. Either may be null.
struct GetOutput {
  std::string* value = nullptr;
  EventTime* time = nullptr;

  // Whether the key is there, given its newest version.
  bool Deliver(const RowView& newest, EventTime min_time) const;
};

// Sets `row` to what a key is, given its newest version.
void DeliverTo(std::optional<Row>& row, const RowView& newest, EventTime min_time);
// The same, by a get.
absl::Status GetInto(const TableView& view, const GetRequest& request, Blocking blocking,
                     std::optional<Row>& row);

// Whether the key is there.
absl::StatusOr<bool> Get(const TableView& view, const GetRequest& request, Blocking blocking,
                         const GetOutput& out);

// The prefix's newest marker at or below `epoch`, among sources from `min_rank` up. If there is
// none, or the prefix is empty, one that hides nothing.
absl::StatusOr<Marker> FindMarker(const TableView& view, Vnode vnode, std::string_view prefix,
                                  Epoch epoch, uint64_t min_rank, Blocking blocking);

// Answers at once what is in memory, and does the rest side by side. `rows[i]` is for request i.
absl::Status MultiGet(const TableView& view, std::span<const GetRequest> requests,
                      std::span<std::optional<Row>* const> rows);

}  // namespace tidemark::internal
