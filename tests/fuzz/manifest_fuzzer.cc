#include "base/coding.h"
#include "base/hash.h"
#include "base/status.h"
#include "journal/local_layout.h"
#include "tests/fuzz/fuzz_store.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace internal = tidemark::internal;
  namespace test = tidemark::test;
  FuzzedDataProvider input(data, size);
  const test::SampleStore& sample = test::Sample();
  test::FileImages files =
      *input.PickValueInArray({&sample.closed, &sample.killed, &sample.exported});
  std::string& manifest =
      files.at(internal::Cat(test::kStorePath, "/", internal::kCurrentManifest));
  manifest.resize(manifest.size() - sizeof(uint64_t));
  test::Edit(input, manifest);
  internal::AppendFixed(manifest, internal::Hash(manifest));
  test::Exercise(files);
  return 0;
}
