// Requests to one bucket: signed, repeated while that may help, and with their failures put in the
// store's terms.
#pragma once

#include <atomic>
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
  bool creates = false;       // It begins an object, and so says how that is encrypted.
  bool has_checksum = false;  // Of its body, as Object Lock and batch deletes demand.
};

struct S3Reply {
  absl::Status status;        // Never UNKNOWN, and names no object.
  HttpResponse http;          // Of the last attempt.
  std::string code;           // The server's word for the error, like "NoSuchKey".
  bool in_doubt = false;      // An attempt that failed may have taken effect, or may yet.
  bool was_answered = false;  // Some attempt was, in whatever way.
  std::string checksum;       // The one that was sent.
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
  // Takes the server's time for later signatures. False if the response does not give it.
  bool LearnTime(const HttpResponse& response);

  const S3Address address_;
  const S3Context context_;
  const std::string kms_key_id_;
  const std::chrono::milliseconds timeout_;
  const Duration retry_for_;
  CredentialCache credentials_;
  std::atomic<Duration> server_ahead_ = Duration::zero();  // Of our clock.
};

}  // namespace tidemark::internal
