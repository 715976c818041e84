// What stands behind an Iterator: a scan in either order, with its limit. For one thread at a time.
#pragma once

#include <memory>
#include <optional>

#include "engine/read/lineage.h"
#include "read/key_order_scan.h"

namespace tidemark::internal {

class OpenScan {
 public:
  OpenScan(std::shared_ptr<StoreContext> context, ScanSource&& source, const ScanOptions& options)
      : context_(std::move(context)),
        source_(std::move(source)),
        scan_(source_, options),
        orders_by_key_(options.by_key),
        limit_(options.limit.value_or(UINT64_MAX)),
        left_(limit_) {}

  // Before Begin. Then it keeps its place, for GoOnAfterLoss.
  void Follow(std::shared_ptr<const Lineage> lineage, const ScanOptions& options) {
    bookmark_ = std::make_unique<Bookmark>(Bookmark{std::move(lineage), options});
  }
  bool follows() const { return bookmark_ != nullptr; }
  // For a scan with no row. If it has lost a file, this makes it one that goes on from there.
  static void GoOnAfterLoss(std::unique_ptr<OpenScan>& scan);

  PinnedRows& own_rows() { return scan_.own_rows(); }
  void Begin() {
    scan_.NoteOwnRows();
    if (orders_by_key_ && !IsOneVnode(source_.vnodes))
      by_key_ = std::make_unique<KeyOrderScan>(scan_, context_->resources.budget());
    if (left_ == 0) return;
    by_key_ ? by_key_->Begin() : scan_.Begin();
  }

  // Null at the end, or after an error.
  const RowView* row() const {
    if (left_ == 0 || !context_->life.is_open()) return nullptr;
    if (by_key_) return by_key_->Valid() ? &by_key_->row() : nullptr;
    return scan_.Valid() ? &scan_.row() : nullptr;
  }
  Vnode vnode() const { return by_key_ ? by_key_->vnode() : scan_.vnode(); }
  absl::Status status() const {
    TM_RETURN_IF_ERROR(context_->life.CheckOpen());
    TM_RETURN_IF_ERROR(failure_);
    return by_key_ ? by_key_->status() : scan_.status();
  }

  // There is a row. The last one within the limit is not moved past, so nothing more is read.
  void Next() {
    if (--left_ == 0 || !context_->life.is_open()) return;
    if (bookmark_) [[unlikely]]
      bookmark_->Note(vnode(), (by_key_ ? by_key_->row() : scan_.row()).key, /*given=*/true);
    by_key_ ? by_key_->Next() : scan_.Next();
  }

  void Seek(Vnode vnode, std::string_view key) {
    left_ = limit_;
    if (left_ == 0 || !context_->life.is_open()) return;
    failure_ = absl::OkStatus();
    if (bookmark_) bookmark_->Note(vnode, key, /*given=*/false);
    if (orders_by_key_ && !by_key_)
      by_key_ = std::make_unique<KeyOrderScan>(scan_, context_->resources.budget());
    by_key_ ? by_key_->Seek(vnode, key) : scan_.Seek(vnode, key);
  }

  const StoreContext& context() const { return *context_; }

 private:
  struct Bookmark {
    void Note(Vnode at, std::string_view place, bool given) {
      vnode = at;
      key = place;
      is_given = given;
    }

    std::shared_ptr<const Lineage> lineage;
    ScanOptions options;
    std::optional<Vnode> vnode = {};  // Nothing at the beginning.
    std::string key = {};
    bool is_given = false;  // The row there has been.
  };

  const std::shared_ptr<StoreContext> context_;  // First, so that it goes last.
  const ScanSource source_;
  Scan scan_;
  std::unique_ptr<KeyOrderScan> by_key_;
  const bool orders_by_key_;
  const uint64_t limit_;
  uint64_t left_;
  std::unique_ptr<Bookmark> bookmark_;
  absl::Status failure_;  // Why it could not go on.
};

}  // namespace tidemark::internal
