// Uses a store from main, and then again from the destructor of a global that was made before it.
//
//   exit_program LOCATION [ENDPOINT]
#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>

#include "tidemark/tidemark.h"

namespace {

void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::puts(status.ToString().c_str());
  std::fflush(nullptr);
  std::_Exit(1);
}

struct Global {
  Global() = default;
  Global(const Global&) = delete;
  Global& operator=(const Global&) = delete;
  ~Global() { Use(2); }

  // Both compresses and decompresses, on this thread.
  void Use(tidemark::Epoch epoch) const {
    absl::StatusOr<tidemark::Writer> writer = store->NewWriter("t");
    Check(writer.status());
    Check(writer->Put(0, std::to_string(epoch), std::string(1000, 'v')));
    Check(writer->Seal(epoch));
    Check(store->Commit(epoch));
    Check(store->Flush());
    Check(writer->Get(0, "1", nullptr).status());
    const auto snapshot = store->NewSnapshot();
    Check(snapshot.status());
    Check(snapshot->Read("t")->Get(0, std::to_string(epoch), nullptr).status());
  }

  std::unique_ptr<tidemark::Store> store;
} global;

}  // namespace

int main(int argc, char** argv) {
  mallopt(M_PERTURB, 0xa5);  // So that freed memory is of no use.
  tidemark::Options options;
  if (argc > 2) options.s3 = {argv[2], "us-east-1", tidemark::S3Credentials{"made-up", "made-up"}};
  auto store = tidemark::Store::Open(argv[1], options);
  Check(store.status());
  global.store = *std::move(store);
  Check(global.store->CreateTable("t", {.compression = tidemark::Compression::kZstd}));
  global.Use(1);
}
