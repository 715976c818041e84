#include "tests/fuzz/fuzz_store.h"

#include <algorithm>

#include "admin/inspect/verify.h"

namespace tidemark::test {
namespace {

void EditOnce(FuzzedDataProvider& input, std::string& bytes, bool may_resize) {
  const auto offset = input.ConsumeIntegralInRange<size_t>(0, bytes.size());
  const auto size = input.ConsumeIntegralInRange<size_t>(1, 10);
  const bool resize = may_resize && input.ConsumeIntegralInRange(0, 3) == 3;
  const size_t erased = resize ? input.ConsumeIntegralInRange<size_t>(0, 40) : 0;
  const std::string piece = input.ConsumeBytesAsString(size);
  if (resize) {
    bytes.replace(offset, erased, piece);
  } else {
    piece.copy(bytes.data() + offset, bytes.size() - offset);
  }
}

void ReadTable(const Snapshot& snapshot, Epoch safe_epoch, const std::string& table) {
  const auto reader = snapshot.Read(table);
  if (!reader.ok()) return;
  std::string value;
  for (const ScanOptions& options :
       {ScanOptions{}, ScanOptions{.from = "k4", .reverse = true},
        ScanOptions{.prefix = "k", .by_key = true}, ScanOptions{.since = 1}}) {
    for (Iterator row = reader->Scan(VnodeSet::All(), options); row.Valid(); row.Next()) {
      value.assign(row.value()).append(row.key());
    }
  }
  for (const std::string_view key : {"", "k3", "k6"}) reader->Get(0, key, &value).IgnoreError();
  if (auto change = snapshot.Changes(table, safe_epoch); change.ok()) {
    while (change->Valid()) change->Next();
  }
}

}  // namespace

const SampleStore& Sample() {
  static const SampleStore kSample = BuildSampleStore().value();
  return kSample;
}

void Edit(FuzzedDataProvider& input, std::string& bytes) {
  for (int edits = input.ConsumeIntegralInRange(1, 4); edits > 0; --edits)
    EditOnce(input, bytes, true);
}

void EditInPlace(FuzzedDataProvider& input, std::string& bytes) {
  for (int edits = input.ConsumeIntegralInRange(1, 4); edits > 0; --edits)
    EditOnce(input, bytes, false);
}

void Exercise(const FileImages& files) {
  internal::Tuning tuning = SmallTuning(0);
  tuning.check_versions = false;  // As in production.
  Machine machine(DiskWith(files), 1, tuning);
  internal::VerifyStore(kStorePath, {.runtime = machine.runtime}).IgnoreError();
  const auto opened = machine.Open();
  if (!opened.ok()) return;
  Store& store = **opened;
  const auto snapshot = store.NewSnapshot();
  const Epoch next = store.LastCommit().epoch + 1;
  for (const TableInfo& table : store.ListTables()) {
    if (snapshot.ok()) ReadTable(*snapshot, store.SafeEpoch(), table.name);
    if (auto writer = store.NewWriter(table.name); writer.ok()) {
      writer->Delete(0, "k5").IgnoreError();
      writer->Seal(next).IgnoreError();
    }
  }
  store.Commit(next).IgnoreError();
  store.GetStats();
  for (const TableInfo& table : store.ListTables()) store.Compact(table.name).IgnoreError();
  store.Rollback(store.SafeEpoch()).IgnoreError();
}

}  // namespace tidemark::test
