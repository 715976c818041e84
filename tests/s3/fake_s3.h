// A server that keeps S3's rules, in memory. It is an HttpClient, so it can be called directly, or
// put behind a socket with LoopbackServer. Every bucket exists. Signatures are left to MinIO.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "storage/s3/http.h"
#include "tidemark/options.h"

namespace tidemark::test {

using internal::HttpClient;
using internal::HttpFailure;
using internal::HttpRequest;
using internal::HttpResponse;

// Where real servers differ.
struct S3Quirks {
  size_t page_size = 1000;
  bool lists_backwards = false;
  bool encodes_keys = true;
  bool ignores_if_none_match = false;
  bool hides_missing_keys = false;  // With a 403.
};

// Thread-safe.
class FakeS3 final : public HttpClient {
 public:
  using Objects = std::map<std::string, std::string>;  // By "bucket/key".

  explicit FakeS3(const S3Quirks& quirks = {}) : quirks_(quirks) {}

  HttpResponse Send(const HttpRequest& request) override;

  std::vector<std::string> Keys(std::string_view prefix = "") const;
  Objects objects() const;
  void SetObjects(Objects objects);
  size_t open_uploads() const;

 private:
  struct Call;

  HttpResponse Route(const Call& call);
  HttpResponse Missing() const;
  HttpResponse Get(const Call& call) const;
  HttpResponse Put(const Call& call);
  HttpResponse List(const Call& call) const;
  HttpResponse DeleteBatch(const Call& call);
  HttpResponse ContinueUpload(const Call& call);

  const S3Quirks quirks_;
  mutable std::mutex mutex_;
  Objects objects_;
  std::map<std::string, std::map<int, std::string>> uploads_;  // Parts, by upload id.
  size_t uploads_begun_ = 0;
};

HttpResponse S3Error(int status, std::string_view code, std::string_view message = "no");
inline HttpResponse NoReply() { return {HttpFailure::kNoReply, "the reply was lost"}; }
inline HttpResponse NotSent() { return {HttpFailure::kNotSent, "the connection was refused"}; }

// What S3's price list calls the request, or "COPY", "DELETE" or "MULTIPART".
std::string KindOf(const HttpRequest& request);
// The decoded path, or for a listing its prefix.
std::string SubjectOf(const HttpRequest& request);

// Made-up credentials, and a region: with these, nothing is taken from the environment.
S3Options OptionsFor(std::string endpoint);

// Stands before a server, to count requests and to meddle with them. Thread-safe.
class Interceptor final : public HttpClient {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&, HttpClient& server)>;
  using Counts = std::map<std::string, int>;  // By KindOf.

  explicit Interceptor(std::shared_ptr<HttpClient> server, Handler handler = {})
      : server_(std::move(server)), handler_(std::move(handler)) {}

  HttpResponse Send(const HttpRequest& request) override;

  void SetHandler(Handler handler);
  // For the next `times` requests of this kind; then all is well again.
  void Meddle(std::string kind, int times, Handler handler);
  Counts TakeCounts();  // Since the last call.

 private:
  const std::shared_ptr<HttpClient> server_;
  std::mutex mutex_;
  Handler handler_;
  Counts counts_;
};

Interceptor::Handler AnswerWith(HttpResponse response);  // The server sees nothing.
HttpResponse LoseReply(const HttpRequest& request, HttpClient& server);

}  // namespace tidemark::test
