#include <vector>

#include "base/hash.h"
#include "base/status.h"
#include "journal/local_layout.h"
#include "journal/manifest_file.h"
#include "sst/format.h"
#include "tests/fuzz/fuzz_store.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

struct SampleFrame {
  std::string path;
  FileId file;
  uint64_t offset;
  uint64_t covered;  // The bytes before its checksum.
};

uint64_t FrameChecksum(std::string_view sst, const SampleFrame& frame) {
  const uint64_t seed = Mix(Mix(frame.file.session + frame.file.number) + frame.offset);
  return Hash(sst.substr(frame.offset, frame.covered), seed);
}

Footer FooterOf(std::string_view sst) {
  return Footer::Parse(sst.substr(sst.size() - Footer::kBytes), sst.size()).value();
}

// A frame ends where its checksum matches.
std::vector<SampleFrame> FindSampleFrames() {
  std::vector<SampleFrame> frames;
  for (const auto& [path, sst] : test::Sample().closed) {
    if (!path.ends_with(".sst")) continue;
    SampleFrame frame{path, FooterOf(sst).id, 0, 0};
    while (frame.offset < sst.size() - Footer::kBytes) {
      const uint64_t end = frame.offset + ++frame.covered;
      TM_CHECK(end + Footer::kBytes < sst.size());
      if (FrameChecksum(sst, frame) != LoadFixed<uint64_t>(&sst[end])) continue;
      frames.push_back(frame);
      frame.offset = end + sizeof(uint64_t);
      frame.covered = 0;
    }
  }
  return frames;
}

void EditFrame(FuzzedDataProvider& input, const SampleFrame& frame, std::string& sst) {
  std::string bytes = sst.substr(frame.offset, frame.covered);
  test::EditInPlace(input, bytes);
  sst.replace(frame.offset, frame.covered, bytes);
  StoreFixed(&sst[frame.offset + frame.covered], FrameChecksum(sst, frame));
}

// The manifest pins the footer's checksum, so it has to agree.
void EditFooter(FuzzedDataProvider& input, std::string& sst, std::string& manifest) {
  Footer footer = FooterOf(sst);
  footer.partitions_offset += input.ConsumeIntegral<int16_t>();
  footer.top_offset += input.ConsumeIntegral<int16_t>();
  footer.prefix = PrefixRule(input.ConsumeIntegral<uint32_t>());
  ByteBuffer bytes;
  footer.AppendTo(bytes);
  sst.replace(sst.size() - Footer::kBytes, Footer::kBytes, bytes.view());

  ManifestFile file = DecodeManifestFile(manifest, "").value();
  Version version = DecodeVersion(file.payload).value();
  for (auto& table : version.tables) {
    FileList entries = *table->files;
    for (FileEntryPtr& entry : entries) {
      if (entry->file->id != footer.id) continue;
      FileInfo info = *entry->file;
      info.checksum = footer.Checksum();
      FileEntry changed = *entry;
      changed.file = std::make_shared<const FileInfo>(std::move(info));
      entry = Share(std::move(changed));
    }
    auto changed = std::make_shared<TableVersion>(*table);
    changed->files = std::make_shared<const FileList>(std::move(entries));
    table = std::move(changed);
  }
  manifest = EncodeManifestFile(file.header, EncodeVersion(version));
}

void FuzzSst(FuzzedDataProvider& input) {
  static const std::vector<SampleFrame> kFrames = FindSampleFrames();
  test::FileImages files = test::Sample().closed;
  const SampleFrame& frame = kFrames[input.ConsumeIntegralInRange<size_t>(0, kFrames.size() - 1)];
  EditFrame(input, frame, files.at(frame.path));
  if (input.ConsumeIntegralInRange(0, 15) == 15) {
    EditFooter(input, files.at(frame.path), files.at(Cat(test::kStorePath, "/", kCurrentManifest)));
  }
  test::Exercise(files);
}

}  // namespace
}  // namespace tidemark::internal

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  tidemark::internal::FuzzSst(input);
  return 0;
}
