// Any lines, into a shell on a simulated store. Replies must be text, and the store must stay
// sound.
#include <algorithm>
#include <sstream>
#include <string>

#include "admin/inspect/verify.h"
#include "base/status.h"
#include "tests/durability/machine.h"
#include "tools/shell/shell.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const tidemark::test::Machine machine;
  const std::string location(tidemark::test::kStorePath);
  const tidemark::Options options{.runtime = machine.runtime};
  const auto shell = tidemark::tools::Shell::Open(location, options).value();
  std::istringstream input(std::string(data, data + size));
  for (std::string line; std::getline(input, line);) {
    std::ostringstream reply;
    const absl::Status status = shell->Execute(line, reply);
    TM_CHECK(!absl::IsDataLoss(status) && !absl::IsInternal(status) && !absl::IsUnknown(status));
    TM_CHECK(std::ranges::none_of(reply.view(), [](unsigned char byte) {
      return (byte < ' ' && byte != '\n') || byte == 0x7f;
    }));
    TM_CHECK(status.ok() || std::ranges::count(reply.view(), '\n') == 1);
    machine.executor->Step();
  }
  TM_CHECK(shell->Close().ok());
  TM_CHECK(tidemark::internal::VerifyStore(location, options).value().damage.empty());
  return 0;
}
