#include "tidemark/stats.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/counters.h"
#include "base/stat_names.h"

namespace tidemark {

uint64_t Histogram::count() const {
  return std::accumulate(buckets.begin(), buckets.end(), uint64_t{0});
}

double Stats::WriteAmplification() const {
  if (write.bytes == 0) return 0;
  return static_cast<double>(storage.bytes_written + journal.bytes_written) /
         static_cast<double>(write.bytes);
}

void internal::Observe(Histogram& histogram, Duration latency) {
  const auto nanos = static_cast<uint64_t>(std::max<int64_t>(latency.count(), 1));
  const size_t bucket = std::bit_width((nanos - 1) / 1000);
  Count(histogram.buckets[std::min(bucket, Histogram::kBuckets - 1)]);
  Count(histogram.sum_nanos, nanos);
}

void internal::AddCounters(Stats& part, Stats& sum) {
  const auto add = [](uint64_t& from, uint64_t& to) {
    to += std::atomic_ref(from).load(std::memory_order_relaxed);
  };
  VisitNumbers([&](MetricKind, std::string_view, std::string_view, uint64_t& from,
                   uint64_t& to) { add(from, to); },
               part, sum);
  VisitHistograms(
      [&](std::string_view, std::string_view, Histogram& from, Histogram& to) {
        for (size_t i = 0; i < Histogram::kBuckets; ++i) add(from.buckets[i], to.buckets[i]);
        add(from.sum_nanos, to.sum_nanos);
      },
      part, sum);
}

}  // namespace tidemark
