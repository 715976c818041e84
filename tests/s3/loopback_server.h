// Serves HTTP on a free port of 127.0.0.1, with a thread for each connection.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>

#include "storage/s3/http.h"

namespace tidemark::test {

// A port of 127.0.0.1 that is ours, and refuses connections until `descriptor` listens.
struct LoopbackPort {
  LoopbackPort();
  LoopbackPort(const LoopbackPort&) = delete;
  LoopbackPort& operator=(const LoopbackPort&) = delete;
  ~LoopbackPort();

  int descriptor = -1;
  std::string address;  // "127.0.0.1:port"
};

class LoopbackServer {
 public:
  // `handler` answers. Where it gives a failure the connection is closed: at once, or, if it also
  // gives a status, halfway through the body.
  explicit LoopbackServer(std::shared_ptr<internal::HttpClient> handler);
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;
  ~LoopbackServer();

  std::string endpoint() const { return "http://" + port_.address; }
  int connections() const { return connections_; }  // So far.

 private:
  void Accept();

  const std::shared_ptr<internal::HttpClient> handler_;
  const LoopbackPort port_;
  std::atomic<int> connections_ = 0;
  std::thread acceptor_;
};

}  // namespace tidemark::test
