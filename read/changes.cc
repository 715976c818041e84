#include "read/changes.h"

#include <utility>

#include "base/status.h"
#include "read/get.h"

namespace tidemark::internal {

Changes::Changes(const TableView& view, const ChangeQuery& query)
    : view_(view),
      plan_(query.Plan({.after_epoch = query.from, .max_epoch = query.to})),
      marker_plan_(plan_.OfMarkers(view.prefix)),
      marked_plan_(query.Plan({.max_epoch = query.to})) {
  if (query.vnodes.empty() || query.from == query.to) return;
  StartVnode(query.vnodes.front());
  status_ = Settle();
}

void Changes::Next() {
  if (!Valid()) return;
  rows_->tree().Next();
  status_ = Settle();
}

void Changes::StartVnode(Vnode vnode) {
  vnode_ = vnode;
  if (view_.HasMarkers()) markers_.Start(vnode);
  edge_ = "";
  StartUnmarked();
}

void Changes::StartUnmarked() {
  KeyRange keys = edge_ ? KeyRange{*edge_} : KeyRange{"", ""};
  if (edge_ && markers_.tree().Valid()) keys.upper = markers_.tree().row().key;
  rows_ = &written_;
  rows_->Start(vnode_, keys);
}

absl::Status Changes::StartMarked() {
  const std::string_view prefix = markers_.tree().row().key;
  // What was hidden before has not changed.
  TM_ASSIGN_OR_RETURN(
      const Marker floor,
      FindMarker(view_, vnode_, prefix, plan_.selection.after_epoch, 0, Blocking::kAllowed));
  edge_ = PrefixEnd(prefix);
  rows_ = &marked_;
  rows_->Start(vnode_, {prefix, edge_}, nullptr, nullptr, floor);
  return absl::OkStatus();
}

absl::Status Changes::Settle() {
  LoserTree& markers = markers_.tree();
  while (true) {
    TM_RETURN_IF_ERROR(markers.status());
    LoserTree& tree = rows_->tree();
    for (; tree.Valid(); tree.Next()) {
      if (tree.repeats_key()) continue;
      TM_ASSIGN_OR_RETURN(const bool differs, Compare());
      if (differs) return absl::OkStatus();
    }
    TM_RETURN_IF_ERROR(tree.status());
    if (rows_ == &marked_) {
      for (markers.Next(); markers.Valid() && markers.repeats_key();) markers.Next();
      StartUnmarked();
    } else if (markers.Valid()) {
      TM_RETURN_IF_ERROR(StartMarked());
    } else if (const std::optional<Vnode> next = plan_.VnodeAfter(vnode_)) {
      StartVnode(*next);
    } else {
      return absl::OkStatus();
    }
  }
}

absl::StatusOr<bool> Changes::Compare() {
  const RowView& row = rows_->tree().row();
  const LoserTree& markers = markers_.tree();
  if (rows_ == &marked_ &&
      Marker{markers.rank(), markers.row().epoch}.Hides(rows_->tree().rank(), row.epoch)) {
    after_.reset();
  } else {
    DeliverTo(after_, row, rows_->min_time());
  }
  const GetRequest request{vnode_, row.key, HashKey(vnode_, row.key), plan_.selection.after_epoch,
                           rows_->min_time()};
  TM_RETURN_IF_ERROR(GetInto(view_, request, Blocking::kAllowed, before_));
  return before_ != after_;
}

}  // namespace tidemark::internal
