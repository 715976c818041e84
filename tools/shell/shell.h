// The shell language, apart from any terminal: lines go in, replies come out.
#pragma once

#include <memory>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tidemark/options.h"
#include "tools/shell/session.h"

namespace tidemark::tools {

// For one thread at a time.
class Shell {
 public:
  static absl::StatusOr<std::unique_ptr<Shell>> Open(std::string location, Options options = {});

  // Runs one line of any bytes, writes its reply to `out`, and flushes that. A failure is both
  // replied and returned. Blank lines and comments have no reply.
  absl::Status Execute(std::string_view line, std::ostream& out);

  // Gives up what is not committed. Destroying the shell does so too.
  absl::Status Close() { return session_.Close(); }

 private:
  Shell(std::string location, Options options)
      : session_(std::move(location), std::move(options)) {}

  absl::Status Dispatch(std::string_view line, std::ostream& out);

  Session session_;
};

}  // namespace tidemark::tools
