#include "storage/s3/signature.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/time/time.h"
#include "base/status.h"

namespace tidemark::internal {
namespace {

using DigestBuffer = std::array<unsigned char, EVP_MAX_MD_SIZE>;

// Nothing if libcrypto fails.
std::string Digest(const EVP_MD* kind, std::string_view bytes) {
  DigestBuffer digest{};
  unsigned size = 0;
  // An error left in the thread's queue would be taken for that of the next TLS call.
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, kind, nullptr) != 1)
    ERR_clear_error();
  return {digest.begin(), digest.begin() + size};
}

std::string Hmac(std::string_view key, std::string_view bytes) {
  DigestBuffer digest{};
  unsigned size = 0;
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data(),
           &size) == nullptr) {
    throw std::bad_alloc();
  }
  return {digest.begin(), digest.begin() + size};
}

std::string Encode(std::string_view text, std::string_view unreserved) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (absl::ascii_isalnum(byte) || unreserved.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += absl::AsciiStrToUpper(Cat("%", absl::Hex(byte, absl::kZeroPad2)));
    }
  }
  return encoded;
}

std::string Sha256Hex(std::string_view bytes) { return absl::BytesToHexString(Sha256(bytes)); }

}  // namespace

std::string EncodePath(std::string_view path) { return Encode(path, "-._~/"); }

std::string EncodeQuery(const Query& query) {
  std::string encoded;
  for (const auto& [name, value] : query) {
    encoded += Cat(encoded.empty() ? "" : "&", Encode(name, "-._~"), "=", Encode(value, "-._~"));
  }
  return encoded;
}

std::string DecodeUrl(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    if (text[0] == '%' && text.size() >= 3 &&
        std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3) {
      decoded += static_cast<char>(byte);
      text.remove_prefix(3);
    } else {
      decoded += text[0] == '+' ? ' ' : text[0];
      text.remove_prefix(1);
    }
  }
  return decoded;
}

std::string Sha256(std::string_view bytes) {
  std::string digest = Digest(EVP_sha256(), bytes);
  if (digest.empty()) throw std::bad_alloc();  // Every libcrypto has SHA-256.
  return digest;
}

std::string Md5Base64(std::string_view bytes) {
  return absl::Base64Escape(Digest(EVP_md5(), bytes));
}

void Sign(HttpRequest& request, const S3Credentials& credentials, std::string_view region,
          WallTime time, std::string_view service) {
  const std::string stamp =
      absl::FormatTime("%Y%m%dT%H%M%SZ", absl::FromChrono(time), absl::UTCTimeZone());
  const std::string day = stamp.substr(0, stamp.find('T'));
  std::string& body_hash = request.headers["x-amz-content-sha256"];
  if (body_hash.empty()) body_hash = Sha256Hex(request.body);
  request.headers["x-amz-date"] = stamp;
  if (!credentials.session_token.empty()) {
    request.headers["x-amz-security-token"] = credentials.session_token;
  }

  std::string header_lines;
  std::string header_names;
  for (const auto& [name, value] : request.headers) {
    header_lines += Cat(name, ":", value, "\n");
    header_names += Cat(header_names.empty() ? "" : ";", name);
  }
  const std::string_view target = request.target;
  const std::string_view path = target.substr(0, target.find('?'));
  const std::string_view query = target.substr(std::min(path.size() + 1, target.size()));
  const std::string canonical = Cat(request.method, "\n", path, "\n", query, "\n", header_lines,
                                    "\n", header_names, "\n", body_hash);

  const std::string scope = Cat(day, "/", region, "/", service, "/aws4_request");
  std::string key = "AWS4" + credentials.secret_access_key;
  for (const std::string_view part : {std::string_view(day), region, service, {"aws4_request"}}) {
    key = Hmac(key, part);
  }
  const std::string signature =
      Hmac(key, Cat("AWS4-HMAC-SHA256\n", stamp, "\n", scope, "\n", Sha256Hex(canonical)));
  request.headers["authorization"] =
      Cat("AWS4-HMAC-SHA256 Credential=", credentials.access_key_id, "/", scope,
          ",SignedHeaders=", header_names, ",Signature=", absl::BytesToHexString(signature));
}

}  // namespace tidemark::internal
