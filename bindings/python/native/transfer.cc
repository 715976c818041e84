#include "bindings/python/native/transfer.h"

#include <atomic>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "bindings/python/native/options.h"
#include "bindings/python/native/values.h"

namespace tidemark::python {
namespace {

std::optional<std::string> ToMetadata(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(ToString(value, "metadata"));
}

nb::list FromFiles(std::span<const CommitFile> files) {
  nb::list list;
  for (const CommitFile& file : files) {
    list.append(NewValue("CommitFile", FromText(file.name), FromText(file.path), file.bytes,
                         FromVnodes(file.vnodes)));
  }
  return list;
}

StorePart ToPart(nb::handle part) {
  return {ToString(part[0], "a manifest"), ToPath(part[1]), ToVnodes(part[2])};
}

void Merge(nb::handle location, const nb::list& given, nb::handle metadata, nb::handle opening) {
  std::vector<MergeSource> sources;
  for (const nb::handle source : given) sources.push_back({ToPath(source[0]), ToVnodes(source[1])});
  Check(Interruptibly([sources, location = ToPath(location), metadata = ToMetadata(metadata),
                       options = ToOptions(opening)] {
    return Store::Merge(location, sources, metadata, options);
  }));
}

void Rescale(nb::handle location, const nb::list& given, nb::handle index, nb::handle count,
             nb::handle metadata, nb::handle opening) {
  std::vector<std::string> sources;
  for (const nb::handle source : given) sources.push_back(ToPath(source));
  Check(
      Interruptibly([sources, location = ToPath(location), index = ToInt<uint32_t>(index, "index"),
                     count = ToInt<uint32_t>(count, "count"), metadata = ToMetadata(metadata),
                     options = ToOptions(opening)] {
        return Store::Rescale(location, sources, index, count, metadata, options);
      }));
}

void Assemble(nb::handle location, const nb::list& given, nb::handle empty_vnodes, bool mix_epochs,
              bool check_files, nb::handle metadata, nb::handle opening) {
  std::vector<StorePart> parts;
  for (const nb::handle part : given) parts.push_back(ToPart(part));
  const auto is_left = std::make_shared<std::atomic<bool>>(false);
  const absl::Cleanup leave = [&] { *is_left = true; };
  const AssembleOptions assembly = {.empty_vnodes = ToVnodes(empty_vnodes),
                                    .mix_epochs = mix_epochs,
                                    .check_files = check_files,
                                    .metadata = ToMetadata(metadata),
                                    .is_cancelled = [is_left] { return is_left->load(); }};
  Check(Interruptibly([parts, assembly, location = ToPath(location), options = ToOptions(opening)] {
    return Store::Assemble(location, parts, assembly, options);
  }));
}

nb::list FilesOf(nb::handle part) {
  return FromFiles(Take(WithoutGil([part = ToPart(part)] { return Store::FilesOf(part); })));
}

}  // namespace

nb::bytes PyCommitFiles::Manifest() const { return FromBytes(pinned_->files.manifest()); }

nb::list PyCommitFiles::Files() const { return FromFiles(pinned_->files.files()); }

void PyCommitFiles::CheckFile(nb::handle name) const {
  Check(Interruptibly([pinned = pinned_.share(), name = ToText(name, "a file's name")] {
    return pinned->files.Check(name);
  }));
}

void DefineTransfer(nb::module_& module) {
  nb::class_<PyCommitFiles> files(module, "CommitFiles");
  Define(files, "epoch", &PyCommitFiles::GetEpoch);
  Define(files, "manifest", &PyCommitFiles::Manifest);
  Define(files, "files", &PyCommitFiles::Files);
  Define(files, "check", &PyCommitFiles::CheckFile);

  Define(module, "merge", &Merge);
  Define(module, "rescale", &Rescale);
  Define(module, "assemble", &Assemble);
  Define(module, "files_of", &FilesOf);
}

}  // namespace tidemark::python
