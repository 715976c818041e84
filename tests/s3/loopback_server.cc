#include "tests/s3/loopback_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/status.h"

namespace tidemark::test {
namespace {

class Connection {
 public:
  explicit Connection(int descriptor) : descriptor_(descriptor) {}

  void Serve(internal::HttpClient& handler) {
    while (ServeOne(handler)) {
    }
    shutdown(descriptor_, SHUT_RDWR);
  }

 private:
  bool ServeOne(internal::HttpClient& handler) {
    while (received_.find("\r\n\r\n") == std::string::npos) {
      if (!Receive()) return false;
    }
    const size_t head_size = received_.find("\r\n\r\n");
    const std::vector<std::string> lines = absl::StrSplit(received_.substr(0, head_size), "\r\n");
    received_.erase(0, head_size + 4);
    const std::vector<std::string> words = absl::StrSplit(lines[0], ' ');
    internal::HttpRequest request = {.method = words.at(0), .origin = "", .target = words.at(1)};
    for (size_t i = 1; i < lines.size(); ++i) {
      const size_t colon = lines[i].find(": ");
      request.headers[absl::AsciiStrToLower(lines[i].substr(0, colon))] =
          lines[i].substr(colon + 2);
    }
    const size_t body_size = std::stoull("0" + request.headers["content-length"]);
    while (received_.size() < body_size) {
      if (!Receive()) return false;
    }
    request.body = std::string_view(received_).substr(0, body_size);
    const internal::HttpResponse response = handler.Send(request);
    received_.erase(0, body_size);
    return Answer(response);
  }

  bool Answer(const internal::HttpResponse& response) const {
    if (response.status == 0) return false;
    std::string head = internal::Cat("HTTP/1.1 ", response.status,
                                     " Status\r\nContent-Length: ", response.body.size(), "\r\n");
    for (const auto& [name, value] : response.headers) {
      head += internal::Cat(name, ": ", value, "\r\n");
    }
    const bool whole = response.failure == internal::HttpFailure::kNone;
    const std::string_view body = response.body;
    return Transmit(head + "\r\n") && Transmit(whole ? body : body.substr(0, body.size() / 2)) &&
           whole;
  }

  bool Receive() {
    std::array<char, 16384> buffer{};
    const ssize_t count = recv(descriptor_, buffer.data(), buffer.size(), 0);
    if (count > 0) received_.append(buffer.data(), static_cast<size_t>(count));
    return count > 0;
  }

  bool Transmit(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (count <= 0) return false;
      bytes.remove_prefix(static_cast<size_t>(count));
    }
    return true;
  }

  const int descriptor_;
  std::string received_;
};

}  // namespace

LoopbackPort::LoopbackPort() : descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in local{};
  local.sin_family = AF_INET;
  local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof local;
  TM_CHECK(bind(descriptor, reinterpret_cast<sockaddr*>(&local), size) == 0);
  TM_CHECK(getsockname(descriptor, reinterpret_cast<sockaddr*>(&local), &size) == 0);
  address = internal::Cat("127.0.0.1:", ntohs(local.sin_port));
}

LoopbackPort::~LoopbackPort() { close(descriptor); }

LoopbackServer::LoopbackServer(std::shared_ptr<internal::HttpClient> handler)
    : handler_(std::move(handler)) {
  TM_CHECK(listen(port_.descriptor, SOMAXCONN) == 0);
  acceptor_ = std::thread([this] { Accept(); });
}

LoopbackServer::~LoopbackServer() {
  shutdown(port_.descriptor, SHUT_RDWR);
  acceptor_.join();
}

void LoopbackServer::Accept() {
  std::vector<std::pair<int, std::thread>> served;
  while (true) {
    const int descriptor = accept4(port_.descriptor, nullptr, nullptr, SOCK_CLOEXEC);
    if (descriptor < 0 && (errno == EINTR || errno == ECONNABORTED)) continue;
    if (descriptor < 0) break;
    ++connections_;
    const int on = 1;
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    served.emplace_back(descriptor,
                        [this, descriptor] { Connection(descriptor).Serve(*handler_); });
  }
  for (auto& [descriptor, thread] : served) {
    shutdown(descriptor, SHUT_RDWR);
    thread.join();
    close(descriptor);
  }
}

}  // namespace tidemark::test
