// The rows of a small commit, as its journal record carries them. Each row is
//
//   u16 vnode | u32 key size | u32 value size, or ffffffff for a delete | key | value
//
// and a put in a time table ends with its i64 time. A marker is a delete with 32768 added to its
// vnode, and hides the rows before it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "buffer/segment.h"
#include "tidemark/table.h"

namespace tidemark::internal {

// The segment holds one epoch.
std::string EncodeRows(const Segment& segment);
// DATA_LOSS if the rows are malformed, or are not ones that the table could hold.
absl::StatusOr<std::shared_ptr<const Segment>> DecodeRows(std::string_view bytes,
                                                          const TableOptions& table,
                                                          MemoryBudget& budget);

}  // namespace tidemark::internal
