#include <vector>

#include "base/coding.h"
#include "journal/segment_format.h"
#include "tests/fuzz/fuzz_store.h"

namespace tidemark::internal {
namespace {

// Changes one record's payload or its head, and writes the segment anew around it.
void EditRecord(FuzzedDataProvider& input, std::string& segment) {
  const std::string original = segment;
  const SegmentId id{LoadFixed<uint64_t>(&original[16]), LoadFixed<uint64_t>(&original[24])};
  SegmentScan scan = ScanSegment(original, id, "").value();
  if (scan.link) scan.records.push_back(*scan.link);
  if (scan.records.empty()) return;

  SegmentRecord& victim =
      scan.records[input.ConsumeIntegralInRange<size_t>(0, scan.records.size() - 1)];
  std::string payload(victim.payload);
  if (input.ConsumeIntegralInRange(0, 15) < 15) {
    test::Edit(input, payload);
  } else {
    victim.number += input.ConsumeIntegralInRange(-1, 1);
    victim.synced = input.ConsumeIntegral<uint64_t>();
    victim.kind = input.PickValueInArray({RecordKind::kPayload, RecordKind::kLink});
  }
  victim.payload = payload;

  segment = EncodeSegmentHeader(id, scan.first_number);
  std::string encoded;
  for (SegmentRecord& record : scan.records) {
    record.offset = segment.size() - kRecordHeadBytes;
    EncodeSegmentRecord(id, record, encoded);
    segment.replace(record.offset, kRecordHeadBytes, encoded);
  }
}

void FuzzJournal(FuzzedDataProvider& input) {
  test::FileImages files = test::Sample().killed;
  std::vector<std::string*> segments;
  for (auto& [path, bytes] : files) {
    if (path.ends_with(".journal")) segments.push_back(&bytes);
  }
  std::string& segment = *segments[input.ConsumeIntegralInRange<size_t>(0, segments.size() - 1)];
  EditRecord(input, segment);
  if (input.ConsumeIntegralInRange(0, 15) == 15) test::Edit(input, segment);
  test::Exercise(files);
}

}  // namespace
}  // namespace tidemark::internal

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  tidemark::internal::FuzzJournal(input);
  return 0;
}
