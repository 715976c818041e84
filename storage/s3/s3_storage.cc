#include "storage/s3/s3_storage.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/status.h"
#include "storage/s3/upload.h"
#include "storage/s3/xml.h"

namespace tidemark::internal {
namespace {

constexpr size_t kMaxKeysInDelete = 1000;
constexpr uint64_t kMaxCopyBytes = uint64_t{5} << 30;

// Names are what follows the stem that was asked for.
struct Page {
  std::vector<StoredFile> objects;
  std::vector<std::string> folders;
  std::string next_token;  // Empty on the last page.
};

// The names that begin with `stem`, up to their next slash.
absl::StatusOr<Page> ListPage(S3Client& client, std::string_view stem, const std::string& token,
                              std::string_view after = {}) {
  const std::string prefix = Cat(client.address().prefix, stem);
  Query query = {{"list-type", "2"}, {"delimiter", "/"}, {"encoding-type", "url"}};
  if (!prefix.empty()) query["prefix"] = prefix;
  if (!token.empty()) query["continuation-token"] = token;
  if (token.empty() && !after.empty()) query["start-after"] = Cat(prefix, after);
  const S3Reply reply =
      client.Send({.method = "GET", .query = std::move(query), .result = "ListBucketResult"});
  const auto failure = [&](const absl::Status& status) {
    return WithContext(status, Cat("listing ", client.Describe(stem)));
  };
  if (!reply.status.ok()) return failure(reply.status);

  pugi::xml_document document;
  const pugi::xml_node result = ParseXml(reply.http.body, document);
  const bool encoded = std::string_view(result.child_value("EncodingType")) == "url";
  bool fits = true;
  const auto name_of = [&](const char* text) {
    const std::string key = encoded ? DecodeUrl(text) : text;
    fits = fits && key.starts_with(prefix);
    return fits ? key.substr(prefix.size()) : "";
  };
  Page page;
  for (const pugi::xml_node object : result.children("Contents")) {
    page.objects.push_back({name_of(object.child_value("Key")),
                            object.child("Size").text().as_ullong(), object.child_value("ETag")});
  }
  for (const pugi::xml_node folder : result.children("CommonPrefixes")) {
    page.folders.push_back(name_of(folder.child_value("Prefix")));
  }
  if (!fits) return failure(Unavailable("the server listed a key that was not asked for"));
  if (result.child("IsTruncated").text().as_bool()) {
    page.next_token = result.child_value("NextContinuationToken");
    if (page.next_token.empty()) return failure(Unavailable("the server gave no next page"));
  }
  return page;
}

// Without the right to list the whole bucket, a missing key is a 403. A listing tells them apart.
absl::Status ReadFailure(S3Client& client, std::string_view name, const S3Reply& reply) {
  if (reply.code == "AccessDenied") {
    const absl::StatusOr<Page> page = ListPage(client, name, "");
    if (page.ok() && std::ranges::count(page->objects, "", &StoredFile::name) == 0) {
      return NotFound(client.Describe(name), " is missing");
    }
  }
  if (reply.code == "NoSuchKey") return NotFound(client.Describe(name), " is missing");
  return WithContext(reply.status, Cat("reading ", client.Describe(name)));
}

class S3File final : public ReadableFile {
 public:
  S3File(std::shared_ptr<S3Client> client, std::string_view name)
      : client_(std::move(client)), name_(name) {}

  absl::Status Read(uint64_t offset, std::span<char> out, Blocking blocking) override {
    if (out.empty()) return absl::OkStatus();
    if (blocking != Blocking::kAllowed) return WouldBlock();
    const uint64_t end = offset + out.size();
    const S3Reply reply =
        client_->Send({.method = "GET",
                       .name = name_,
                       .headers = {{"range", Cat("bytes=", offset, "-", end - 1)}},
                       .into = out});
    if (!reply.status.ok() && !absl::IsDataLoss(reply.status)) {
      return ReadFailure(*client_, name_, reply);
    }
    if (reply.status.ok() && offset > 0 &&
        !reply.http.Header("content-range").starts_with(Cat("bytes ", offset, "-"))) {
      return Unavailable("reading ", client_->Describe(name_), ": the server ignores Range");
    }
    if (reply.http.filled < out.size()) {
      return DataLoss(client_->Describe(name_), " ends before byte ", end);
    }
    return absl::OkStatus();
  }

