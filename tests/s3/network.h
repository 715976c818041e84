// A network between processes and a FakeS3, in which all follows from a seed.
//
// Each process runs on a fiber, and stops before each request and before each reply. Processes are
// paused for long; requests are turned away, lost, or delivered long after their sender gave up;
// replies are lost; any 4xx or 5xx is answered, before or after a write is applied; and outages
// outlast the client's deadline.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "tests/s3/fake_s3.h"
#include "tests/support/stepping_executor.h"

namespace tidemark::test {

class SimulatedNetwork {
 public:
  using Program = std::function<void(const std::shared_ptr<HttpClient>&)>;

  // `after_change` runs, between processes, after each request that may have changed the bucket.
  SimulatedNetwork(uint64_t seed, std::shared_ptr<FakeS3> server,
                   std::function<void()> after_change);
  ~SimulatedNetwork();

  void Spawn(const Program& program);
  // Until all processes have ended, and all late requests have arrived.
  void Run();

 private:
  class Process;
  struct LateRequest {
    uint64_t due;
    HttpRequest request;
    std::string body;
  };

  HttpResponse Deliver(const HttpRequest& request);
  void DeliverLate(uint64_t up_to);

  SeededRandom random_;
  const std::shared_ptr<FakeS3> server_;
  const std::function<void()> after_change_;
  std::vector<std::shared_ptr<Process>> processes_;
  std::vector<LateRequest> late_;
  uint64_t step_ = 0;
  bool changed_ = false;
};

}  // namespace tidemark::test
