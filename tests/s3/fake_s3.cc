#include "tests/s3/fake_s3.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/hash.h"
#include "base/status.h"
#include "storage/s3/signature.h"
#include "storage/s3/xml.h"

namespace tidemark::test {
namespace {

using internal::Cat;
using internal::DecodeUrl;
using internal::Query;

constexpr size_t kLeastPartBytes = size_t{5} << 20;
constexpr size_t kMostKeysInDelete = 1000;

Query QueryOf(const HttpRequest& request) {
  Query query;
  const size_t mark = request.target.find('?');
  if (mark == std::string::npos) return query;
  const std::string text = request.target.substr(mark + 1);
  for (const absl::string_view part : absl::StrSplit(text, '&')) {
    const std::pair<std::string, std::string> pair = absl::StrSplit(part, '=');
    query[DecodeUrl(pair.first)] = DecodeUrl(pair.second);
  }
  return query;
}

std::string PathOf(const HttpRequest& request) {
  return DecodeUrl(request.target.substr(1, request.target.find('?') - 1));
}

std::string Element(std::string_view name, std::string_view inside) {
  return Cat("<", name, ">", inside, "</", name, ">");
}

std::string TextElement(std::string_view name, std::string_view text) {
  return Element(name, absl::StrReplaceAll(std::string(text), {{"&", "&amp;"}, {"<", "&lt;"}}));
}

HttpResponse Document(std::string_view name, std::string_view inside = "") {
  return {.status = 200, .body = Element(name, inside)};
}

std::string EtagOf(std::string_view bytes) { return Cat("\"", internal::Hash(bytes), "\""); }

}  // namespace

struct FakeS3::Call {
  std::string Header(const std::string& name) const {
    return request.headers.contains(name) ? request.headers.at(name) : "";
  }
  std::string Parameter(const std::string& name) const {
    return query.contains(name) ? query.at(name) : "";
  }

