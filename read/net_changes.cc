#include "read/net_changes.h"

#include <utility>

#include "base/status.h"
#include "read/get.h"

namespace tidemark::internal {

NetChanges::NetChanges(std::shared_ptr<const TableView> view, ChangeQuery query)
    : view_(std::move(view)),
      query_(std::move(query)),
      expiring_plan_(query_.Plan({.max_epoch = query_.from})) {
  expiring_plan_.beneath = view_->files.get();
  expiring_plan_.dead_under = query_.later.get();
  if (query_.earlier != query_.later) expiring_vnode_ = expiring_plan_.VnodeFrom(0);
  if (expiring_vnode_) expiring_.Start(*expiring_vnode_);
  status_ = Settle();
}

void NetChanges::Next() {
  if (!Valid()) return;
  is_expiry_ ? PassExpired() : written_.Next();
  status_ = Settle();
}

bool NetChanges::IsDead(Vnode vnode, std::string_view key, EventTime time) const {
  const Alive& alive = query_.later->AliveIn(vnode);
  return time < alive.min_time || !alive.keys.Contains(key);
}

void NetChanges::PassExpired() {
  expired_.reset();
  LoserTree& tree = expiring_.tree();
  for (tree.Next(); tree.Valid() && tree.repeats_key();) tree.Next();
}

absl::Status NetChanges::FindExpired() {
  LoserTree& tree = expiring_.tree();
  while (expiring_vnode_ && !expired_) {
    const Vnode vnode = *expiring_vnode_;
    if (!tree.Valid()) {
      TM_RETURN_IF_ERROR(tree.status());
      expiring_vnode_ = expiring_plan_.VnodeAfter(vnode);
      if (expiring_vnode_) expiring_.Start(*expiring_vnode_);
      continue;
    }
    // Blocks were passed over, so this need not be the key's newest version.
    const RowView& row = tree.row();
    const EventTime min_time = query_.earlier->AliveIn(vnode).min_time;
    if (!IsPresent(row, min_time) || !IsDead(vnode, row.key, row.time)) {
      tree.Next();
      continue;
    }
    const GetRequest request{vnode, row.key, HashKey(vnode, row.key), query_.from, min_time};
    TM_RETURN_IF_ERROR(GetInto(*view_, request, Blocking::kAllowed, expired_));
    if (!expired_ || !IsDead(vnode, row.key, expired_->time)) PassExpired();
  }
  return absl::OkStatus();
}

absl::Status NetChanges::Settle() {
  for (;; written_.Next()) {
    TM_RETURN_IF_ERROR(written_.status());
    TM_RETURN_IF_ERROR(FindExpired());
    if (expired_) {
      const std::pair place(*expiring_vnode_, expiring_.tree().row().key);
      is_expiry_ = is_gone_ =
          !written_.Valid() || place < std::pair(written_.vnode(), written_.key());
      if (is_expiry_) return absl::OkStatus();
      if (place == std::pair(written_.vnode(), written_.key())) PassExpired();
    }
    is_expiry_ = false;
    if (!written_.Valid()) return absl::OkStatus();
    const std::optional<Row>& after = written_.after();
    is_gone_ = !after || IsDead(written_.vnode(), written_.key(), after->time);
    if (!is_gone_ || written_.before()) return absl::OkStatus();
  }
}

}  // namespace tidemark::internal
