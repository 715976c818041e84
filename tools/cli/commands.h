// The commands of `tidemark`, each as its parsed flags and the function that runs it.
//
// `options` has the runtime, and creates no store. Results go to standard output.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tidemark/tidemark.h"
#include "tools/common/key_text.h"
#include "tools/records/record_reader.h"
#include "tools/records/time_format.h"

namespace tidemark::tools {

// Without either, the last commit.
struct ViewFlags {
  std::optional<Epoch> at;
  std::optional<absl::Time> as_of;
};

struct RowFlags {
  std::string store;
  std::string table;
  Vnode vnode = 0;
  KeyArgument key;
  ViewFlags view;
  bool json = false;
};

struct GetFlags : RowFlags {};
struct ExplainFlags : RowFlags {};

struct ScanFlags {
  std::string store;
  std::string table;
  VnodeSet vnodes = VnodeSet::All();
  ScanOptions scan;  // But for these three.
  std::optional<KeyArgument> from;
  std::optional<KeyArgument> to;
  KeyArgument prefix;
  ViewFlags view;
  bool json = false;
  bool count = false;
};

struct FollowFlags {
  std::string store;
  std::string table;
  std::optional<Epoch> since;
  bool json = false;
};

struct LoadFlags {
  std::string store;
  std::string table;
  std::string file;
  std::optional<std::string> key_column;
  std::optional<std::string> value_column;
  std::optional<std::string> time_column;
  std::optional<std::string> metadata;
  std::optional<uint32_t> vnode_count;
  std::optional<WatermarkKind> watermark;
  InputOptions input;
  TimeFormat time_format;
};

struct CompactFlags {
  std::string store;
  std::optional<std::string> table;
};

struct RollbackFlags {
  std::string store;
  Epoch epoch = 0;
};

struct ExportFlags {
  std::string store;
  std::string destination;
  ViewFlags view;
  VnodeSet vnodes = VnodeSet::All();
};

struct MergeFlags {
  std::string destination;
  std::vector<MergeSource> sources;
  std::optional<std::string> metadata;
};

struct RescaleFlags {
  std::string destination;
  std::vector<std::string> sources;
  std::pair<uint32_t, uint32_t> share;  // The worker's index, and how many there are.
  std::optional<std::string> metadata;
};

struct SalvageFlags {
  std::string store;
  std::string destination;
};

struct VersionDumpFlags {
  std::string store;
  std::optional<std::string> table;
  std::optional<std::string> html;
  bool json = false;
  bool deltas = false;
  bool all = false;
};

struct SstDumpFlags {
  std::string file;
  bool blocks = false;
  bool rows = false;
  bool json = false;
};

struct VerifyFlags {
  std::string store;
};

struct ShellFlags {
  std::string store;
  bool read_only = false;
};

absl::Status Run(const GetFlags& flags, const Options& options);
absl::Status Run(const ScanFlags& flags, const Options& options);
absl::Status Run(const FollowFlags& flags, const Options& options);
absl::Status Run(const LoadFlags& flags, const Options& options);
absl::Status Run(const CompactFlags& flags, const Options& options);
absl::Status Run(const RollbackFlags& flags, const Options& options);
absl::Status Run(const ExportFlags& flags, const Options& options);
absl::Status Run(const MergeFlags& flags, const Options& options);
absl::Status Run(const RescaleFlags& flags, const Options& options);
absl::Status Run(const SalvageFlags& flags, const Options& options);
absl::Status Run(const VersionDumpFlags& flags, const Options& options);
absl::Status Run(const SstDumpFlags& flags, const Options& options);
absl::Status Run(const ExplainFlags& flags, const Options& options);
absl::Status Run(const VerifyFlags& flags, const Options& options);
absl::Status Run(const ShellFlags& flags, const Options& options);

}  // namespace tidemark::tools
