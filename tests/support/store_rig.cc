#include "tests/support/store_rig.h"

#include "base/coding.h"
#include "base/hash.h"

namespace tidemark::test {

internal::Tuning FileForEachCommit() {
  internal::Tuning tuning;
  tuning.large_commit_bytes = 1;
  tuning.small_file_bytes = 0;
  tuning.max_depth = tuning.max_patient_depth = 1000;
  tuning.idle_waste = tuning.busy_waste = 1e12;
  return tuning;
}

std::string Noise(uint64_t seed, size_t size) {
  std::string bytes(size + 8, '\0');
  for (size_t at = 0; at < size; at += 8)
    internal::StoreFixed(bytes.data() + at, internal::Mix((seed << 24) + at));
  bytes.resize(size);
  return bytes;
}

StoreRig::StoreRig(RigOptions rig_options)
    : options(std::move(rig_options)), watch(std::make_shared<ReadWatch>(options.is_remote)) {
  Reopen();
  ThrowIfError(store->SetRetention({options.retained}));
}

void StoreRig::Reopen() {
  writer.reset();
  if (store) ThrowIfError(store->Close());
  runtime = Must(internal::NewRuntime({options.memory_bytes, 2}, {.clock = options.clock,
                                                                  .executor = options.executor,
                                                                  .wrap_storage = watch->Wrapper(),
                                                                  .tuning = options.tuning}));
  store = Must(Store::Open(location(), {.runtime = runtime}));
  ThrowIfError(store->CreateTable("t", options.table));
  writer = Must(store->NewWriter("t"));
  epoch = store->LastCommit().epoch;
  watch->Take();
}

void StoreRig::Put(Vnode vnode, std::string_view key, std::string_view value,
                   std::optional<EventTime> time) {
  ThrowIfError(time ? writer->Put(vnode, key, value, *time) : writer->Put(vnode, key, value));
}

void StoreRig::Commit(const SealOptions& seal) {
  ThrowIfError(writer->Seal(++epoch, seal));
  ThrowIfError(store->Commit(epoch, {.sync = false}));
}

Stats StoreRig::Settle() const {
  ThrowIfError(store->WaitForIdle());
  return store->GetStats();
}

size_t StoreRig::SstCount() const {
  return static_cast<size_t>(
      std::ranges::distance(std::filesystem::directory_iterator(location() + "/sst")));
}

uint64_t StoreRig::BytesIn(std::string_view folder) const {
  uint64_t bytes = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(location() + "/" + std::string(folder)))
    bytes += file.file_size();
  return bytes;
}

std::string ValueOf(const Reader& reader, Vnode vnode, std::string_view key) {
  std::string value;
  return Must(reader.Get(vnode, key, &value)) ? value : "(none)";
}

size_t CountRows(Iterator rows) {
  size_t count = 0;
  for (; rows.Valid(); rows.Next()) ++count;
  ThrowIfError(rows.status());
  return count;
}

}  // namespace tidemark::test
