// Requests to one bucket: signed, repeated while that may help, and with their failures put in the
// store's terms.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "base/clock.h"
#include "storage/s3/credentials.h"
#include "storage/s3/http.h"
#include "storage/s3/settings.h"
#include "storage/s3/signature.h"

namespace tidemark::internal {

// A request is repeated for this long after its first failure.
inline constexpr Duration kS3RetryDeadline = std::chrono::seconds(20);

struct S3Request {
  std::string method;
  std::string name = {};  // Under the prefix. If empty, the request is for the bucket.
  Query query = {};
  HttpHeaders headers = {};
  std::string_view body = {};
  std::span<char> into = {};
  // If not empty, a 2xx is a success only with a whole XML document of this name and no error in
  // it.
  std::string_view result = {};
  bool slow = false;
};

struct S3Reply {
  absl::Status status;        // Never UNKNOWN, and names no object.
  HttpResponse http;          // Of the last attempt.
  std::string code;           // The server's word for the error, like "NoSuchKey".
  bool in_doubt = false;      // An attempt that failed may have taken effect, or may yet.
  bool was_answered = false;  // Some attempt was, in whatever way.
};

// What a client takes from the world around it.
struct S3Context {
  std::shared_ptr<HttpClient> http;
  std::shared_ptr<Clock> clock;
  std::shared_ptr<Random> random;
  Surroundings surroundings;
};

// Thread-safe. Calls block.
class S3Client {
 public:
  S3Client(S3Address address, const S3Options& options, S3Context context);

  const S3Address& address() const { return address_; }
  std::string Describe(std::string_view name) const;  // As safe text.
  S3Reply Send(const S3Request& request);

 private:
  HttpRequest Prepare(const S3Request& request) const;

  const S3Address address_;
  const S3Context context_;
  CredentialCache credentials_;
};

}  // namespace tidemark::internal
