// Times a cold scan of a dozen 2 MB files on S3, with warmup and without. The server is the tests'
// mock on a loopback socket, which holds each request back for 20 ms.

#include "tests/s3/cold_scan.h"

#include <algorithm>
#include <cstdio>
#include <thread>

#include "tests/s3/fake_s3.h"
#include "tests/s3/loopback_server.h"

namespace tidemark::test {
namespace {

constexpr std::chrono::milliseconds kAddedLatency(20);
constexpr size_t kRepeats = 5;

struct ColdScan {
  double millis = 0;
  int gets = 0;
};

// The median, each time with a new runtime and new connections.
absl::StatusOr<ColdScan> MeasureScan(const std::string& location, const S3Options& s3,
                                     Interceptor& wire, Warmup warmup) {
  std::vector<ColdScan> scans(kRepeats);
  for (ColdScan& scan : scans) {
    TM_ASSIGN_OR_RETURN(const auto store, Store::Open(location, {.read_only = true, .s3 = s3}));
    wire.TakeCounts();
    const auto start = std::chrono::steady_clock::now();
    TM_RETURN_IF_ERROR(ScanColdFiles(*store, warmup));
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    scan = {time.count(), wire.TakeCounts()["GET"]};
  }
  std::ranges::sort(scans, {}, &ColdScan::millis);
  return scans[kRepeats / 2];
}

absl::Status CompareScans() {
  const auto delay = [](const HttpRequest& request, HttpClient& server) {
    std::this_thread::sleep_for(kAddedLatency);
    return server.Send(request);
  };
  const auto wire = std::make_shared<Interceptor>(std::make_shared<FakeS3>(), delay);
  const LoopbackServer socket(wire);
  const S3Options s3 = OptionsFor(socket.endpoint());
  std::printf("vnodes  no warmup: ms  GETs/file  warmup: ms  GETs/file  speed-up\n");
  for (const uint32_t vnode_count : {1, 256}) {
    const std::string location = internal::Cat("s3://bucket/", vnode_count);
    TM_RETURN_IF_ERROR(WriteColdScanFiles(location, {.s3 = s3}, vnode_count));
    TM_ASSIGN_OR_RETURN(const ColdScan cold, MeasureScan(location, s3, *wire, Warmup::kNone));
    TM_ASSIGN_OR_RETURN(const ColdScan warm, MeasureScan(location, s3, *wire, Warmup::kDecoded));
    constexpr double kFiles = kColdScanFiles;
    std::printf("%6u  %13.0f  %9.1f  %10.0f  %9.1f  %8.2f\n", vnode_count, cold.millis,
                cold.gets / kFiles, warm.millis, warm.gets / kFiles, cold.millis / warm.millis);
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace tidemark::test

int main() {
  const absl::Status status = tidemark::test::CompareScans();
  if (!status.ok()) std::fprintf(stderr, "error: %s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
