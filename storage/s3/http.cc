#include "storage/s3/http.h"

#include <curl/curl.h>
#include <openssl/crypto.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/catching.h"
#include "base/mutex.h"
#include "base/process.h"
#include "base/status.h"

namespace tidemark::internal {
namespace {

// NOLINTBEGIN(google-runtime-int): libcurl's options are `long`.
constexpr long kSlowRequestSeconds = 600;
constexpr long kKeptConnections = 64;
constexpr int kPollMillis = 100;  // Silence is noticed this late.
constexpr size_t kLeastBytesPerSecond = 256;
constexpr size_t kMaxBodyBytes = (size_t{1} << 30) + (size_t{1} << 20);  // Above any record's.
constexpr size_t kMaxHeaders = 256;

using Handle = std::unique_ptr<CURL, decltype(&curl_easy_cleanup)>;
using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

// Unless it is told so before its first use, OpenSSL tears itself down at exit, and may do that
// before a static destructor has closed its store.
[[gnu::constructor(101)]] void KeepOpenSslAtExit() {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
}

// One request. It stays where it is, since libcurl holds pointers to it.
class Transfer {
 public:
  explicit Transfer(const HttpRequest& request) : request_(request) {
    SetRoute();
    SetMessage();
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  static Transfer& Of(CURL* handle) {
    void* self = nullptr;
    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &self);
    return *static_cast<Transfer*>(self);
  }

  bool is_ready() const { return setup_ == CURLE_OK; }
  CURL* handle() const { return handle_.get(); }
  void set_outcome(CURLcode code) { outcome_ = code; }

  // Nothing while it goes on.
  std::optional<CURLcode> Outcome(std::chrono::steady_clock::time_point now) {
    if (outcome_) return outcome_;
    const auto seconds = std::chrono::floor<std::chrono::seconds>(request_.patience).count();
    // A server at work keeps the line open with a space now and then.
    if (moved_ > (request_.slow ? 0 : kLeastBytesPerSecond * static_cast<size_t>(seconds))) {
      moved_ = 0;
      quiet_since_ = now;
    }
    response_.was_silent = now - quiet_since_ >= request_.patience;
    return response_.was_silent ? std::optional(CURLE_OPERATION_TIMEDOUT) : std::nullopt;
  }

  HttpResponse Response(CURLcode code) && {
    if (!is_ready()) code = setup_;
    response_.status = StatusCode();
    if (code != CURLE_OK && !overflowed_) {
      response_.failure = Classify(code);
      response_.failure_text = error_[0] != '\0' ? error_.data() : curl_easy_strerror(code);
    }
    return std::move(response_);
  }

 private:
  template <typename Value>
  void Set(CURLoption option, Value value) {
    if (setup_ == CURLE_OK) setup_ = curl_easy_setopt(handle(), option, value);
  }

  void SetRoute() {
    Set(CURLOPT_ERRORBUFFER, error_.data());
    Set(CURLOPT_URL, (request_.origin + request_.target).c_str());
    Set(CURLOPT_PATH_AS_IS, 1L);
    Set(CURLOPT_PROXY, "");  // Whatever the environment says.
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_PRIVATE, this);
    Set(CURLOPT_OPENSOCKETFUNCTION, &OnOpenSocket);
    if (request_.slow) Set(CURLOPT_TIMEOUT, kSlowRequestSeconds);
    if (!request_.ca_bundle.empty()) Set(CURLOPT_CAINFO, request_.ca_bundle.c_str());
    // Libcurl keeps parsed certificates only if it has no folder of them to search too.
    char* bundle = nullptr;
    curl_easy_getinfo(handle(), CURLINFO_CAINFO, &bundle);
    if (bundle != nullptr || !request_.ca_bundle.empty())
      Set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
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
    curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &status);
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

  static curl_socket_t OnOpenSocket(void* /*self*/, curlsocktype /*purpose*/, curl_sockaddr* to) {
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
  }

  static size_t OnSend(char* out, size_t size, size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    transfer.body_began_ = true;
    const size_t copied = transfer.request_.body.copy(out, size * count, transfer.sent_);
    transfer.sent_ += copied;
    transfer.moved_ += copied;
    return copied;
  }

  static int OnSeek(void* self, curl_off_t offset, int origin) {
    if (origin != SEEK_SET || offset != 0) return CURL_SEEKFUNC_FAIL;
    auto& transfer = *static_cast<Transfer*>(self);
    transfer.response_.sent_twice |= std::exchange(transfer.sent_, 0) > 0;
    return CURL_SEEKFUNC_OK;
  }

