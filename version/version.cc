#include "version/version.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
Version Version::Empty(uint64_t store_id) {
  Version version;
  version.store_id = store_id;
  version.commits.PushBack({});
  return version;
}

const TableVersion* Version::FindTable(TableId id) const {
  const auto it = std::ranges::lower_bound(tables, id, {}, &TableVersion::id);
  return it != tables.end() && (*it)->id == id ? it->get() : nullptr;
}

const TableVersion* Version::FindTable(std::string_view name) const {
  const auto it = std::ranges::find(tables, name, &TableVersion::name);
  return it != tables.end() ? it->get() : nullptr;
}

absl::StatusOr<const TableVersion*> Version::TableNamed(std::string_view name) const {
  if (const TableVersion* table = FindTable(name)) return table;
  return NotFound("there is no table ", Quote(name.substr(0, kMaxTableNameBytes)));
}

VnodeSet Version::VnodesOf(const TableVersion& table) const {
  return holding.In(table.options.vnode_count);
}

VnodeSet Version::HeldEverywhere() const {
  if (std::optional<VnodeSet> numbers = holding.Numbers()) return *std::move(numbers);
  VnodeSet held = tables.empty() ? VnodeSet() : VnodesOf(*tables[0]);
  for (const auto& table : tables) held = held & VnodesOf(*table);
  return held;
}

absl::Status Version::CheckReadable(Epoch epoch) const {
  if (safe_epoch <= epoch && epoch <= committed_epoch()) return absl::OkStatus();
  return OutOfRange("epoch ", epoch, " is not retained; readable epochs are ", safe_epoch, " to ",
                    committed_epoch());
}

absl::StatusOr<const CommitInfo*> Version::CommitAt(Epoch epoch) const {
  const size_t i = CommitsBelow(commits, epoch);
  if (i < commits.size() && commits[i].epoch == epoch) return &commits[i];
  return OutOfRange("epoch ", epoch, " is not a retained commit; there are ", commits.size(),
                    ", from ", commits.front().epoch, " to ", committed_epoch());
}

absl::StatusOr<Epoch> Version::EpochAt(WallTime time) const {
  const size_t end =
      PartitionPoint(0, commits.size(), [&](size_t c) { return commits[c].time <= time; });
  if (end > 0) return commits[end - 1].epoch;
  return OutOfRange("no commit at or before ", TimeText(time),
                    " is retained; retained commits are from ", TimeText(commits.front().time),
                    " to ", TimeText(commits.back().time));
}

Epoch Version::SafeEpochUnder(const Retention& rule, const CommitInfo* next) const {
  return std::max(safe_epoch, OldestKept(rule, commits, clock_doubt, next));
}

bool Version::HasSession(uint64_t session) const {
  for (size_t i = sessions.size(); i-- > 0;) {
    if (sessions[i] == session) return true;
  }
  return false;
}

void Version::AddSession(uint64_t session) {
  if (!HasSession(session)) sessions.PushBack(session);
}

void Version::AddSessionsOf(const FileList& files) {
  for (const FileEntryPtr& entry : files) AddSession(entry->file->id.session);
}

absl::Status CheckMetadata(std::string_view metadata) {
  if (metadata.size() <= kMaxMetadataBytes) return absl::OkStatus();
  return InvalidArgument("a commit's metadata has at most ", kMaxMetadataBytes,
                         " bytes (16 MiB), not ", metadata.size());
}

absl::Status CheckTableInfo(std::string_view name, const TableOptions& options) {
  if (name.empty() || name.size() > kMaxTableNameBytes) {
    return InvalidArgument("a table name has 1 to ", kMaxTableNameBytes, " bytes, not ",
                           name.size());
  }
  if (options.vnode_count == 0 || options.vnode_count > kMaxVnodeCount) {
    return InvalidArgument("a table has 1 to ", kMaxVnodeCount, " vnodes, not ",
                           options.vnode_count);
  }
  if (options.prefix_length > kMaxKeyBytes) {
    return InvalidArgument("a prefix has at most ", kMaxKeyBytes, " bytes, like a key, not ",
                           options.prefix_length);
  }
  if (static_cast<unsigned>(options.watermark) > static_cast<unsigned>(WatermarkKind::kTime)) {
    return InvalidArgument(static_cast<int>(options.watermark), " is no kind of watermark");
  }
  if (static_cast<unsigned>(options.compression) > static_cast<unsigned>(Compression::kZstd)) {
    return InvalidArgument(static_cast<int>(options.compression), " is no kind of compression");
  }
  const KeyFormat& format = options.key_format;
  TM_RETURN_IF_ERROR(format.Check());
  if (options.prefix_fields == 0) return absl::OkStatus();
  if (options.prefix_length > 0)
    return InvalidArgument("a prefix is given by its length or by its fields, not by both");
  if (format.empty())
    return InvalidArgument("a prefix of fields needs a key format, like string,int64");
  const size_t most = format.size() - (format[format.size() - 1] == Field::kRest ? 1 : 0);
  if (options.prefix_fields <= most) return absl::OkStatus();
  return InvalidArgument("a prefix has at most ", most, " of the fields ", format.ToString(),
                         ", not ", options.prefix_fields,
                         most < format.size() ? "; rest is in no prefix" : "");
}

absl::Status CheckAlteration(const TableVersion& table, const TableOptions& options) {
  TM_RETURN_IF_ERROR(CheckTableInfo(table.name, options));
  if (options.vnode_count != table.options.vnode_count) {
    return InvalidArgument("table ", Quote(table.name), " has ", table.options.vnode_count,
                           " vnodes, and that never changes");
  }
  if (options.watermark != table.options.watermark)
    return InvalidArgument("the kind of watermark of table ", Quote(table.name), " never changes");
  return absl::OkStatus();
}

}  // namespace tidemark::internal
