#include "tools/dump/sst_dump.h"

#include "absl/strings/str_format.h"
#include "admin/inspect/sst_walk.h"
#include "base/coding.h"
#include "tools/common/format.h"
#include "tools/common/json_writer.h"
#include "tools/common/names.h"
#include "tools/common/process.h"
#include "tools/common/progress.h"

namespace tidemark::tools {
namespace {

using internal::BlockHandle;
using internal::Codec;
using internal::IsMarkerVnode;
using internal::RealVnode;
using internal::RowView;
using internal::SstReader;
using internal::SstSummary;
using internal::WalkedBlock;

constexpr Names<Codec, 3> kCodecs = {
    "a codec", {{{"none", Codec::kNone}, {"lz4", Codec::kLz4}, {"zstd", Codec::kZstd}}}};

// A file does not know its table. Outside time tables, every time is 0.
bool ShowsTimes(const BlockHandle& rows) {
  return rows.min_time <= rows.max_time && (rows.min_time != 0 || rows.max_time != 0);
}

VnodeSet VnodesIn(const SstSummary& summary) {
  std::vector<Vnode> vnodes;
  vnodes.reserve(summary.vnodes.size());
  for (const internal::VnodeUsage& usage : summary.vnodes) vnodes.push_back(usage.vnode);
  return VnodeSet::Of(vnodes);
}

uint64_t RawBytesIn(const SstSummary& summary) {
  uint64_t bytes = 0;
  for (const internal::VnodeUsage& usage : summary.vnodes) bytes += usage.raw_bytes - usage.rows;
  return bytes;
}

absl::StatusOr<SstSummary> Summarize(SstReader& reader) {
  Progress progress("reading");
  return WalkSst(reader, [&](const WalkedBlock& block) {
    progress.SetBytes(block.handle.extent.end(), reader.info().bytes);
    return CheckInterrupt();
  });
}

absl::Status ForEachBlock(SstReader& reader, const std::ostream& out,
                          const std::function<void(const WalkedBlock&)>& show) {
  const auto visit = [&](const WalkedBlock& block) {
    show(block);
    return CheckOutput(out);
  };
  return WalkSst(reader, visit).status();
}

absl::Status ForEachRow(SstReader& reader, const std::ostream& out,
                        const std::function<void(Vnode, const RowView&)>& show) {
  return ForEachBlock(reader, out, [&](const WalkedBlock& block) {
    for (size_t i = 0; block.rows != nullptr && i < block.rows->size(); ++i) {
      std::string key;
      show(block.handle.first_vnode, block.rows->WholeRow(i, key));
    }
  });
}

void PrintSummary(const SstReader& reader, const SstSummary& summary, std::ostream& out) {
  const internal::FileInfo& info = reader.info();
  const BlockHandle& rows = summary.rows;
  out << "file      " << info.id.ToString() << ", format " << reader.footer().format << '\n'
      << "size      " << SizeText(info.bytes) << ", of which " << SizeText(info.tail_bytes)
      << " are index and filter; " << SizeText(RawBytesIn(summary)) << " of keys and values\n"
      << "blocks    " << CountText(summary.blocks) << " in "
      << Plural(reader.top().size(), "partition");
  for (const auto& [codec, count] : summary.blocks_by_codec) {
    out << "; " << CountText(count) << " with compression " << kCodecs.Of(codec);
  }
  out << "\nrows      " << Plural(rows.rows, "version") << " of " << Plural(summary.keys, "key")
      << ", " << Plural(summary.deletes, "delete") << " among them"
      << (summary.markers > 0 ? Cat(", ", CountText(summary.markers), " of whole prefixes") : "")
      << '\n';
  if (const internal::PrefixRule prefix = reader.footer().prefix; !prefix.empty()) {
    out << "filter    covers prefixes of "
        << (prefix.is_fixed() ? Plural(prefix.code(), "byte") : "leading fields") << '\n';
  }
  if (rows.rows > 0) {
    out << "vnodes    " << VnodesIn(summary).ToString() << '\n'
        << "keys      " << Excerpt(summary.min_key) << " to " << Excerpt(summary.max_key) << '\n'
        << "epochs    "
        << (rows.max_epoch == 0 ? "0: a spill, whose epoch the version supplies"
                                : Cat(rows.min_epoch, " to ", rows.max_epoch))
        << '\n';
  }
  if (ShowsTimes(rows)) out << "times     " << rows.min_time << " to " << rows.max_time << '\n';
}

void PrintBlock(const WalkedBlock& block, bool show_times, std::ostream& out) {
  const BlockHandle& handle = block.handle;
  const std::string codec(block.rows != nullptr ? kCodecs.Of(block.codec) : "DAMAGED");
  out << absl::StrFormat("%10d %7d %7d  %-7s %5d %5d  %d..%d", handle.extent.offset,
                         handle.extent.size, block.decoded_bytes, codec, handle.rows,
                         RealVnode(handle.first_vnode), handle.min_epoch, handle.max_epoch)
      << "  " << Excerpt(handle.first_key) << " to " << Excerpt(handle.last_key);
  if (IsMarkerVnode(handle.first_vnode)) out << "  deletes of prefixes";
  if (show_times && handle.min_time <= handle.max_time) {
    out << "  times " << handle.min_time << ".." << handle.max_time;
  }
  out << '\n';
}

void WriteBounds(JsonWriter& json, const BlockHandle& rows, bool show_times) {
  json.Name("min_epoch").Number(rows.min_epoch).Name("max_epoch").Number(rows.max_epoch);
  if (show_times && rows.min_time <= rows.max_time) {
    json.Name("min_time").Number(rows.min_time).Name("max_time").Number(rows.max_time);
  }
}

void WriteSummary(JsonWriter& json, const SstReader& reader, const SstSummary& summary) {
  const internal::FileInfo& info = reader.info();
  json.Name("format").Number(reader.footer().format).Name("id").Text(info.id.ToString());
  json.Name("bytes").Number(info.bytes).Name("tail_bytes").Number(info.tail_bytes);
  json.Name("raw_bytes").Number(RawBytesIn(summary));
  const internal::PrefixRule prefix = reader.footer().prefix;
  json.Name("prefix_length").Number(prefix.is_fixed() ? prefix.code() : 0);
  json.Name("partition_count").Number(reader.top().size());
  json.Name("block_count").Number(summary.blocks).Name("row_count").Number(summary.rows.rows);
  json.Name("key_count").Number(summary.keys).Name("delete_count").Number(summary.deletes);
  json.Name("vnodes").Text(VnodesIn(summary).ToString());
  if (summary.rows.rows > 0) {
    json.Name("min_key").Bytes(summary.min_key).Name("max_key").Bytes(summary.max_key);
    WriteBounds(json, summary.rows, ShowsTimes(summary.rows));
  }
  json.Name("damage").Messages(summary.damage);
}

void WriteBlock(JsonWriter& json, const WalkedBlock& block, bool show_times) {
  const BlockHandle& handle = block.handle;
  json.BeginObject().Name("partition").Number(block.partition);
  json.Name("offset").Number(handle.extent.offset).Name("bytes").Number(handle.extent.size);
  json.Name("damaged").Bool(block.rows == nullptr);
  if (block.rows != nullptr) {
    json.Name("compression").Text(kCodecs.Of(block.codec));
    json.Name("decoded_bytes").Number(block.decoded_bytes);
  }
  json.Name("rows").Number(handle.rows).Name("vnode").Number(RealVnode(handle.first_vnode));
  if (IsMarkerVnode(handle.first_vnode)) json.Name("whole_prefix").Bool(true);
  json.Name("min_key").Bytes(handle.first_key).Name("max_key").Bytes(handle.last_key);
  WriteBounds(json, handle, show_times);
  json.EndObject();
}

}  // namespace

absl::StatusOr<std::vector<absl::Status>> PrintSstText(SstReader& reader, SstDetail detail,
                                                       std::ostream& out) {
  TM_ASSIGN_OR_RETURN(const SstSummary summary, Summarize(reader));
  const bool show_times = ShowsTimes(summary.rows);
  PrintSummary(reader, summary, out);
  if (detail.blocks) {
    out << "\n    offset   bytes decoded  codec    rows vnode  epochs, keys\n";
    TM_RETURN_IF_ERROR(ForEachBlock(
        reader, out, [&](const WalkedBlock& block) { PrintBlock(block, show_times, out); }));
  }
  if (detail.rows) {
    out << '\n';
    TM_RETURN_IF_ERROR(ForEachRow(reader, out, [&](Vnode vnode, const RowView& row) {
      const auto time = show_times ? std::optional(row.time) : std::nullopt;
      out << RealVnode(vnode) << ' ' << Quote(row.key) << ' '
          << (IsMarkerVnode(vnode) ? "(delete-prefix)"
              : row.is_delete      ? "(delete)"
                                   : ValueText(row.value, time))
          << " epoch=" << row.epoch << '\n';
    }));
  }
  return summary.damage;
}

absl::StatusOr<std::vector<absl::Status>> PrintSstJson(SstReader& reader, SstDetail detail,
                                                       std::ostream& out) {
  TM_ASSIGN_OR_RETURN(const SstSummary summary, Summarize(reader));
  const bool show_times = ShowsTimes(summary.rows);
  JsonWriter json(out);
  WriteSummary(json.BeginObject(), reader, summary);
  if (detail.blocks) {
    json.Name("blocks").BeginArray();
    TM_RETURN_IF_ERROR(ForEachBlock(
        reader, out, [&](const WalkedBlock& block) { WriteBlock(json, block, show_times); }));
    json.EndArray();
  }
  if (detail.rows) {
    json.Name("rows").BeginArray();
    TM_RETURN_IF_ERROR(ForEachRow(reader, out, [&](Vnode vnode, const RowView& row) {
      json.BeginObject().Name("vnode").Number(RealVnode(vnode)).Name("key").Bytes(row.key);
      if (IsMarkerVnode(vnode)) json.Name("whole_prefix").Bool(true);
      json.Name("epoch").Number(row.epoch).Name("delete").Bool(row.is_delete);
      if (!row.is_delete) json.Name("value").Bytes(row.value);
      if (!row.is_delete && show_times) json.Name("time").Number(row.time);
      json.EndObject();
    }));
    json.EndArray();
  }
  json.EndObject();
  out << '\n';
  return summary.damage;
}

}  // namespace tidemark::tools
