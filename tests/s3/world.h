// Whole stores on a FakeS3, on one thread and in simulated time.
#pragma once

#include "engine/runtime/environment.h"
#include "tests/admin/stores.h"
#include "tests/s3/rig.h"
#include "tests/support/simulated_file_system.h"

namespace tidemark::test {

inline constexpr std::string_view kStoreOnS3 = "s3://bucket/store";

// A machine: a runtime, a disk, and a way to the server.
struct SimulatedHost {
  SimulatedHost(
      std::shared_ptr<HttpClient> server, uint64_t seed,
      const internal::Tuning& tuning = SmallSizes(), const RuntimeOptions& runtime = {},
      std::shared_ptr<SimulatedFileSystem> own_disk = std::make_shared<SimulatedFileSystem>())
      : executor(std::make_shared<SteppingExecutor>(seed, clock, /*width=*/64)),
        wire(std::make_shared<Interceptor>(std::move(server))),
        disk(std::move(own_disk)) {
    options.s3 = OptionsFor(kUnusedEndpoint);
    options.runtime =
        Must(internal::NewRuntime(runtime, {.file_system = disk,
                                            .clock = clock,
                                            .random = std::make_shared<SeededRandom>(seed),
                                            .executor = executor,
                                            .tuning = tuning,
                                            .http = wire}));
  }

  std::unique_ptr<Store> Open(std::string_view location = kStoreOnS3) const {
    return Must(Store::Open(location, options));
  }
  std::unique_ptr<Store> OpenReadOnly(std::string_view location = kStoreOnS3) const {
    Options read_only = options;
    read_only.read_only = true;
    return Must(Store::Open(location, read_only));
  }

  void Pause(Duration duration) const { executor->Pause(duration); }

  // How many requests `work` has to wait for, one after the other.
  int64_t RoundTripsOf(const std::function<void()>& work) const {
    constexpr std::chrono::milliseconds kLatency(20);
    wire->SetHandler([&](const HttpRequest& request, HttpClient& server) {
      Pause(kLatency);
      return server.Send(request);
    });
    const Duration start = clock->Steady();
    work();
    wire->SetHandler({});
    return (clock->Steady() - start) / kLatency;
  }

  std::shared_ptr<FakeClock> clock = std::make_shared<FakeClock>();
  std::shared_ptr<SteppingExecutor> executor;
  std::shared_ptr<Interceptor> wire;
  std::shared_ptr<SimulatedFileSystem> disk;
  Options options;
};

}  // namespace tidemark::test