 private:
  const std::shared_ptr<S3Client> client_;
  const std::string name_;
};

class S3Storage final : public ObjectStorage {
 public:
  explicit S3Storage(std::shared_ptr<S3Client> client) : client_(std::move(client)) {}

  std::string Describe(std::string_view name) const override { return client_->Describe(name); }
  bool is_remote() const override { return true; }

  std::unique_ptr<ReadableFile> NewReader(std::string_view name) override {
    return std::make_unique<S3File>(client_, name);
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> Create(std::string_view name) override {
    return NewUpload(client_, std::string(name));
  }

  absl::Status SyncFolder(std::string_view /*folder*/) override { return absl::OkStatus(); }

  absl::StatusOr<std::vector<StoredFile>> List(std::string_view folder) override {
    return ListAfter(folder, "");
  }

  absl::StatusOr<std::vector<StoredFile>> ListAfter(std::string_view folder,
                                                    std::string_view after) override {
    std::vector<StoredFile> files;
    std::set<std::string> tokens;
    std::string token;
    do {
      if (!tokens.insert(token).second) {
        return Unavailable("listing ", Describe(folder), ": the server's pages go in a circle");
      }
      TM_ASSIGN_OR_RETURN(Page page, ListPage(*client_, Cat(folder, "/"), token, after));
      for (StoredFile& object : page.objects) {
        // Consoles mark a folder with an object of the folder's own name.
        if (!object.name.empty()) files.push_back(std::move(object));
      }
      token = std::move(page.next_token);
    } while (!token.empty());
    std::ranges::sort(files, {}, &StoredFile::name);
    return files;
  }

  absl::StatusOr<std::vector<std::string>> ListTop() override {
    std::vector<std::string> names;
    std::string token;
    // A page may be short, or even empty, though more follow.
    for (size_t pages = 0; pages < kMaxTopPages && (pages == 0 || !token.empty()); ++pages) {
      TM_ASSIGN_OR_RETURN(Page page, ListPage(*client_, "", token));
      for (StoredFile& object : page.objects) {
        if (!object.name.empty()) names.push_back(std::move(object.name));
      }
      for (const std::string& folder : page.folders) {
        names.push_back(folder.substr(0, folder.size() - 1));
      }
      token = std::move(page.next_token);
    }
    return names;
  }

  absl::Status Remove(std::span<const std::string> names) override {
    for (size_t i = 0; i < names.size(); i += kMaxKeysInDelete) {
      TM_RETURN_IF_ERROR(
          RemoveBatch(names.subspan(i, std::min(kMaxKeysInDelete, names.size() - i))));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Adopt(const Storage& source, const StoredPath& from,
                             std::string_view name) override {
    const auto* other = dynamic_cast<const S3Storage*>(&source);
    if (other == nullptr || from.size > kMaxCopyBytes) return false;
    const S3Address& origin = other->client_->address();
    if (origin.service != client_->address().service) return false;
    const std::string path = EncodePath(Cat("/", origin.bucket, "/", origin.prefix, from.name));
    const S3Reply reply = client_->Send({.method = "PUT",
                                         .name = std::string(name),
                                         .headers = {{"x-amz-copy-source", path}},
                                         .result = "CopyObjectResult",
                                         .slow = true,
                                         .creates = true});
    if (reply.status.ok()) return true;
    // A server or a policy may rule out copies alone. If it is more, reading and writing will say.
    if (!absl::IsUnavailable(reply.status) || reply.http.status / 100 == 4) return false;
    return WithContext(reply.status,
                       Cat("copying ", source.Describe(from.name), " to ", Describe(name)));
  }

  absl::StatusOr<std::string> Get(std::string_view name) override {
    S3Reply reply = client_->Send({.method = "GET", .name = std::string(name)});
    if (!reply.status.ok()) return ReadFailure(*client_, name, reply);
    return std::move(reply.http.body);
  }

  absl::StatusOr<PutOutcome> PutIfAbsent(std::string_view name, std::string_view bytes) override {
    const S3Reply reply = SendPut(name, bytes);
    absl::StatusOr<PutOutcome> outcome = OutcomeOf(name, reply);
    if (outcome.ok()) return outcome;
    bool in_doubt = reply.in_doubt;
    // A gateway that repeats requests can pass on the refusal of the second. So a refusal is
    // checked.
    if (!in_doubt && reply.was_answered) {
      const absl::Status found = Get(name).status();
      if (found.ok()) return PutOutcome::kTaken;
      in_doubt = !absl::IsNotFound(found) && !absl::IsPermissionDenied(reply.status);
    }
    return in_doubt ? Unknown(outcome.status().message()) : outcome.status();
  }

  absl::StatusOr<PutOutcome> PutHarmless(std::string_view name, std::string_view bytes) override {
    return OutcomeOf(name, SendPut(name, bytes));
  }

 private:
  static constexpr size_t kMaxTopPages = 8;

  S3Reply SendPut(std::string_view name, std::string_view bytes) {
    return client_->Send({.method = "PUT",
                          .name = std::string(name),
                          .headers = {{"if-none-match", "*"}},
                          .body = bytes,
                          .creates = true,
                          .has_checksum = true});
  }

  absl::StatusOr<PutOutcome> OutcomeOf(std::string_view name, const S3Reply& reply) const {
    if (reply.status.ok()) return PutOutcome::kCreated;
    if (reply.http.status == 412) return PutOutcome::kTaken;
    return WithContext(reply.status, Cat("writing ", Describe(name), " with If-None-Match"));
  }

  absl::Status RemoveBatch(std::span<const std::string> names) {
    pugi::xml_document document;
    const pugi::xml_node batch = AddS3Root(document, "Delete");
    AddElement(batch, "Quiet", "true");
    for (const std::string& name : names) {
      AddElement(AddElement(batch, "Object"), "Key", client_->address().prefix + name);
    }
    const std::string body = XmlText(document);
    // Older servers know no other checksum here. A libcrypto in FIPS mode lacks this one.
    HttpHeaders headers;
    if (std::string md5 = Md5Base64(body); !md5.empty()) headers["content-md5"] = std::move(md5);
    const S3Reply reply = client_->Send({.method = "POST",
                                         .query = {{"delete", ""}},
                                         .headers = std::move(headers),
                                         .body = body,
                                         .result = "DeleteResult",
                                         .has_checksum = true});
    if (reply.status.ok()) return absl::OkStatus();
    return WithContext(reply.status,
                       Cat("deleting ", Describe(names[0]), names.size() > 1 ? " and others" : ""));
  }

  const std::shared_ptr<S3Client> client_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<ObjectStorage>> NewS3Storage(std::string_view location,
                                                            const S3Options& options,
                                                            S3Context context) {
  constexpr std::chrono::hours kLongestWait(24);
  if (options.timeout.count() <= 0 || options.timeout > kLongestWait)
    return InvalidArgument("the S3 timeout is from a millisecond to a day");
  if (options.retry_for.count() < 0 || options.retry_for > kLongestWait)
    return InvalidArgument("S3 requests are retried for between no time and a day");
  if (!FitsInHeader(options.kms_key_id))
    return InvalidArgument("the KMS key id holds a space, a line break or other than ASCII");
  TM_ASSIGN_OR_RETURN(S3Address address, FindAddress(location, options, context.surroundings));
  return std::make_shared<S3Storage>(
      std::make_shared<S3Client>(std::move(address), options, std::move(context)));
}

}  // namespace tidemark::internal
