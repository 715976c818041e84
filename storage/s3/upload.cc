#include "storage/s3/upload.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/catching.h"
#include "base/status.h"
#include "storage/s3/xml.h"

namespace tidemark::internal {
namespace {

struct SentPart {
  std::string etag;
  std::string checksum;
};

class Upload final : public WritableFile {
 public:
  Upload(std::shared_ptr<S3Client> client, std::string name)
      : client_(std::move(client)), name_(std::move(name)) {}

  ~Upload() override {
    if (upload_id_.empty()) return;
    Attempt([&] {
      client_->Send({.method = "DELETE", .name = name_, .query = {{"uploadId", upload_id_}}});
    });
  }

  absl::Status Append(std::string_view bytes) override {
    while (status_.ok() && !bytes.empty()) {
      if (part_.size() == kS3PartBytes) status_ = SendPart();
      const size_t taken = std::min(bytes.size(), kS3PartBytes - part_.size());
      // Left to itself, the string could double to twice a part.
      if (part_.size() + taken > kS3PartBytes / 4) part_.reserve(kS3PartBytes);
      part_ += bytes.substr(0, taken);
      bytes.remove_prefix(taken);
    }
    return Outcome();
  }

  absl::Status Finish() override {
    if (status_.ok() && upload_id_.empty()) {
      status_ = client_
                    ->Send({.method = "PUT",
                            .name = name_,
                            .body = part_,
                            .creates = true,
                            .has_checksum = true})
                    .status;
    } else {
      if (status_.ok()) status_ = SendPart();
      if (status_.ok()) status_ = Complete();
    }
    std::string().swap(part_);
    return Outcome();
  }

 private:
  absl::Status Outcome() const {
    if (status_.ok()) return status_;
    // An upload that the server has forgotten is no missing file: writing it again may work.
    const absl::Status status =
        absl::IsNotFound(status_) ? Unavailable(status_.message()) : status_;
    return WithContext(status, Cat("writing ", client_->Describe(name_)));
  }

  absl::Status Begin() {
    const S3Reply reply = client_->Send({.method = "POST",
                                         .name = name_,
                                         .query = {{"uploads", ""}},
                                         .headers = {{"x-amz-checksum-algorithm", "SHA256"}},
                                         .result = "InitiateMultipartUploadResult",
                                         .creates = true});
    TM_RETURN_IF_ERROR(reply.status);
    pugi::xml_document document;
    upload_id_ = ParseXml(reply.http.body, document).child_value("UploadId");
    return upload_id_.empty() ? Unavailable("the server gave no upload id") : absl::OkStatus();
  }

  absl::Status SendPart() {
    if (upload_id_.empty()) TM_RETURN_IF_ERROR(Begin());
    const S3Reply reply =
        client_->Send({.method = "PUT",
                       .name = name_,
                       .query = {{"partNumber", Cat(sent_.size() + 1)}, {"uploadId", upload_id_}},
                       .body = part_,
                       .has_checksum = true});
    TM_RETURN_IF_ERROR(reply.status);
    sent_.push_back({std::string(reply.http.Header("etag")), reply.checksum});
    sent_bytes_ += part_.size();
    part_.clear();
    return absl::OkStatus();
  }

  absl::Status Complete() {
    pugi::xml_document document;
    const pugi::xml_node parts = AddS3Root(document, "CompleteMultipartUpload");
    for (size_t i = 0; i < sent_.size(); ++i) {
      const pugi::xml_node part = AddElement(parts, "Part");
      AddElement(part, "PartNumber", Cat(i + 1));
      AddElement(part, "ETag", sent_[i].etag);
      AddElement(part, "ChecksumSHA256", sent_[i].checksum);
    }
    const S3Reply reply = client_->Send({.method = "POST",
                                         .name = name_,
                                         .query = {{"uploadId", upload_id_}},
                                         .body = XmlText(document),
                                         .result = "CompleteMultipartUploadResult",
                                         .slow = true});
    // If the reply to an attempt that worked was lost, the next one finds no such upload.
    if (!reply.status.ok() && !(reply.in_doubt && IsThere())) return reply.status;
    upload_id_.clear();
    return absl::OkStatus();
  }

  // Names are written once, so an object that has our last byte is ours.
  bool IsThere() {
    char last = 0;
    const std::string range = Cat("bytes=", sent_bytes_ - 1, "-", sent_bytes_ - 1);
    return client_
        ->Send({.method = "GET", .name = name_, .headers = {{"range", range}}, .into = {&last, 1}})
        .status.ok();
  }

  const std::shared_ptr<S3Client> client_;
  const std::string name_;
  absl::Status status_;    // The first failure.
  std::string part_;       // Not yet sent.
  std::string upload_id_;  // While a multipart upload is open.
  std::vector<SentPart> sent_;
  uint64_t sent_bytes_ = 0;
};

}  // namespace

std::unique_ptr<WritableFile> NewUpload(std::shared_ptr<S3Client> client, std::string name) {
  return std::make_unique<Upload>(std::move(client), std::move(name));
}

}  // namespace tidemark::internal
