#include "tests/support/simulated_file_system.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/status.h"
#include "tests/support/failing_allocations.h"

namespace tidemark::test {

using internal::Blocking;
using internal::Errno;
using internal::File;
using internal::FilePath;
using internal::kNoError;
using internal::OpenMode;
using internal::StoredFile;
using internal::SystemResult;

std::string_view NameOf(Call call) {
  constexpr std::array kNames = {"open",   "list",   "read",      "fstat",     "flock",
                                 "create", "write",  "fallocate", "fdatasync", "fsync",
                                 "mkdir",  "unlink", "rename",    "link"};
  return kNames.at(static_cast<size_t>(call));
}

// A file or a folder.
struct SimulatedFileSystem::Node {
  static constexpr uint64_t kPage = 4096;
  using Names = std::map<std::string, std::shared_ptr<Node>, std::less<>>;
  // Names that change together. A null node removes one.
  using Change = std::vector<std::pair<std::string, std::shared_ptr<Node>>>;
  using Copies = std::map<const Node*, std::shared_ptr<Node>>;

  static void Apply(const Change& change, Names& to) {
    for (const auto& [name, node] : change) {
      if (node == nullptr) {
        to.erase(name);
      } else {
        to[name] = node;
      }
    }
  }

  static void PutPage(uint64_t page, std::string_view contents, std::string& to) {
    if (page * kPage >= to.size()) return;
    contents.copy(&to[page * kPage], to.size() - page * kPage);
  }

  void Rename(Change change) {
    Apply(change, names);
    changes.push_back(std::move(change));
  }

  void Extend(uint64_t size) {
    if (size <= bytes.size()) return;
    bytes.resize(size);
    sizes.push_back(size);
  }

  void Write(uint64_t offset, std::string_view data) {
    Extend(offset + data.size());
    data.copy(&bytes[offset], data.size());
    for (uint64_t page = offset / kPage; page * kPage < offset + data.size(); ++page) {
      dirty[page].push_back(bytes.substr(page * kPage, kPage));
    }
  }

  void Sync() {
    durable_bytes.resize(bytes.size());
    for (const auto& [page, versions] : dirty) PutPage(page, versions.back(), durable_bytes);
    dirty.clear();
    sizes.clear();
    durable_names = names;
    changes.clear();
  }

  void FailSync(SeededRandom& random) {
    for (const auto& [page, versions] : std::exchange(dirty, {})) {
      if (random.OneIn(2)) PutPage(page, versions.back(), durable_bytes);
    }
  }

  // `keep` in 8 is the chance of each piece that is not synced.
  std::shared_ptr<Node> Survivor(SeededRandom& random, uint64_t keep, Copies& copies) const {
    std::shared_ptr<Node>& copy = copies[this];
    if (copy != nullptr) return copy;
    copy = std::make_shared<Node>();
    copy->is_folder = is_folder;
    const auto kept = [&] { return random.Below(8) < keep; };
    const auto any = [&](const auto& versions) -> const auto& {
      return keep == 8 || random.OneIn(2) ? versions.back()
                                          : versions[random.Below(versions.size())];
    };

    copy->bytes = durable_bytes;
    if (!sizes.empty() && kept()) copy->bytes.resize(any(sizes));
    for (const auto& [page, versions] : dirty) {
      if (kept()) PutPage(page, any(versions), copy->bytes);
    }
    copy->names = durable_names;
    for (const Change& change : changes) {
      if (kept()) Apply(change, copy->names);
    }
    for (auto& [name, node] : copy->names) node = node->Survivor(random, keep, copies);
    copy->Sync();
    copy->durable_bytes = copy->bytes;
    return copy;
  }

  std::shared_ptr<Node> Clone(Copies& copies) const {
    std::shared_ptr<Node>& copy = copies[this];
    if (copy != nullptr) return copy;
    copy = std::make_shared<Node>(*this);
    copy->locked = false;
    for (auto& [name, node] : copy->names) node = node->Clone(copies);
    for (auto& [name, node] : copy->durable_names) node = node->Clone(copies);
    for (Change& change : copy->changes) {
      for (auto& [name, node] : change) {
        if (node != nullptr) node = node->Clone(copies);
      }
    }
    return copy;
  }

