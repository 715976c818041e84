#include <vector>

#include "base/coding.h"
#include "journal/volume_format.h"
#include "tests/fuzz/fuzz_store.h"

namespace tidemark::internal {
namespace {

// Changes one record's payload or its head, and writes the volume anew around it.
void EditRecord(FuzzedDataProvider& input, std::string& volume) {
  const std::string original = volume;
  const VolumeId id{LoadFixed<uint64_t>(&original[16]), LoadFixed<uint64_t>(&original[24])};
  VolumeScan scan = ScanVolume(original, id, "").value();
  if (scan.link) scan.records.push_back(*scan.link);
  if (scan.records.empty()) return;

  VolumeRecord& victim =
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

  volume = EncodeVolumeHeader(id, scan.first_number);
  std::string encoded;
  for (VolumeRecord& record : scan.records) {
    record.offset = volume.size() - kRecordHeadBytes;
    EncodeVolumeRecord(id, record, encoded);
    volume.replace(record.offset, kRecordHeadBytes, encoded);
  }
}

void FuzzJournal(FuzzedDataProvider& input) {
  test::FileImages files = test::Sample().killed;
  std::vector<std::string*> volumes;
  for (auto& [path, bytes] : files) {
    if (path.ends_with(".journal")) volumes.push_back(&bytes);
  }
  std::string& volume = *volumes[input.ConsumeIntegralInRange<size_t>(0, volumes.size() - 1)];
  EditRecord(input, volume);
  if (input.ConsumeIntegralInRange(0, 15) == 15) test::Edit(input, volume);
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
