#include "tools/common/progress.h"

#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "tools/common/errors.h"
#include "tools/common/format.h"

namespace tidemark::tools {
namespace {

constexpr std::chrono::milliseconds kInterval(500);

void ReplaceLine(const std::string& text) { std::fputs(Cat("\r", text, "\x1b[K").c_str(), stderr); }

}  // namespace

Progress::Progress(std::string label) : label_(std::move(label)) {
  if (isatty(STDERR_FILENO) != 0) drawer_ = std::thread(&Progress::Draw, this);
}

void Progress::Finish() {
  if (!drawer_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    finished_ = true;
  }
  wake_.notify_one();
  drawer_.join();
}

void Progress::Draw() {
  std::unique_lock lock(mutex_);
  std::chrono::milliseconds elapsed(0);
  while (!wake_.wait_for(lock, kInterval, [&] { return finished_; })) {
    elapsed += kInterval;
    const uint64_t done = done_;
    const uint64_t total = total_;
    std::string line = label_ + ": ";
    if (total > 0) {
      line += Cat(PercentText(std::min(done, total), total), " of ", SizeText(total), ", ");
    } else if (done > 0) {
      line += Cat(SizeText(done), ", ");
    }
    ReplaceLine(Cat(line, elapsed.count() / 1000, " s"));
  }
  if (elapsed.count() > 0) ReplaceLine("");
}

}  // namespace tidemark::tools
