#include "bench/meter.h"

#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <span>
#include <string>

#include "bench/process.h"

namespace tidemark::bench {
namespace {

uint64_t ProcNumber(const std::string& path, const std::string& label) {
  std::ifstream file(path);
  uint64_t number = 0;
  for (std::string word; file >> word;) {
    if (word == label && file >> number) return number;
  }
  Fail(path + " has no " + label);
}

uint64_t BytesWritten() { return ProcNumber("/proc/self/io", "wchar:"); }
double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// A forked child starts with none of its code resident, and that would pass for growth.
int MapInCode(dl_phdr_info* object, size_t /*size*/, void* /*unused*/) {
  const auto page = static_cast<uintptr_t>(getpagesize());
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    const uintptr_t begin = object->dlpi_addr + segment.p_vaddr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    madvise(reinterpret_cast<void*>(begin - begin % page), begin % page + segment.p_filesz,
            MADV_POPULATE_READ);
  }
  return 0;
}

}  // namespace

double Quantile(std::vector<double> values, double fraction) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  const double place = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(place);
  const size_t above = std::min(below + 1, values.size() - 1);
  return values[below] + (values[above] - values[below]) * (place - static_cast<double>(below));
}

MemoryGrowth::MemoryGrowth() {
  dl_iterate_phdr(MapInCode, nullptr);
  malloc_trim(0);  // Or the engine could grow, unseen, into pages that were freed earlier.
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the high-water mark.
  baseline_bytes_ = ProcNumber("/proc/self/status", "VmRSS:") * 1024;
}

uint64_t MemoryGrowth::PeakBytes() const {
  const uint64_t peak = ProcNumber("/proc/self/status", "VmHWM:") * 1024;
  return peak - std::min(peak, baseline_bytes_);
}

Meter::Meter() : cpu_seconds_(CpuSeconds()), bytes_written_(BytesWritten()) {}

Measurement Meter::Stop(const Observations& seen) const {
  Measurement result;
  result.seconds = watch_.Seconds();
  result.cpu_seconds = CpuSeconds() - cpu_seconds_;
  result.bytes_written = BytesWritten() - bytes_written_;
  result.p50_micros = Quantile(seen.latencies, 0.5) * 1e6;
  result.p99_micros = Quantile(seen.latencies, 0.99) * 1e6;
  result.slowest_millis = seen.slowest * 1e3;
  result.digest = seen.digest;
  return result;
}

void DropCachedSsts(const std::filesystem::path& directory) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    if (entry.path().extension() != ".sst") continue;
    const int file = open(entry.path().c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0 || posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) != 0)
      Fail("cannot drop " + entry.path().string() + " from the kernel's cache");
    close(file);
  }
}

void MeasureDisk(const std::filesystem::path& directory, Measurement& measurement) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    struct stat file{};
    if (stat(entry.path().c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
    measurement.disk_bytes += static_cast<uint64_t>(file.st_blocks) * 512;
    if (entry.path().extension() == ".sst") measurement.sst_bytes += file.st_size;
  }
}

}  // namespace tidemark::bench
