// AWS Signature Version 4, and the encodings that S3 requests use. Pure functions.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "storage/s3/http.h"
#include "tidemark/options.h"

namespace tidemark::internal {

using Query = std::map<std::string, std::string>;  // Not encoded.

// Percent-encodes all but A-Z a-z 0-9 - . _ ~ and the slash.
std::string EncodePath(std::string_view path);
// In the canonical form, which is also what is sent.
std::string EncodeQuery(const Query& query);
// Undoes the encoding of keys in a listing, where a plus is a space.
std::string DecodeUrl(std::string_view text);

std::string Sha256(std::string_view bytes);
std::string Md5Base64(std::string_view bytes);  // Empty where libcrypto has no MD5.

// Adds the date, the body's hash unless it is there, the session token and the authorization, which
// covers every header. The request has a "host" header, and its target comes from EncodePath and
// EncodeQuery.
void Sign(HttpRequest& request, const S3Credentials& credentials, std::string_view region,
          WallTime time, std::string_view service = "s3");

}  // namespace tidemark::internal
