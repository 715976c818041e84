// What the S3 code takes from the world around it.
#pragma once

#include <memory>

#include "base/clock.h"
#include "storage/s3/http.h"
#include "storage/s3/profiles.h"

namespace tidemark::internal {

struct S3Context {
  std::shared_ptr<HttpClient> http = {};
  std::shared_ptr<Clock> clock = {};
  std::shared_ptr<Random> random = {};
  Surroundings surroundings = {};
};

}  // namespace tidemark::internal
