#include "storage/s3/http.h"

#include <curl/curl.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/catching.h"
#include "base/mutex.h"
#include "base/process.h"
#include "base/status.h"

namespace tidemark::internal {
namespace {

// NOLINTBEGIN(google-runtime-int): libcurl's options are `long`.
constexpr long kSlowRequestSeconds = 600;
constexpr long kLeastBytesPerSecond = 256;
constexpr size_t kMaxBodyBytes = (size_t{1} << 30) + (size_t{1} << 20);  // Above any record's.
constexpr size_t kMaxHeaders = 256;

using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

// Unless it is told so before its first use, OpenSSL tears itself down at exit, and may do that
// before a static destructor has closed its store.
[[gnu::constructor(101)]] void KeepOpenSslAtExit() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
}

// One request on one handle.
class Transfer {
 public:
  Transfer(CURL* handle, const HttpRequest& request) : handle_(handle), request_(request) {}

  HttpResponse Run(std::chrono::seconds patience) && {
    SetRoute();
    SetTimeouts(patience.count());
    SetMessage();
    const CURLcode code = setup_ == CURLE_OK ? curl_easy_perform(handle_) : setup_;
    response_.status = StatusCode();
    if (code != CURLE_OK && !overflowed_) {
      response_.failure = Classify(code);
      response_.failure_text = error_[0] != '\0' ? error_.data() : curl_easy_strerror(code);
    }
    curl_easy_reset(handle_);  // Forgets our pointers, and keeps the connection.
    return std::move(response_);
  }

 private:
  template <typename Value>
  void Set(CURLoption option, Value value) {
    if (setup_ == CURLE_OK) setup_ = curl_easy_setopt(handle_, option, value);
  }

  void SetRoute() {
    Set(CURLOPT_ERRORBUFFER, error_.data());
    Set(CURLOPT_URL, (request_.origin + request_.target).c_str());
    Set(CURLOPT_PATH_AS_IS, 1L);
    Set(CURLOPT_PROXY, "");  // Whatever the environment says.
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_NOSIGNAL, 1L);
    if (!request_.ca_bundle.empty()) {
      Set(CURLOPT_CAINFO, request_.ca_bundle.c_str());
      Set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
  }

  void SetTimeouts(long patience) {
    Set(CURLOPT_CONNECTTIMEOUT, patience);
    if (request_.slow) {
      Set(CURLOPT_TIMEOUT, kSlowRequestSeconds);
    } else {
      Set(CURLOPT_LOW_SPEED_LIMIT, kLeastBytesPerSecond);
      Set(CURLOPT_LOW_SPEED_TIME, patience);
    }
  }

  void SetMessage() {
    for (const auto& [name, value] : request_.headers) AddHeader(Cat(name, ": ", value));
    AddHeader("Expect:");  // Asking before sending a body would cost a round trip.
    Set(CURLOPT_HTTPHEADER, headers_.get());
    Set(CURLOPT_USERAGENT, "tidemark");
    Set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "PUT" || request_.method == "POST") {
      Set(CURLOPT_UPLOAD, 1L);
      Set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      Set(CURLOPT_READFUNCTION, &OnSend);
      Set(CURLOPT_READDATA, this);
      Set(CURLOPT_SEEKFUNCTION, &OnSeek);
      Set(CURLOPT_SEEKDATA, this);
    }
    Set(CURLOPT_HEADERFUNCTION, &OnHeader);
    Set(CURLOPT_HEADERDATA, this);
    Set(CURLOPT_WRITEFUNCTION, &OnBody);
    Set(CURLOPT_WRITEDATA, this);
  }

  void AddHeader(const std::string& line) {
    curl_slist* list = curl_slist_append(headers_.get(), line.c_str());
    if (list == nullptr) setup_ = CURLE_OUT_OF_MEMORY;
    if (!headers_) headers_.reset(list);
  }

  int StatusCode() const {
    long status = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }

