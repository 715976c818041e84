// Snapshots, the changes between two epochs, and following a store by them.
#include "bindings/c/batch.h"
#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

struct tidemark_snapshot {
  tidemark::Snapshot snapshot;
};

struct tidemark_changes {
  tidemark::ChangeIterator iterator;
};

namespace tidemark::internal {
namespace {

CommitInfo FromMark(const tidemark_commit_mark& mark) {
  return {.epoch = mark.epoch, .time = FromUnixNanos(mark.time_unix_nanos), .id = mark.id};
}

tidemark_commit_mark ToMark(const CommitInfo& commit) {
  return {commit.epoch, ToUnixNanos(commit.time), commit.id};
}

}  // namespace
extern "C" {

tidemark_error* tidemark_store_new_snapshot(const tidemark_store* store, const uint64_t* epoch,
                                            tidemark_snapshot** snapshot) {
  return Guard([&] {
    TM_REQUIRE_OUT(snapshot);
    TM_REQUIRE(store);
    const std::optional<Epoch> at = epoch == nullptr ? std::nullopt : std::optional(*epoch);
    TM_ASSIGN_OR_RETURN(Snapshot made, store->store->NewSnapshot(at));
    *snapshot = new tidemark_snapshot{std::move(made)};
    return absl::OkStatus();
  });
}

uint64_t tidemark_snapshot_epoch(const tidemark_snapshot* snapshot) {
  return snapshot->snapshot.epoch();
}

tidemark_error* tidemark_snapshot_read(const tidemark_snapshot* snapshot, tidemark_slice table,
                                       tidemark_reader** reader) {
  return Guard([&] {
    TM_REQUIRE_OUT(reader);
    TM_REQUIRE(snapshot);
    TM_REQUIRE(table);
    TM_ASSIGN_OR_RETURN(Reader made, snapshot->snapshot.Read(View(table)));
    *reader = new tidemark_reader{.owned = std::move(made)};
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_snapshot_changes(const tidemark_snapshot* snapshot, tidemark_slice table,
                                          uint64_t from, const tidemark_vnodes* vnodes,
                                          tidemark_changes** changes) {
  return Guard([&] {
    TM_REQUIRE_OUT(changes);
    TM_REQUIRE(snapshot);
    TM_REQUIRE(table);
    TM_ASSIGN_OR_RETURN(ChangeIterator made,
                        snapshot->snapshot.Changes(View(table), from, SetOf(vnodes)));
    *changes = new tidemark_changes{std::move(made)};
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_snapshot_commit(const tidemark_snapshot* snapshot,
                                         tidemark_commit_mark* mark) {
  return Guard([&] {
    TM_REQUIRE(snapshot);
    TM_REQUIRE(mark);
    TM_ASSIGN_OR_RETURN(const CommitInfo commit, snapshot->snapshot.Commit());
    *mark = ToMark(commit);
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_snapshot_changes_since(const tidemark_snapshot* snapshot,
                                                tidemark_slice table,
                                                const tidemark_commit_mark* seen,
                                                const tidemark_vnodes* vnodes,
                                                tidemark_changes** changes) {
  return Guard([&] {
    TM_REQUIRE_OUT(changes);
    TM_REQUIRE(snapshot);
    TM_REQUIRE(table);
    TM_REQUIRE(seen);
    TM_ASSIGN_OR_RETURN(ChangeIterator made, snapshot->snapshot.ChangesSince(
                                                 View(table), FromMark(*seen), SetOf(vnodes)));
    *changes = new tidemark_changes{std::move(made)};
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_store_wait_for_commit(tidemark_store* store,
                                               const tidemark_commit_mark* after,
                                               uint64_t timeout_millis,
                                               tidemark_commit_mark* last) {
  return Guard([&] {
    TM_REQUIRE(store);
    TM_REQUIRE(after);
    TM_REQUIRE(last);
    TM_ASSIGN_OR_RETURN(const CommitInfo commit,
                        store->store->WaitForCommit(FromMark(*after), FromMillis(timeout_millis)));
    *last = ToMark(commit);
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_snapshot_export(const tidemark_snapshot* snapshot, tidemark_slice location,
                                         const tidemark_vnodes* vnodes) {
  return Guard([&] {
    TM_REQUIRE(snapshot);
    TM_REQUIRE(location);
    return snapshot->snapshot.Export(View(location), SetOf(vnodes));
  });
}

void tidemark_snapshot_free(tidemark_snapshot* snapshot) { delete snapshot; }

tidemark_error* tidemark_changes_next_batch(tidemark_changes* changes, tidemark_buffer* result,
                                            size_t max_bytes, tidemark_change* batch,
                                            size_t capacity, size_t* count) {
  return Guard([&] {
    TM_REQUIRE(count);
    *count = 0;
    TM_REQUIRE(changes);
    TM_REQUIRE(result);
    TM_RETURN_IF_ERROR(CheckRoom(batch, capacity));
    ChangeIterator& at = changes->iterator;
    BatchBytes bytes(*result, max_bytes);
    size_t taken = 0;
    for (; taken < capacity && !bytes.full() && at.Valid(); at.Next()) {
      const tidemark_slice key = bytes.Add(at.key());
      batch[taken++] = {bytes.AddRow(at.vnode(), key, at.before()),
                        bytes.AddRow(at.vnode(), key, at.after())};
    }
    for (auto& [before, after] : std::span(batch, taken)) {
      bytes.Place(before.key);
      after.key = before.key;
      bytes.Place(before.value);
      bytes.Place(after.value);
    }
    *count = taken;
    return taken == 0 ? at.status() : absl::OkStatus();
  });
}

void tidemark_changes_free(tidemark_changes* changes) { delete changes; }

}  // extern "C"
}  // namespace tidemark::internal