  const HttpRequest& request;
  std::string path;
  Query query;
};

HttpResponse FakeS3::Send(const HttpRequest& request) {
  const std::lock_guard lock(mutex_);
  HttpResponse response = Route({request, PathOf(request), QueryOf(request)});
  if (!request.into.empty() && response.status / 100 == 2) {
    response.filled = response.body.copy(request.into.data(), request.into.size());
    response.body.clear();
  }
  return response;
}

HttpResponse FakeS3::Route(const Call& call) {
  if (call.Header("authorization").empty()) return S3Error(403, "AccessDenied");
  const std::string checksum = call.Header("x-amz-checksum-sha256");
  if (!checksum.empty() && checksum != absl::Base64Escape(internal::Sha256(call.request.body)))
    return S3Error(400, "BadDigest");
  if (call.query.contains("list-type")) return List(call);
  if (call.query.contains("delete")) return DeleteBatch(call);
  if (call.query.contains("uploadId")) return ContinueUpload(call);
  if (call.query.contains("uploads")) {
    const std::string id = Cat("upload+/", ++uploads_begun_);
    uploads_[id];
    return Document("InitiateMultipartUploadResult", Element("UploadId", id));
  }
  if (call.request.method == "GET") return Get(call);
  if (call.request.method == "PUT") return Put(call);
  return S3Error(405, "MethodNotAllowed");
}

HttpResponse FakeS3::Missing() const {
  return quirks_.hides_missing_keys ? S3Error(403, "AccessDenied") : S3Error(404, "NoSuchKey");
}

HttpResponse FakeS3::Get(const Call& call) const {
  if (!objects_.contains(call.path)) return Missing();
  const std::string& object = objects_.at(call.path);
  const std::string range = call.Header("range");
  if (range.empty()) return {.status = 200, .body = object};
  const size_t first = std::stoull(range.substr(range.find('=') + 1));
  if (first >= object.size()) return S3Error(416, "InvalidRange");
  const size_t last =
      std::min<size_t>(std::stoull(range.substr(range.find('-') + 1)), object.size() - 1);
  return {.status = 206,
          .headers = {{"content-range", Cat("bytes ", first, "-", last, "/", object.size())}},
          .body = object.substr(first, last + 1 - first)};
}

HttpResponse FakeS3::Put(const Call& call) {
  if (const std::string source = call.Header("x-amz-copy-source"); !source.empty()) {
    const auto it = objects_.find(DecodeUrl(source.substr(1)));
    if (it == objects_.end()) return Missing();
    objects_[call.path] = it->second;
    return Document("CopyObjectResult");
  }
  if (call.Header("if-none-match") == "*" && !quirks_.ignores_if_none_match &&
      objects_.contains(call.path)) {
    return S3Error(412, "PreconditionFailed");
  }
  objects_[call.path] = call.request.body;
  return {.status = 200};
}

HttpResponse FakeS3::List(const Call& call) const {
  const std::string stem = Cat(call.path, "/", call.Parameter("prefix"));
  std::vector<std::pair<std::string, size_t>> entries;  // A folder ends with its slash.
  for (auto it = objects_.lower_bound(stem); it != objects_.end(); ++it) {
    if (!it->first.starts_with(stem)) break;
    const size_t slash = it->first.find('/', stem.size());
    std::string key = it->first.substr(0, slash == std::string::npos ? slash : slash + 1);
    if (entries.empty() || entries.back().first != key)
      entries.emplace_back(key, it->second.size());
  }
  const std::string start = Cat(call.path, "/", call.Parameter("start-after"));
  if (call.query.contains("start-after"))
    std::erase_if(entries, [&](const auto& entry) { return entry.first <= start; });
  if (quirks_.lists_backwards) std::ranges::reverse(entries);
  if (const std::string after = call.Parameter("continuation-token"); !after.empty()) {
    std::erase_if(entries, [&](const auto& entry) {
      return quirks_.lists_backwards ? entry.first >= after : entry.first <= after;
    });
  }
  const bool more = entries.size() > quirks_.page_size;
  if (more) entries.resize(quirks_.page_size);

  const bool encode = quirks_.encodes_keys && call.Parameter("encoding-type") == "url";
  std::string inside = Element("IsTruncated", more ? "true" : "false");
  if (more) inside += TextElement("NextContinuationToken", entries.back().first);
  if (encode) inside += Element("EncodingType", "url");
  for (const auto& [path, size] : entries) {
    std::string key = path.substr(call.path.size() + 1);
    if (encode) key = absl::StrReplaceAll(internal::EncodePath(key), {{"%20", "+"}});
    inside += path.ends_with('/') && path != stem
                  ? Element("CommonPrefixes", TextElement("Prefix", key))
                  : Element("Contents", TextElement("Key", key) + Element("Size", Cat(size)) +
                                            Element("ETag", EtagOf(objects_.at(path))));
  }
  return Document("ListBucketResult", inside);
}

HttpResponse FakeS3::DeleteBatch(const Call& call) {
  if (call.Header("content-md5") != internal::Md5Base64(call.request.body)) {
    return S3Error(400, "InvalidRequest", "Content-MD5 is missing or wrong");
  }
  pugi::xml_document document;
  const auto keys = internal::ParseXml(std::string(call.request.body), document).children("Object");
  const auto count = static_cast<size_t>(std::distance(keys.begin(), keys.end()));
  if (count == 0 || count > kMostKeysInDelete) return S3Error(400, "MalformedXML");
  for (const pugi::xml_node key : keys) objects_.erase(Cat(call.path, "/", key.child_value("Key")));
  return Document("DeleteResult");
}

HttpResponse FakeS3::ContinueUpload(const Call& call) {
  const auto upload = uploads_.find(call.Parameter("uploadId"));
  if (upload == uploads_.end()) return S3Error(404, "NoSuchUpload");
  std::map<int, std::string>& parts = upload->second;
  if (call.request.method == "PUT") {
    parts[std::stoi(call.Parameter("partNumber"))] = call.request.body;
    return {.status = 200, .headers = {{"etag", EtagOf(call.request.body)}}};
  }
  if (call.request.method == "DELETE") {
    uploads_.erase(upload);
    return {.status = 204};
  }
  pugi::xml_document document;
  std::string object;
  for (const pugi::xml_node named : internal::ParseXml(std::string(call.request.body), document)) {
    const std::string& part = parts[named.child("PartNumber").text().as_int()];
    if (named.child_value("ETag") != EtagOf(part)) return S3Error(400, "InvalidPart");
    if (named.next_sibling() && part.size() < kLeastPartBytes)
      return S3Error(400, "EntityTooSmall");
    object += part;
  }
  objects_[call.path] = std::move(object);
  uploads_.erase(upload);
  return Document("CompleteMultipartUploadResult");
}

std::vector<std::string> FakeS3::Keys(std::string_view prefix) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> keys;
  for (const auto& [key, bytes] : objects_) {
    if (key.starts_with(prefix)) keys.push_back(key);
  }
  return keys;
}