  uint64_t CountLinks(const Node& target) const {
    uint64_t links = 0;
    for (const auto& [name, node] : names)
      links += node.get() == &target ? 1 : node->CountLinks(target);
    return links;
  }

  void ForEachFile(const std::string& path,
                   const std::function<void(const std::string&, const Node&)>& visit) const {
    if (!is_folder) visit(path, *this);
    for (const auto& [name, node] : names) node->ForEachFile(internal::Cat(path, "/", name), visit);
  }

  bool is_folder = false;
  bool locked = false;

  std::string bytes;
  std::string durable_bytes;
  std::map<uint64_t, std::vector<std::string>> dirty;  // Each page's versions since the last sync.
  std::vector<uint64_t> sizes;                         // The same for the size.

  Names names;
  Names durable_names;
  std::vector<Change> changes;
};

struct SimulatedFileSystem::Place {
  Errno Missing() const { return folder == nullptr ? error : Errno::no_such_file_or_directory; }

  std::shared_ptr<Node> folder = {};  // If null, `error` says why.
  std::string name = {};
  std::shared_ptr<Node> node = {};
  Errno error = kNoError;
};

class SimulatedFileSystem::OpenFile final : public File {
 public:
  OpenFile(SimulatedFileSystem& system, std::shared_ptr<Node> node, std::string path, OpenMode mode)
      : system_(system), node_(std::move(node)), path_(std::move(path)), mode_(mode) {
    system_.open_.push_back(node_.get());
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() override {
    const std::lock_guard lock(system_.mutex_);
    system_.open_.erase(std::ranges::find(system_.open_, node_.get()));
    if (holds_lock_) node_->locked = false;
  }

  const std::shared_ptr<Node>& node() const { return node_; }
  const std::string& path() const { return path_; }

  SystemResult<size_t> Read(uint64_t offset, std::span<char> out, Blocking blocking) override {
    const AllocationScope scope(/*may_fail=*/false);
    TM_CHECK(mode_ == OpenMode::kRead || mode_ == OpenMode::kPrivate);
    const Outcome outcome = system_.Intercept({Call::kRead, path_, out.size()});
    if (outcome.error != kNoError) return {.error = outcome.error};
    const std::lock_guard lock(system_.mutex_);
    if (node_->is_folder) return {.error = Errno::is_a_directory};
    if (blocking != Blocking::kAllowed && system_.random_.OneIn(3)) {
      return {.error = Errno::operation_would_block};
    }
    if (offset >= node_->bytes.size()) return {};
    return {
        node_->bytes.copy(out.data(), std::min<uint64_t>(out.size(), outcome.max_bytes), offset)};
  }

  SystemResult<size_t> Write(uint64_t offset, std::string_view bytes) override {
    const AllocationScope scope(/*may_fail=*/false);
    TM_CHECK(mode_ != OpenMode::kRead && mode_ != OpenMode::kFolder);
    const Outcome outcome = system_.Intercept({Call::kWrite, path_, bytes.size()});
    if (outcome.error != kNoError) return {.error = outcome.error};
    bytes = bytes.substr(0, outcome.max_bytes);
    const std::lock_guard lock(system_.mutex_);
    if (offset + bytes.size() > node_->bytes.size()) {
      const uint64_t largest = LargestSize();
      if (offset >= largest) return {.error = Errno::no_space_on_device};
      bytes = bytes.substr(0, largest - offset);
    }
    if (!outcome.skip) node_->Write(offset, bytes);
    return {bytes.size()};
  }

  Errno Allocate(uint64_t offset, uint64_t size) override {
    const AllocationScope scope(/*may_fail=*/false);
    const Outcome outcome = system_.Intercept({Call::kAllocate, path_, size});
    if (outcome.error != kNoError || outcome.skip) return outcome.error;
    const std::lock_guard lock(system_.mutex_);
    node_->Extend(std::min(offset + size, LargestSize()));
    return node_->bytes.size() < offset + size ? Errno::no_space_on_device : kNoError;
  }

  SystemResult<uint64_t> Size() override {
    const AllocationScope scope(/*may_fail=*/false);
    const Errno error = system_.Intercept({Call::kSize, path_}).error;
    const std::lock_guard lock(system_.mutex_);
    return {node_->bytes.size(), error};
  }

  void StartWriteBack(uint64_t /*offset*/, uint64_t /*size*/) override {}

  Errno Sync() override {
    const AllocationScope scope(/*may_fail=*/false);
    const Call call = mode_ == OpenMode::kFolder ? Call::kSyncFolder : Call::kSync;
    const Outcome outcome = system_.Intercept({call, path_});
    const std::lock_guard lock(system_.mutex_);
    if (outcome.error != kNoError) {
      node_->FailSync(system_.random_);
    } else if (!outcome.skip) {
      node_->Sync();
    }
    return outcome.error;
  }

  Errno TryLock() override {
    const AllocationScope scope(/*may_fail=*/false);
    const Errno error = system_.Intercept({Call::kLock, path_}).error;
    if (error != kNoError) return error;
    const std::lock_guard lock(system_.mutex_);
    if (node_->is_folder && !system_.locks_folders_) return kNoError;
    if (node_->locked && !holds_lock_) return Errno::operation_would_block;
    node_->locked = holds_lock_ = true;
    return kNoError;
  }

 private:
  uint64_t LargestSize() const {
    if (system_.capacity_ == UINT64_MAX) return UINT64_MAX;
    return node_->bytes.size() + system_.capacity_ -
           std::min(system_.capacity_, system_.UsedBytes());
  }

  SimulatedFileSystem& system_;
  const std::shared_ptr<Node> node_;
  const std::string path_;
  const OpenMode mode_;
  bool holds_lock_ = false;
};

SimulatedFileSystem::SimulatedFileSystem(uint64_t seed)
    : root_(std::make_shared<Node>()), random_(seed) {
  root_->is_folder = true;
}

Outcome SimulatedFileSystem::Intercept(const SystemCall& call) const {
  std::unique_lock lock(mutex_);
  const auto hook = hook_;
  lock.unlock();
  return hook == nullptr ? Outcome() : (*hook)(call);
}

std::string SimulatedFileSystem::FullPath(const FilePath& path) {
  if (!path.folder) return path.name;
  const std::string& folder = static_cast<const OpenFile&>(path.folder->bare()).path();
  return path.name == "." ? folder : internal::Cat(folder, "/", path.name);
}

SimulatedFileSystem::Place SimulatedFileSystem::Find(const FilePath& where) const {
  const std::string name = !where.folder ? where.name : where.name == "." ? "/" : "/" + where.name;
  std::string_view path = name;
  TM_CHECK(path.starts_with('/'));
  const auto& start =
      where.folder ? static_cast<const OpenFile&>(where.folder->bare()).node() : root_;
  Place place{.folder = start, .node = start};
  while (path.size() > 1) {
    if (place.node == nullptr) return {.error = Errno::no_such_file_or_directory};
    if (!place.node->is_folder) return {.error = Errno::not_a_directory};
    const size_t end = std::min(path.find('/', 1), path.size());
    place.folder = place.node;
    place.name = path.substr(1, end - 1);
    const auto found = place.folder->names.find(place.name);
    place.node = found == place.folder->names.end() ? nullptr : found->second;
    path.remove_prefix(end);
  }
  return place;
}

SystemResult<std::unique_ptr<File>> SimulatedFileSystem::Open(const FilePath& path, OpenMode mode) {
  const AllocationScope scope(/*may_fail=*/false);
  const bool creates = mode == OpenMode::kCreate || mode == OpenMode::kPrivate;
  const Errno error = Intercept({creates ? Call::kCreate : Call::kOpen, FullPath(path)}).error;
  if (error != kNoError) return {.error = error};
  const std::lock_guard lock(mutex_);
  if (open_.size() >= descriptor_limit_) return {.error = Errno::too_many_files_open};
  Place place = Find(path);
  if (creates && place.folder != nullptr) {
    if (place.node != nullptr) return {.error = Errno::file_exists};
    place.node = std::make_shared<Node>();
    place.folder->Rename({{place.name, place.node}});
  }
  if (place.node == nullptr) return {.error = place.Missing()};
  if (mode == OpenMode::kFolder && !place.node->is_folder) return {.error = Errno::not_a_directory};
  return {std::make_unique<OpenFile>(*this, place.node, FullPath(path), mode)};
}

SystemResult<std::vector<StoredFile>> SimulatedFileSystem::List(const FilePath& folder) {
  const AllocationScope scope(/*may_fail=*/false);
  if (const Errno error = Intercept({Call::kList, FullPath(folder)}).error; error != kNoError) {
    return {.error = error};
  }
  const std::lock_guard lock(mutex_);
  if (open_.size() >= descriptor_limit_) return {.error = Errno::too_many_files_open};
  const Place place = Find(folder);
  if (place.node == nullptr) return {.error = place.Missing()};
  if (!place.node->is_folder) return {.error = Errno::not_a_directory};
  std::vector<StoredFile> files;
  for (const auto& [name, node] : place.node->names) files.push_back({name, node->bytes.size()});
  std::ranges::reverse(files);  // No order is promised.
  return {std::move(files)};
}

SystemResult<internal::FileStatus> SimulatedFileSystem::Stat(const FilePath& path) {
  const AllocationScope scope(/*may_fail=*/false);
  if (const Errno error = Intercept({Call::kSize, FullPath(path)}).error; error != kNoError)
    return {.error = error};
  const std::lock_guard lock(mutex_);
  const Place place = Find(path);
  if (place.node == nullptr) return {.error = place.Missing()};
  return {{reinterpret_cast<uintptr_t>(place.node.get()), root_->CountLinks(*place.node)}};
}

Errno SimulatedFileSystem::MakeFolder(const FilePath& path) {
  const AllocationScope scope(/*may_fail=*/false);
  const Outcome outcome = Intercept({Call::kMakeFolder, FullPath(path)});
  if (outcome.error != kNoError || outcome.skip) return outcome.error;
  const std::lock_guard lock(mutex_);
  const Place place = Find(path);
  if (place.folder == nullptr) return place.error;
  if (place.node != nullptr) return Errno::file_exists;
  const auto folder = std::make_shared<Node>();
  folder->is_folder = true;
  place.folder->Rename({{place.name, folder}});
  return kNoError;
}

Errno SimulatedFileSystem::Remove(const FilePath& path) {
  const AllocationScope scope(/*may_fail=*/false);
  const Outcome outcome = Intercept({Call::kRemove, FullPath(path)});
  if (outcome.error != kNoError || outcome.skip) return outcome.error;
  const std::lock_guard lock(mutex_);
  const Place place = Find(path);
  if (place.node == nullptr) return place.Missing();
  if (place.node->is_folder) return Errno::is_a_directory;
  place.folder->Rename({{place.name, nullptr}});
  return kNoError;
}

Errno SimulatedFileSystem::Rename(const FilePath& from, const FilePath& to) {
  const AllocationScope scope(/*may_fail=*/false);
  const Outcome outcome = Intercept({Call::kRename, FullPath(from)});
  if (outcome.error != kNoError || outcome.skip) return outcome.error;
  const std::lock_guard lock(mutex_);
  const Place source = Find(from);
  const Place target = Find(to);
  if (source.node == nullptr) return source.Missing();
  if (target.folder == nullptr) return target.error;
  if (source.folder == target.folder) {
    source.folder->Rename({{source.name, nullptr}, {target.name, source.node}});
  } else {
    source.folder->Rename({{source.name, nullptr}});
    target.folder->Rename({{target.name, source.node}});
  }
  return kNoError;
}

Errno SimulatedFileSystem::Link(const FilePath& from, const FilePath& to) {
  const AllocationScope scope(/*may_fail=*/false);
  const Outcome outcome = Intercept({Call::kLink, FullPath(to)});
  if (outcome.error != kNoError || outcome.skip) return outcome.error;
  const std::lock_guard lock(mutex_);
  const Place source = Find(from);
  const Place target = Find(to);
  if (source.node == nullptr) return source.Missing();
  if (target.folder == nullptr) return target.error;
  if (target.node != nullptr) return Errno::file_exists;
  target.folder->Rename({{target.name, source.node}});
  return kNoError;
}

void SimulatedFileSystem::SetHook(Hook hook) {
  const std::lock_guard lock(mutex_);
  hook_ = hook == nullptr ? nullptr : std::make_shared<const Hook>(std::move(hook));
}

void SimulatedFileSystem::SetCapacity(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_ = bytes;
}

void SimulatedFileSystem::SetDescriptorLimit(size_t limit) {
  const std::lock_guard lock(mutex_);
  descriptor_limit_ = limit;
}

std::shared_ptr<SimulatedFileSystem> SimulatedFileSystem::AfterPowerLoss(uint64_t seed) const {
  auto image = std::make_shared<SimulatedFileSystem>(seed);
  constexpr std::array<uint64_t, 6> kChances = {0, 2, 4, 4, 7, 8};
  const uint64_t keep = kChances.at(image->random_.Below(kChances.size()));
  Node::Copies copies;
  const std::lock_guard lock(mutex_);
  image->boot_id_ = boot_id_ + 1;
  image->root_ = root_->Survivor(image->random_, keep, copies);
  return image;
}

std::shared_ptr<SimulatedFileSystem> SimulatedFileSystem::AfterKill() const {
  const std::lock_guard lock(mutex_);
  auto image = std::make_shared<SimulatedFileSystem>(SeededRandom(random_).Next());
  Node::Copies copies;
  image->boot_id_ = boot_id_;
  image->root_ = root_->Clone(copies);
  return image;
}

std::map<std::string, std::string> SimulatedFileSystem::Files() const {
  std::map<std::string, std::string> files;
  const std::lock_guard lock(mutex_);
  root_->ForEachFile("",
                     [&](const std::string& path, const Node& node) { files[path] = node.bytes; });
  return files;
}

void SimulatedFileSystem::PutFile(const std::string& path, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const Place place = Find({path.substr(0, end)});
    const bool is_folder = end != std::string::npos;
    if (is_folder && place.node != nullptr) continue;
    const auto node = std::make_shared<Node>();
    node->is_folder = is_folder;
    if (!is_folder) node->bytes = node->durable_bytes = bytes;
    place.folder->names[place.name] = place.folder->durable_names[place.name] = node;
  }
}

void SimulatedFileSystem::EraseFile(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const Place place = Find({path});
  TM_CHECK(place.node != nullptr);
  place.folder->names.erase(place.name);
  place.folder->durable_names.erase(place.name);
}

// A removed file takes room for as long as it is open.
uint64_t SimulatedFileSystem::UsedBytes() const {
  std::set<const Node*> files(open_.begin(), open_.end());
  root_->ForEachFile("", [&](const std::string&, const Node& node) { files.insert(&node); });
  uint64_t bytes = 0;
  for (const Node* file : files) bytes += file->bytes.size();
  return bytes;
}

uint64_t SimulatedFileSystem::used_bytes() const {
  const std::lock_guard lock(mutex_);
  return UsedBytes();
}

size_t SimulatedFileSystem::open_descriptors() const {
  const std::lock_guard lock(mutex_);
  return open_.size();
}

}  // namespace tidemark::test
