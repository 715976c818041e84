// One exchange with an HTTP server: no redirect, no proxy, and nothing of S3.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace tidemark::internal {

using HttpHeaders = std::map<std::string, std::string>;  // Names are in lower case.

struct HttpRequest {
  std::string method;
  std::string origin;  // Like "https://host:9000".
  std::string target;  // The path and the query, encoded.
  HttpHeaders headers = {};
  std::string_view body = {};
  std::span<char> into = {};  // If not empty, the body of a 2xx reply goes here, as far as it fits.
  std::string ca_bundle = {};  // A file of certificates to trust instead of the system's.
  // It fails once the line has all but stood still for this long.
  std::chrono::milliseconds patience = std::chrono::seconds(10);
  bool slow = false;  // The server may work for minutes, and sends next to nothing meanwhile.
};

enum class HttpFailure : uint8_t {
  kNone,
  kNotSent,    // The server cannot have acted on the request.
  kNoReply,    // It may have: the reply is missing or ended early.
  kUntrusted,  // Not sent, as the server's certificate could not be verified.
};

struct HttpResponse {
  std::string_view Header(const std::string& name) const {
    const auto it = headers.find(name);
    return it == headers.end() ? std::string_view() : it->second;
  }

  HttpFailure failure = HttpFailure::kNone;
  std::string failure_text = {};
  int status = 0;
  HttpHeaders headers = {};
  std::string body = {};
  bool sent_twice = false;  // A kept connection died. The server may have acted the first time.
  size_t filled = 0;        // Of the request's `into`.
  bool was_silent = false;  // It failed for the end of its patience.
};

// Thread-safe. Any number of calls can be in flight.
class HttpClient {
 public:
  virtual ~HttpClient() = default;
  virtual HttpResponse Send(const HttpRequest& request) = 0;
};

// Keeps its connections open.
std::shared_ptr<HttpClient> NewCurlClient();

// Whether it is one word of printable ASCII.
inline bool FitsInHeader(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace tidemark::internal
