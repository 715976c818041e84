#include "engine/read/open_scan.h"

namespace tidemark::internal {

void OpenScan::GoOnAfterLoss(std::unique_ptr<OpenScan>& scan) {
  while (scan->bookmark_ && scan->left_ > 0 && Lineage::IsLoss(scan->status())) {
    std::unique_ptr<Bookmark>& bookmark = scan->bookmark_;
    absl::StatusOr<std::shared_ptr<const TableView>> view = bookmark->lineage->Renew();
    scan->failure_ = view.status();
    if (!view.ok()) return;
    const ScanSource& source = scan->source_;
    auto next = std::make_unique<OpenScan>(
        scan->context_,
        ScanSource{*std::move(view), source.watermarks, source.epoch, source.vnodes},
        bookmark->options);
    if (const std::optional<Vnode> vnode = bookmark->vnode) {
      next->Seek(*vnode, bookmark->key);
      const RowView* row = next->row();
      if (bookmark->is_given && row != nullptr && next->vnode() == *vnode &&
          row->key == bookmark->key)
        next->Next();
    } else {
      next->Begin();
    }
    next->left_ = scan->left_;
    next->bookmark_ = std::move(bookmark);
    scan = std::move(next);
  }
}

}  // namespace tidemark::internal
