#include "storage/s3/client.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/text.h"
#include "storage/s3/xml.h"

namespace tidemark::internal {
namespace {

constexpr Duration kFirstPause = std::chrono::milliseconds(20);
constexpr Duration kLongestPause = std::chrono::seconds(2);
constexpr size_t kMaxServerText = 300;

// A server at work on a slow request says so about every ten seconds.
constexpr int kSlowPatiences = 3;

enum class Next : uint8_t { kReturn, kRetry, kRenewCredentials, kSetClock };

// What to make of one attempt.
struct Verdict {
  absl::StatusCode status = absl::StatusCode::kOk;
  Next next = Next::kReturn;
  bool in_doubt = false;
  std::string code = {};
  std::string text = {};
};

// A server may echo the request, so what it says is cleared of our secrets.
std::string ServerText(std::string_view text, const S3Credentials& credentials) {
  std::string cleared(text);
  for (const std::string& secret : {credentials.session_token, credentials.secret_access_key}) {
    if (!secret.empty()) absl::StrReplaceAll({{secret, "(secret)"}}, &cleared);
  }
  return Escape(cleared.substr(0, kMaxServerText));
}

bool IsOneOf(std::string_view code, std::initializer_list<std::string_view> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

Verdict JudgeError(int http_status, std::string_view code) {
  using absl::StatusCode;
  if (IsOneOf(code, {"ExpiredToken", "TokenRefreshRequired", "InvalidToken", "InvalidTokenId",
                     "InvalidAccessKeyId"})) {
    return {StatusCode::kPermissionDenied, Next::kRenewCredentials};
  }
  if (code == "RequestTimeTooSkewed") return {StatusCode::kPermissionDenied, Next::kSetClock};
  if (code.starts_with("Throttl") ||
      IsOneOf(code,
              {"SlowDown", "RequestThrottled", "RequestThrottledException", "RequestLimitExceeded",
               "TooManyRequestsException", "BandwidthLimitExceeded", "KMS.ThrottlingException"})) {
    return {StatusCode::kUnavailable, Next::kRetry};
  }
  if (code.starts_with("KMS.") && http_status / 100 == 4) return {StatusCode::kPermissionDenied};
  if (http_status == 507 || IsOneOf(code, {"QuotaExceeded", "XMinioAdminBucketQuotaExceeded"})) {
    return {StatusCode::kResourceExhausted};
  }
  if (http_status == 401 || http_status == 403 || code == "AccessDenied") {
    return {StatusCode::kPermissionDenied};
  }
  // S3 always gives a code. A bare 404 comes from a gateway whose server is away.
  if (http_status == 404 && code.empty()) return {StatusCode::kUnavailable, Next::kRetry};
  if (http_status == 404 || IsOneOf(code, {"NoSuchKey", "NoSuchUpload"})) {
    return {StatusCode::kNotFound};
  }
  if (http_status == 416) return {StatusCode::kDataLoss};
  if (http_status == 501) return {StatusCode::kFailedPrecondition};
  if (http_status / 100 == 3 || IsOneOf(code, {"AuthorizationHeaderMalformed", "InvalidBucketName",
                                               "IllegalLocationConstraintException"})) {
    return {StatusCode::kInvalidArgument};
  }
  const bool may_pass =
      http_status / 100 != 4 || http_status == 408 || http_status == 409 || http_status == 429 ||
      IsOneOf(code, {"RequestTimeout", "IncompleteBody", "BadDigest", "XAmzContentSHA256Mismatch"});
  return {StatusCode::kUnavailable, may_pass ? Next::kRetry : Next::kReturn};
}

// With no Content-Length, only the Content-Range tells a closed connection from the body's end.
bool EndedEarly(const S3Request& request, const HttpResponse& response) {
  const std::vector<std::string> parts =
      absl::StrSplit(std::string(response.Header("content-range")), absl::ByAnyChar(" -/"));
  uint64_t first = 0;
  uint64_t last = 0;
  return parts.size() > 2 && absl::SimpleAtoi(parts[1], &first) &&
         absl::SimpleAtoi(parts[2], &last) &&
         response.filled < std::min<uint64_t>(last - first + 1, request.into.size());
}

// A batch delete reports errors inside its result, key by key. A key that is gone already is none.
pugi::xml_node ErrorIn(const pugi::xml_node root) {
  if (std::string_view(root.name()) == "Error") return root;
  for (const pugi::xml_node error : root.children("Error")) {
    if (std::string_view(error.child_value("Code")) != "NoSuchKey") return error;
  }
  return {};
}

Verdict Judge(const S3Request& request, const HttpResponse& response,
              const S3Credentials& credentials) {
  if (response.failure != HttpFailure::kNone) {
    return {.status = absl::StatusCode::kUnavailable,
            .next = response.failure == HttpFailure::kUntrusted ? Next::kReturn : Next::kRetry,
            .in_doubt = response.failure == HttpFailure::kNoReply,
            .text = Cat("failed: ", ServerText(response.failure_text, credentials))};
  }
  const bool accepted = response.status / 100 == 2;
  if (accepted && EndedEarly(request, response))
    return {.status = absl::StatusCode::kUnavailable, .next = Next::kRetry, .text = "ended early"};
  if (accepted && request.result.empty()) return {};

  pugi::xml_document document;
  const pugi::xml_node root = ParseXml(response.body, document);
  const pugi::xml_node error = ErrorIn(root);
  if (accepted && root.name() == request.result && !error) return {};

  const std::string_view code = error.child_value("Code");
  Verdict verdict = JudgeError(response.status, code);
  // A gateway can say any of these of a request that the server has carried out, or still will.
  verdict.in_doubt =
      accepted || response.status / 100 == 5 || response.status == 408 || code == "RequestTimeout";
  verdict.code = code;
  verdict.text = Cat("answered ", response.status);
  if (error) {
    const std::string said = Cat(code, ": ", error.child_value("Message"));
    verdict.text += Cat(" ", ServerText(said, credentials));
  } else if (accepted) {
    verdict.text += Cat(" without a whole ", request.result);
  }
  if (const std::string_view region = response.Header("x-amz-bucket-region");
      !region.empty() && verdict.status == absl::StatusCode::kInvalidArgument) {
    verdict.text += Cat("; the bucket's region is ", ServerText(region, credentials));
  }
  return verdict;
}

// Pauses that double, each between half its length and all of it, so that clients fall out of step.
class Backoff {
 public:
  Backoff(Clock& clock, Random& random, Duration span)
      : clock_(clock), random_(random), span_(span) {}

  // False once the deadline has passed.
  bool Pause() {
    const Duration now = clock_.Steady();
    deadline_ = std::min(deadline_, now + span_);
    if (now >= deadline_) return false;
    const Duration half = pause_ / 2;
    const Duration jitter(random_.Next() % static_cast<uint64_t>(half.count()));
    clock_.Sleep(std::min(half + jitter, deadline_ - now));
    pause_ = std::min(2 * pause_, kLongestPause);
    return true;
  }

 private:
  Clock& clock_;
  Random& random_;
  const Duration span_;
  Duration pause_ = kFirstPause;
  Duration deadline_ = Duration::max();
};

}  // namespace

S3Client::S3Client(S3Address address, const S3Options& options, S3Context context)
    : address_(std::move(address)),
      context_(std::move(context)),
      kms_key_id_(options.kms_key_id),
      timeout_(options.timeout),
      retry_for_(options.retry_for),
      credentials_(options, context_) {}

std::string S3Client::Describe(std::string_view name) const {
  std::string location = Cat("s3://", address_.bucket, "/", address_.prefix, name);
  if (location.ends_with('/')) location.pop_back();
  return Quote(location);
}

HttpRequest S3Client::Prepare(const S3Request& request) const {
  std::string target = address_.bucket_path;
  if (!request.name.empty()) target += EncodePath(Cat("/", address_.prefix, request.name));
  if (target.empty()) target = "/";
  if (!request.query.empty()) target += Cat("?", EncodeQuery(request.query));
  HttpRequest http = {.method = request.method,
                      .origin = Cat(address_.scheme, "://", address_.host),
                      .target = std::move(target),
                      .headers = request.headers,
                      .body = request.body,
                      .into = request.into,
                      .ca_bundle = address_.ca_bundle,
                      .patience = timeout_ * (request.slow ? kSlowPatiences : 1),
                      .slow = request.slow};
  http.headers["host"] = address_.host;
  const std::string digest = Sha256(request.body);
  http.headers["x-amz-content-sha256"] = absl::BytesToHexString(digest);
  if (request.has_checksum) http.headers["x-amz-checksum-sha256"] = absl::Base64Escape(digest);
  if (request.creates && !kms_key_id_.empty()) {
    http.headers["x-amz-server-side-encryption"] = "aws:kms";
    http.headers["x-amz-server-side-encryption-aws-kms-key-id"] = kms_key_id_;
  }
  return http;
}

bool S3Client::LearnTime(const HttpResponse& response) {
  absl::Time time;
  if (!absl::ParseTime("%a, %d %b %Y %H:%M:%S GMT", std::string(response.Header("date")), &time,
                       nullptr))
    return false;
  constexpr absl::Duration kFurthest = absl::Hours(24 * 365 * 100);
  server_ahead_ = absl::ToChronoSeconds(
      std::clamp(time - absl::FromChrono(context_.clock->Now()), -kFurthest, kFurthest));
  return true;
}

S3Reply S3Client::Send(const S3Request& request) {
  S3Reply reply;
  Backoff backoff(*context_.clock, *context_.random, retry_for_);
  HttpRequest unsigned_http = Prepare(request);
  if (request.has_checksum) reply.checksum = unsigned_http.headers["x-amz-checksum-sha256"];
  bool renewed = false;
  bool clock_set = false;
  for (int attempts = 1;; ++attempts) {
    const absl::StatusOr<CredentialCache::Credentials> credentials = credentials_.Get();
    if (!credentials.ok())
      return {credentials.status(), {}, {}, reply.in_doubt, reply.was_answered, {}};
    HttpRequest http = unsigned_http;
    Sign(http, **credentials, address_.region,
         std::chrono::time_point_cast<WallTime::duration>(context_.clock->Now() +
                                                          server_ahead_.load()));
    reply.http = context_.http->Send(http);

    const Verdict verdict = Judge(request, reply.http, **credentials);
    reply.was_answered |= reply.http.status != 0;
    reply.in_doubt |= verdict.in_doubt || reply.http.sent_twice;
    if (verdict.status == absl::StatusCode::kOk) return reply;
    // The server may be slow and not gone.
    if (reply.http.was_silent) unsigned_http.patience *= 2;
    if (verdict.next == Next::kRetry && backoff.Pause()) continue;
    if (verdict.next == Next::kSetClock && !std::exchange(clock_set, true) && LearnTime(reply.http))
      continue;
    if (verdict.next == Next::kRenewCredentials && !std::exchange(renewed, true)) {
      credentials_.Expire(*credentials);
      continue;
    }
    reply.code = verdict.code;
    reply.status = {verdict.status, Cat(request.method, " to ", http.origin, " ", verdict.text,
                                        attempts > 1 ? Cat(" (", attempts, " attempts)") : "")};
    return reply;
  }
}

}  // namespace tidemark::internal
