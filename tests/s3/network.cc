#include "tests/s3/network.h"

#include <utility>

#include "tests/support/fiber.h"

namespace tidemark::test {

class SimulatedNetwork::Process final : public HttpClient {
 public:
  explicit Process(SimulatedNetwork& network) : network_(network) {}

  HttpResponse Send(const HttpRequest& request) override {
    SeededRandom& random = network_.random_;
    const bool writes = request.method != "GET";
    Yield(writes ? 12 : 50);
    if (faults_left_ == 0 && random.OneIn(20)) {
      fault_ = static_cast<Fault>(random.Below(7));
      constexpr std::array kLikely = {400, 403, 404, 408, 409, 412, 429, 500, 501, 502, 503, 507};
      status_ = random.OneIn(2) ? kLikely[random.Below(kLikely.size())]
                                : 400 + static_cast<int>(random.Below(200));
      faults_left_ = random.OneIn(12) ? kOutageRequests : 1;
    }
    const HttpResponse response = faults_left_ == 0 ? network_.Deliver(request) : Fail(request);
    if (faults_left_ == 0) Yield(50);
    return response;
  }

  Fiber fiber;
  uint64_t paused_until = 0;

 private:
  enum class Fault { kRefused, kSlowDown, kConflict, kReplyLost, kLate, kErrorBefore, kErrorAfter };
  static constexpr int kOutageRequests = 24;  // More than fit into the deadline.

  void Yield(uint64_t pause_one_in) {
    SeededRandom& random = network_.random_;
    if (random.OneIn(pause_one_in)) paused_until = network_.step_ + random.Below(500);
    fiber.Suspend();
  }

  HttpResponse Fail(const HttpRequest& request) {
    --faults_left_;
    if (fault_ == Fault::kRefused) return NotSent();
    if (fault_ == Fault::kSlowDown) return S3Error(503, "SlowDown");
    if (fault_ == Fault::kConflict) return S3Error(409, "ConditionalRequestConflict");
    if (fault_ == Fault::kErrorBefore || fault_ == Fault::kErrorAfter) {
      // A read that is told of a missing key or a wrong range cannot know better.
      if (request.method == "GET")
        return S3Error(status_ == 404 || status_ == 416 ? 500 : status_, "Trouble");
      if (fault_ == Fault::kErrorAfter) network_.Deliver(request);
      return S3Error(status_, "Trouble");
    }
    if (fault_ == Fault::kReplyLost) {
      network_.Deliver(request);
    } else if (request.method != "GET") {
      network_.late_.push_back(
          {network_.step_ + network_.random_.Below(400), request, std::string(request.body)});
    }
    return NoReply();
  }

  SimulatedNetwork& network_;
  Fault fault_ = Fault::kRefused;
  int status_ = 0;
  int faults_left_ = 0;
};

SimulatedNetwork::SimulatedNetwork(uint64_t seed, std::shared_ptr<FakeS3> server,
                                   std::function<void()> after_change)
    : random_(seed), server_(std::move(server)), after_change_(std::move(after_change)) {}

SimulatedNetwork::~SimulatedNetwork() = default;

void SimulatedNetwork::Spawn(const Program& program) {
  processes_.push_back(std::make_shared<Process>(*this));
  processes_.back()->fiber.Assign(
      [program, self = std::weak_ptr(processes_.back())] { program(self.lock()); });
}

void SimulatedNetwork::Run() {
  while (!processes_.empty()) {
    Process& process = *processes_[random_.Below(processes_.size())];
    // In bursts, so that one can get far while another stands still.
    for (uint64_t burst = 1 + random_.Below(30); burst > 0 && !process.fiber.idle(); --burst) {
      DeliverLate(++step_);
      if (process.paused_until > step_) break;
      process.fiber.Resume();
      if (std::exchange(changed_, false)) after_change_();
    }
    std::erase_if(processes_, [](const auto& other) { return other->fiber.idle(); });
  }
  DeliverLate(UINT64_MAX);
}

HttpResponse SimulatedNetwork::Deliver(const HttpRequest& request) {
  HttpResponse response = server_->Send(request);
  changed_ = changed_ || (request.method != "GET" && response.status / 100 == 2);
  return response;
}

void SimulatedNetwork::DeliverLate(uint64_t up_to) {
  for (LateRequest& late : late_) {
    if (late.due > up_to) continue;
    late.request.body = late.body;
    Deliver(late.request);
    if (std::exchange(changed_, false)) after_change_();
  }
  std::erase_if(late_, [&](const LateRequest& late) { return late.due <= up_to; });
}

}  // namespace tidemark::test
