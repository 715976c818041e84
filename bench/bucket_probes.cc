// A job whose store is in a bucket, against the same job on the local disk.
#include <thread>

#include "base/status.h"
#include "bench/probes.h"
#include "bench/process.h"
#include "bench/tidemark_subject.h"
#include "tests/s3/fake_s3.h"
#include "tests/s3/loopback_server.h"

namespace tidemark::bench {
namespace {

constexpr std::chrono::milliseconds kAddedLatency(20);
constexpr std::chrono::seconds kBetweenCommits(1);

test::HttpResponse AnswerLate(const test::HttpRequest& request, test::HttpClient& server) {
  std::this_thread::sleep_for(kAddedLatency);
  return server.Send(request);
}

// The server is the tests' mock, on a loopback socket of the same process.
Measurement RunPaced(const Shape& shape, const std::filesystem::path& folder, bool in_bucket) {
  const test::LoopbackServer server(
      std::make_shared<test::Interceptor>(std::make_shared<test::FakeS3>(), AnswerLate));
  Trial trial(shape, folder, [&] {
    const Options options = {
        .runtime = Take(Runtime::Create({.memory_bytes = shape.memory_bytes,
                                         .cache_directory = in_bucket ? folder / "cache" : ""})),
        .s3 = test::OptionsFor(server.endpoint())};
    return NewPacedSubject(OpenStore(in_bucket ? "s3://bucket/store" : folder, shape, options),
                           shape, kBetweenCommits);
  });
  return kAggregate.run(trial);
}

}  // namespace

absl::StatusOr<Figures> MeasureBucket(Runner& runner, Size size) {
  Figures figures;
  for (const size_t mebibytes : {256, 32}) {
    const Shape shape = {.operations = size == Size::kQuick ? 6'000'000U : 30'000'000U,
                         .memory_bytes = mebibytes * kMiB};
    Figure share = {
        absl::StrCat("speed on a bucket against a local disk, with ", mebibytes, " MiB"),
        {},
        "×",
        0.5};
    for (int round = 0; round < 3; ++round) {
      const auto run = [&](bool in_bucket) {
        const Scratch folder(runner.directory());
        folder.Sync();
        return InChild([&] { return RunPaced(shape, folder.path(), in_bucket); });
      };
      TM_ASSIGN_OR_RETURN(const Measurement local, run(false));
      TM_ASSIGN_OR_RETURN(const Measurement remote, run(true));
      if (local.digest != remote.digest) return absl::DataLossError("the stores disagree");
      share.samples.push_back(local.seconds / remote.seconds);
    }
    figures.push_back(std::move(share));
  }
  return figures;
}

}  // namespace tidemark::bench