FakeS3::Objects FakeS3::objects() const {
  const std::lock_guard lock(mutex_);
  return objects_;
}

void FakeS3::SetObjects(Objects objects) {
  const std::lock_guard lock(mutex_);
  objects_ = std::move(objects);
}

size_t FakeS3::open_uploads() const {
  const std::lock_guard lock(mutex_);
  return uploads_.size();
}

HttpResponse S3Error(int status, std::string_view code, std::string_view message) {
  return {.status = status,
          .body = Element("Error", Element("Code", code) + TextElement("Message", message))};
}

std::string KindOf(const HttpRequest& request) {
  const Query query = QueryOf(request);
  if (query.contains("list-type")) return "LIST";
  if (query.contains("delete")) return "DELETE";
  if (query.contains("partNumber")) return "PUT";
  if (query.contains("uploads") || query.contains("uploadId")) return "MULTIPART";
  return request.headers.contains("x-amz-copy-source") ? "COPY" : request.method;
}

std::string SubjectOf(const HttpRequest& request) {
  Query query = QueryOf(request);
  return query.contains("prefix") ? Cat(PathOf(request), "/", query["prefix"]) : PathOf(request);
}

S3Options OptionsFor(std::string endpoint) {
  return {.endpoint = std::move(endpoint),
          .region = "us-east-1",
          .credentials = S3Credentials{"made-up-key-id", "made-up-secret-key"}};
}

HttpResponse Interceptor::Send(const HttpRequest& request) {
  std::unique_lock lock(mutex_);
  ++counts_[KindOf(request)];
  const Handler handler = handler_;
  lock.unlock();
  return handler ? handler(request, *server_) : server_->Send(request);
}

void Interceptor::SetHandler(Handler handler) {
  const std::lock_guard lock(mutex_);
  handler_ = std::move(handler);
}

void Interceptor::Meddle(std::string kind, int times, Handler handler) {
  SetHandler([kind = std::move(kind), left = std::make_shared<std::atomic<int>>(times),
              handler = std::move(handler)](const HttpRequest& request, HttpClient& server) {
    return KindOf(request) == kind && --*left >= 0 ? handler(request, server)
                                                   : server.Send(request);
  });
}

Interceptor::Counts Interceptor::TakeCounts() {
  const std::lock_guard lock(mutex_);
  return std::exchange(counts_, {});
}

Interceptor::Handler AnswerWith(HttpResponse response) {
  return [response = std::move(response)](const HttpRequest&, HttpClient&) { return response; };
}

HttpResponse LoseReply(const HttpRequest& request, HttpClient& server) {
  server.Send(request);
  return NoReply();
}

}  // namespace tidemark::test