  HttpFailure Classify(CURLcode code) const {
    // When a kept connection dies, libcurl tries a new one by itself. So even a failure to connect
    // can follow a request that went out whole.
    if (body_began_) return HttpFailure::kNoReply;
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
      return HttpFailure::kUntrusted;
    }
    return request_.body.empty() ? HttpFailure::kNoReply : HttpFailure::kNotSent;
  }

  static size_t OnSend(char* out, size_t size, size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    transfer.body_began_ = true;
    const size_t copied = transfer.request_.body.copy(out, size * count, transfer.sent_);
    transfer.sent_ += copied;
    return copied;
  }

  static int OnSeek(void* self, curl_off_t offset, int origin) {
    if (origin != SEEK_SET || offset != 0) return CURL_SEEKFUNC_FAIL;
    auto& transfer = *static_cast<Transfer*>(self);
    transfer.response_.sent_twice |= std::exchange(transfer.sent_, 0) > 0;
    return CURL_SEEKFUNC_OK;
  }

  static size_t OnHeader(char* bytes, size_t size, size_t count, void* self) {
    HttpHeaders& headers = static_cast<Transfer*>(self)->response_.headers;
    const absl::string_view line(bytes, size * count);
    if (const size_t colon = line.find(':'); colon != absl::string_view::npos) {
      const bool is_kept = Attempt([&] {
        headers[absl::AsciiStrToLower(line.substr(0, colon))] =
            std::string(absl::StripAsciiWhitespace(line.substr(colon + 1)));
      });
      if (!is_kept) return 0;
    }
    return headers.size() <= kMaxHeaders ? line.size() : 0;
  }

  static size_t OnBody(char* bytes, size_t size, size_t count, void* self) {
    return static_cast<Transfer*>(self)->Receive({bytes, size * count});
  }

  // Taking less than all ends the transfer. No exception may pass through libcurl.
  size_t Receive(std::string_view bytes) {
    if (request_.into.empty() || StatusCode() / 100 != 2) {
      if (response_.body.size() + bytes.size() > kMaxBodyBytes) return 0;
      return Attempt([&] { response_.body += bytes; }) ? bytes.size() : 0;
    }
    const std::span<char> room = request_.into.subspan(response_.filled);
    const size_t copied = bytes.copy(room.data(), room.size());
    response_.filled += copied;
    overflowed_ = copied < bytes.size();
    return copied;
  }

  CURL* const handle_;
  const HttpRequest& request_;
  HttpResponse response_;
  HeaderList headers_{nullptr, &curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};
  CURLcode setup_ = CURLE_OK;
  size_t sent_ = 0;
  bool body_began_ = false;
  bool overflowed_ = false;
};
// NOLINTEND(google-runtime-int)

// Each handle holds one connection. There are as many as there have been calls at once.
class CurlClient final : public HttpClient {
 public:
  explicit CurlClient(std::chrono::seconds patience) : patience_(patience) {}

  HttpResponse Send(const HttpRequest& request) override {
    const StandardDescriptorsGuard guard;  // Libcurl opens sockets at any time in a transfer.
    Handle handle = Take();
    if (!handle) return {.failure = HttpFailure::kNotSent, .failure_text = "libcurl did not start"};
    HttpResponse response = Transfer(handle.get(), request).Run(patience_);
    const MutexLock lock(mutex_);
    Attempt([&] {
      mutex_.AssumeHeld();
      idle_.push_back(std::move(handle));
    });
    return response;
  }

 private:
  Handle Take() {
    static const bool kStarted = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    const MutexLock lock(mutex_);
    if (idle_.empty()) return {kStarted ? curl_easy_init() : nullptr, &curl_easy_cleanup};
    Handle handle = std::move(idle_.back());  // The one least likely to have been closed.
    idle_.pop_back();
    return handle;
  }

  const std::chrono::seconds patience_;
  Mutex mutex_;
  std::vector<Handle> idle_ TM_GUARDED_BY(mutex_);
};

}  // namespace

std::shared_ptr<HttpClient> NewCurlClient(std::chrono::seconds patience) {
  return std::make_shared<CurlClient>(patience);
}

}  // namespace tidemark::internal
