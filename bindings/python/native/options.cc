#include "bindings/python/native/options.h"

#include "bindings/python/native/mailbox.h"
#include "bindings/python/native/values.h"

namespace tidemark::python {
namespace {

using Credentials = absl::StatusOr<S3Credentials>;

struct PyRuntime {
  Held<Runtime> runtime;
};

PyRuntime NewRuntime(nb::handle memory_bytes, nb::handle threads, nb::handle cache_directory,
                     nb::handle cache_bytes) {
  const RuntimeOptions options = {
      .memory_bytes = ToInt<size_t>(memory_bytes, "memory_bytes"),
      .background_threads = ToInt<unsigned>(threads, "background_threads"),
      .cache_directory = ToPath(cache_directory),
      .cache_bytes = ToInt<uint64_t>(cache_bytes, "cache_bytes")};
  return {Held(Take(Interruptibly([options] { return Runtime::Create(options); })))};
}

S3Credentials ToCredentials(nb::handle given) {
  if (!nb::isinstance(given, ValueType("S3Credentials")))
    RaiseWrongType(given, "credentials", "a tidemark.S3Credentials");
  S3Credentials credentials = {
      .access_key_id = ToText(given.attr("access_key_id"), "access_key_id"),
      .secret_access_key = ToText(given.attr("secret_access_key"), "secret_access_key"),
      .session_token = ToText(given.attr("session_token"), "session_token")};
  if (const nb::object expires = given.attr("expires"); !expires.is_none()) {
    credentials.expires = ToWallTime(NewValue("unix_nanos", expires));
  }
  return credentials;
}

struct PyLetter {
  nb::object Text() const { return FromText(letter.text); }
  void Answer(nb::handle credentials) const { letter.reply->set_value(ToCredentials(credentials)); }
  void Refuse(nb::handle why) const {
    letter.reply->set_value(internal::Unavailable(ToText(why, "the reason")));
  }

  Letter letter;
};

struct PyMailbox {
  nb::object Next() const {
    std::optional<Letter> letter = WithoutGil([&] { return box->Take(); });
    return letter ? nb::cast(PyLetter{*std::move(letter)}) : nb::none();
  }
  void Close() const { box->Close(); }

  std::shared_ptr<Mailbox> box = internal::ShareInProcess(new Mailbox);
};

// The box closes with the last copy of this, so that its thread ends with a store that nobody
// closed.
std::shared_ptr<Mailbox> SenderTo(nb::handle mailbox) {
  const std::shared_ptr<Mailbox> box = nb::cast<const PyMailbox&>(mailbox).box;
  return {box.get(), [box](Mailbox*) { box->Close(); }};
}

Credentials AskForCredentials(Mailbox& box, std::chrono::milliseconds patience) {
  auto reply = std::make_shared<std::promise<Credentials>>();
  std::future<Credentials> answer = reply->get_future();
  box.Post({.reply = reply});
  if (answer.wait_for(patience) == std::future_status::ready) return answer.get();
  return internal::Unavailable("refresh_credentials has not returned within the S3 timeout");
}

std::chrono::milliseconds ToMillis(nb::handle seconds, std::string_view what) {
  double number = 0;
  if (!nb::try_cast(seconds, number)) RaiseWrongType(seconds, what, "a number of seconds");
  if (!(number >= 0 && number <= 1e9))
    Raise(internal::InvalidArgument(what, " is out of range; it takes 0 to 1e9 seconds"));
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(number));
}

S3Options ToS3Options(nb::handle given, nb::handle requests) {
  S3Options options = {.endpoint = ToText(given.attr("endpoint"), "endpoint"),
                       .region = ToText(given.attr("region"), "region"),
                       .discover_credentials = ToBool(given.attr("discover_credentials")),
                       .kms_key_id = ToText(given.attr("kms_key_id"), "kms_key_id"),
                       .timeout = ToMillis(given.attr("timeout"), "timeout"),
                       .retry_for = ToMillis(given.attr("retry_for"), "retry_for")};
  if (const nb::object keys = given.attr("credentials"); !keys.is_none())
    options.credentials = ToCredentials(keys);
  if (!requests.is_none()) {
    options.refresh_credentials = [box = SenderTo(requests), patience = options.timeout] {
      return AskForCredentials(*box, patience);
    };
  }
  return options;
}

}  // namespace

Options ToOptions(nb::handle opening) {
  Options options = {.create_if_missing = ToBool(opening.attr("create")),
                     .read_only = ToBool(opening.attr("read_only")),
                     .s3 = ToS3Options(opening.attr("s3"), opening.attr("credential_requests")),
                     .durable = ToBool(opening.attr("durable"))};
  if (const nb::object runtime = opening.attr("runtime"); !runtime.is_none()) {
    options.runtime = nb::cast<const PyRuntime&>(runtime).runtime.share();
  }
  if (const nb::object lines = opening.attr("log_lines"); !lines.is_none()) {
    options.log = [box = SenderTo(lines)](std::string_view line) {
      box->Post({.text = std::string(line)});
    };
  }
  return options;
}

void DefineOptions(nb::module_& module) {
  const nb::class_<PyRuntime> runtime(module, "Runtime");
  Define(module, "new_runtime", &NewRuntime);

  nb::class_<PyLetter> letter(module, "Letter");
  Define(letter, "text", &PyLetter::Text);
  Define(letter, "answer", &PyLetter::Answer);
  Define(letter, "refuse", &PyLetter::Refuse);

  nb::class_<PyMailbox> mailbox(module, "Mailbox");
  mailbox.def(nb::init<>());
  Define(mailbox, "next", &PyMailbox::Next);
  Define(mailbox, "close", &PyMailbox::Close);
}

}  // namespace tidemark::python