  static size_t OnHeader(char* bytes, size_t size, size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    HttpHeaders& headers = transfer.response_.headers;
    const absl::string_view line(bytes, size * count);
    transfer.moved_ += line.size();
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
    moved_ += bytes.size();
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

  const HttpRequest& request_;
  HttpResponse response_;
  HeaderList headers_{nullptr, &curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};
  const Handle handle_{curl_easy_init(), &curl_easy_cleanup};  // Ends before what it points to.
  CURLcode setup_ = handle_ ? CURLE_OK : CURLE_OUT_OF_MEMORY;
  std::optional<CURLcode> outcome_;
  std::chrono::steady_clock::time_point quiet_since_ = std::chrono::steady_clock::now();
  size_t moved_ = 0;  // Since then.
  size_t sent_ = 0;
  bool body_began_ = false;
  bool overflowed_ = false;
};
// NOLINTEND(google-runtime-int)

// All transfers share one multi handle, and with it the connections and the parsed certificates.
// It has no thread: one of the callers drives all transfers until its own has ended.
class CurlClient final : public HttpClient {
 public:
  HttpResponse Send(const HttpRequest& request) override {
    const StandardDescriptorsGuard guard;  // Libcurl opens sockets at any time in a transfer.
    CURLM* const multi = Multi();
    if (multi == nullptr)
      return {.failure = HttpFailure::kNotSent, .failure_text = "libcurl did not start"};
    Transfer transfer(request);
    Call call = {.transfer = transfer};
    if (transfer.is_ready()) Await(multi, call);
    return std::move(transfer).Response(call.code);
  }

 private:
  // Lives in its caller's frame. Nothing allocates, and so nothing throws, while it is listed.
  struct Call {
    Transfer& transfer;
    CURLcode code = CURLE_OUT_OF_MEMORY;
    bool is_done = false;
    Call* next = nullptr;
    std::condition_variable wake = {};
  };

  CURLM* Multi() {
    static const bool kStarted = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    const MutexLock lock(mutex_);
    if (!multi_ && kStarted) {
      multi_.reset(curl_multi_init());
      if (multi_) curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, kKeptConnections);
    }
    return multi_.get();
  }

  void Await(CURLM* multi, Call& call) {
    const MutexLock lock(mutex_);
    call.next = std::exchange(arrived_, &call);
    if (is_driven_) curl_multi_wakeup(multi);
    while (!call.is_done && is_driven_) mutex_.Lend([&](auto& held) { call.wake.wait(held); });
    if (call.is_done) return;
    is_driven_ = true;
    while (true) {
      Admit(multi);
      Advance(multi);
      if (call.is_done) break;
      if (arrived_ != nullptr) continue;
      const MutexUnlock unlock(mutex_);
      curl_multi_poll(multi, nullptr, 0, kPollMillis, nullptr);
    }
    is_driven_ = false;
    if (Call* const heir = running_ != nullptr ? running_ : arrived_) heir->wake.notify_one();
  }

  void Admit(CURLM* multi) TM_REQUIRES(mutex_) {
    while (arrived_ != nullptr) {
      Call& call = *std::exchange(arrived_, arrived_->next);
      if (curl_multi_add_handle(multi, call.transfer.handle()) == CURLM_OK) {
        call.next = std::exchange(running_, &call);
      } else {
        End(call);
      }
    }
  }

  // Moves what bytes can be moved, and ends the calls that are over.
  void Advance(CURLM* multi) TM_REQUIRES(mutex_) {
    const auto now = std::chrono::steady_clock::now();  // All that came until then is read below.
    bool works = false;
    {
      const MutexUnlock unlock(mutex_);
      int count = 0;
      works = curl_multi_perform(multi, &count) == CURLM_OK;
      while (const CURLMsg* const message = curl_multi_info_read(multi, &count))
        Transfer::Of(message->easy_handle).set_outcome(message->data.result);
    }
    for (Call** link = &running_; *link != nullptr;) {
      Call& call = **link;
      const std::optional<CURLcode> outcome = call.transfer.Outcome(now);
      if (works && !outcome) {
        link = &call.next;
        continue;
      }
      call.code = outcome.value_or(call.code);
      curl_multi_remove_handle(multi, call.transfer.handle());
      *link = call.next;
      End(call);
    }
  }

  void End(Call& call) TM_REQUIRES(mutex_) {
    call.is_done = true;
    call.wake.notify_one();
  }

  Mutex mutex_;
  // Only the driver calls it, but for curl_multi_wakeup.
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_ TM_GUARDED_BY(mutex_){
      nullptr, &curl_multi_cleanup};
  bool is_driven_ TM_GUARDED_BY(mutex_) = false;
  Call* arrived_ TM_GUARDED_BY(mutex_) = nullptr;
  Call* running_ TM_GUARDED_BY(mutex_) = nullptr;
};

}  // namespace

std::shared_ptr<HttpClient> NewCurlClient() { return std::make_shared<CurlClient>(); }

}  // namespace tidemark::internal
