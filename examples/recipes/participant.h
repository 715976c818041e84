// Recipe: one worker's part in checkpoints that a coordinator declares complete only once every
// worker has committed them.
#pragma once

#include <tidemark/tidemark.h>

#include <memory>
#include <utility>

#include "tidemark/recipes/status_macros.h"

namespace tidemark::recipes {

class Participant {
 public:
  // Goes back to the last checkpoint that the coordinator has recorded; 0 if there is none.
  static absl::StatusOr<Participant> Recover(std::string_view location, Epoch completed) {
    ASSIGN_OR_RETURN(store, Store::Open(location));
    // This worker may commit any number of checkpoints that never complete.
    RETURN_IF_ERROR(store->SetRetention({.commits = Retention::kAll}));
    RETURN_IF_ERROR(store->Rollback(completed));
    RETURN_IF_ERROR(store->CreateTable("state"));
    ASSIGN_OR_RETURN(writer, store->NewWriter("state"));
    return Participant(std::move(store), std::move(writer));
  }

  Writer& state() { return writer_; }

  // Where to go on reading the input.
  absl::StatusOr<uint64_t> Offset() const {
    const CommitInfo last = store_->LastCommit();
    return last.epoch == 0 ? 0 : KeyReader(last.metadata).Uint64();
  }

  // At a barrier. Processing goes on at once; `acknowledge` tells the coordinator the outcome.
  absl::Status Checkpoint(Epoch id, uint64_t offset,
                          std::function<void(absl::Status)> acknowledge) {
    RETURN_IF_ERROR(writer_.Seal(id));
    store_->CommitAsync(id, {.metadata = Key().Uint64(offset).ToString()}, std::move(acknowledge));
    return absl::OkStatus();
  }

  // The coordinator has durably recorded `id`, so no recovery will go back further.
  absl::Status Completed(Epoch id) { return store_->AdvanceSafeEpoch(id); }

 private:
  Participant(std::unique_ptr<Store> store, Writer writer)
      : store_(std::move(store)), writer_(std::move(writer)) {}

  std::unique_ptr<Store> store_;
  Writer writer_;
};

}  // namespace tidemark::recipes
