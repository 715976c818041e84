#include "read/changes.h"

#include <utility>

#include "base/status.h"
#include "read/get.h"

namespace tidemark::internal {

Changes::Changes(std::shared_ptr<const TableView> view,
                 std::shared_ptr<const VnodeWatermarks> watermarks, VnodeSet vnodes, Epoch from,
                 Epoch to)
    : view_(std::move(view)),
      watermarks_(std::move(watermarks)),
      vnodes_(std::move(vnodes)),
      plan_{.vnodes = vnodes_.intervals(),
            .selection = {.after_epoch = from, .max_epoch = to},
            .watermarks = watermarks_.get()},
      rows_(*view_, plan_) {
  if (vnodes_.empty() || from == to) return;
  vnode_ = vnodes_.front();
  rows_.Start(vnode_);
  status_ = Settle();
}

void Changes::Next() {
  if (!Valid()) return;
  rows_.tree().Next();
  status_ = Settle();
}

absl::Status Changes::Settle() {
  LoserTree& tree = rows_.tree();
  while (true) {
    for (; tree.Valid(); tree.Next()) {
      if (tree.repeats_key()) continue;
      TM_ASSIGN_OR_RETURN(const bool differs, Compare());
      if (differs) return absl::OkStatus();
    }
    const std::optional<Vnode> next = plan_.VnodeAfter(vnode_);
    if (!tree.status().ok() || !next) return tree.status();
    vnode_ = *next;
    rows_.Start(vnode_);
  }
}

absl::StatusOr<bool> Changes::Compare() {
  const RowView& row = rows_.tree().row();
  DeliverTo(after_, row, rows_.min_time());
  const GetRequest request{vnode_, row.key, HashKey(vnode_, row.key), plan_.selection.after_epoch,
                           rows_.min_time()};
  TM_RETURN_IF_ERROR(GetInto(*view_, request, Blocking::kAllowed, before_));
  return before_ != after_;
}

}  // namespace tidemark::internal
