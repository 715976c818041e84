// `version-dump --html`: version_page.html, with the version in it as JSON.
//
// The page draws keys and times by their rank among all that it shows. So it compares no bytes, and
// is right for any keys, however unevenly they are spread.

#include <algorithm>
#include <map>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "base/keys.h"
#include "tools/common/errors.h"
#include "tools/common/format.h"
#include "tools/common/json_writer.h"
#include "tools/common/names.h"
#include "tools/dump/version_dump.h"

namespace tidemark::tools {
namespace {

constexpr std::string_view kPage =
#include "tools/common/key_text.h"
#include "version_page.inc"
    ;
constexpr std::string_view kDataMark = "VERSION_AS_JSON";

// Keys, or times.
template <typename Value>
class Axis {
 public:
  void Add(const Value& value) { values_.push_back(value); }
  void Sort() {
    std::ranges::sort(values_);
    values_.erase(std::unique(values_.begin(), values_.end()), values_.end());
  }

  // After Sort.
  size_t size() const { return values_.size(); }
  size_t RankOf(const Value& value) const {
    return static_cast<size_t>(std::ranges::lower_bound(values_, value) - values_.begin());
  }
  void WriteLabels(JsonWriter& json, const KeyFormat& format) const {
    json.BeginArray();
    for (const Value& value : values_) json.Text(Label(value, format));
    json.EndArray();
  }

 private:
  static std::string Label(const std::string& key, const KeyFormat& format) {
    return ShortKeyText(key, format);
  }
  static std::string Label(EventTime time, const KeyFormat& /*format*/) { return Cat(time); }

  std::vector<Value> values_;
};

void WriteIntervals(JsonWriter& json, const VnodeSet& vnodes) {
  json.BeginArray();
  for (const auto [begin, end] : vnodes.intervals()) json.Number(begin).Number(end);
  json.EndArray();
}

class PageTable {
 public:
  PageTable(const VersionDump& dump, const internal::TableReport& report)
      : dump_(dump),
        report_(report),
        kind_(report.table->options.watermark),
        watermarks_(report.table->watermarks.Epochs()) {
    for (const internal::FileEntryPtr& entry : *report.table->files) {
      keys_.Add(entry->min_key);
      keys_.Add(entry->max_key);
      if (!HasTimes(*entry)) continue;
      times_.Add(entry->min_time);
      times_.Add(entry->max_time);
    }
    for (const internal::EpochWatermarks& step : watermarks_) {
      for (const Watermark& group : step.groups) {
        if (const auto* key = std::get_if<std::string>(&group.bound)) keys_.Add(*key);
        if (const auto* time = std::get_if<EventTime>(&group.bound)) times_.Add(*time);
      }
    }
    keys_.Sort();
    times_.Sort();
  }

  void Write(JsonWriter& json) const {
    json.BeginObject().Name("name").Text(Quote(report_.table->name));
    json.Name("kind").Text(kWatermarkKinds.Of(kind_));
    json.Name("vnodeCount").Number(report_.table->options.vnode_count);
    json.Name("summary").Text(
        Cat(SizeText(report_.bytes), " in ", Plural(report_.files, "file"), ", ", "depth ",
            report_.depth, "; ", SizeText(report_.dead_bytes()), " dead, ",
            SizeText(report_.history_bytes), " kept for earlier epochs",
            report_.journal_bytes > 0
                ? Cat("; ", SizeText(report_.journal_bytes), " in the journal, not drawn")
                : ""));
    keys_.WriteLabels(json.Name("keys"), report_.table->options.key_format);
    times_.WriteLabels(json.Name("times"), {});
    json.Name("files").BeginArray();
    for (const auto& run : report_.runs) {
      for (const internal::EntryReport& file : run) WriteFile(json, file);
    }
    json.EndArray().Name("watermarks").BeginArray();
    for (const auto& [epoch, groups] : watermarks_) {
      for (const auto& [vnodes, bound] : groups) {
        json.BeginObject().Name("epoch").Text(Cat(epoch)).Name("edge").Number(EdgeOf(bound));
        WriteIntervals(json.Name("vnodes"), vnodes);
        json.EndObject();
      }
    }
    json.EndArray().EndObject();
  }

 private:
  bool HasTimes(const internal::FileEntry& entry) const {
    return kind_ == WatermarkKind::kTime && entry.min_time <= entry.max_time;
  }

  // Ranks below this are dead; in a descending table, ranks from this on.
  size_t EdgeOf(const Bound& bound) const {
    if (kind_ == WatermarkKind::kTime) return times_.RankOf(std::get<EventTime>(bound));
    const auto& key = std::get<std::string>(bound);
    if (kind_ == WatermarkKind::kAscending) return keys_.RankOf(key);
    const std::optional<std::string> end = internal::PrefixEnd(key);
    return end ? keys_.RankOf(*end) : keys_.size();
  }

  void WriteFile(JsonWriter& json, const internal::EntryReport& file) const {
    const internal::FileEntry& entry = *file.entry;
    json.BeginObject().Name("id").Text(entry.file->id.ToString());
    json.Name("size").Text(Cat(SizeText(entry.usage.bytes), ", ", Plural(entry.usage.rows, "row"),
                               ", ", PercentText(file.dead_bytes, entry.usage.bytes),
                               " dead at the safe epoch"));
    json.Name("damaged").Bool(dump_.survey.file_damage.contains(entry.file->id));
    WriteIntervals(json.Name("vnodes"), entry.vnodes);
    json.Name("epochs")
        .BeginArray()
        .Text(Cat(entry.min_epoch))
        .Text(Cat(entry.max_epoch))
        .EndArray();
    json.Name("keys").BeginArray().Number(keys_.RankOf(entry.min_key));
    json.Number(keys_.RankOf(entry.max_key)).EndArray();
    if (HasTimes(entry)) {
      json.Name("times").BeginArray().Number(times_.RankOf(entry.min_time));
      json.Number(times_.RankOf(entry.max_time)).EndArray();
    }
    json.EndObject();
  }

  const VersionDump& dump_;
  const internal::TableReport& report_;
  const WatermarkKind kind_;
  const std::vector<internal::EpochWatermarks> watermarks_;
  Axis<std::string> keys_;
  Axis<EventTime> times_;
};

// Every retained epoch at which the picture can differ. As text, since JavaScript rounds numbers.
void WriteEpochs(JsonWriter& json, const VersionDump& dump) {
  std::map<Epoch, std::string> epochs;
  if (const std::optional<internal::Version>& version = dump.survey.version) {
    epochs[version->safe_epoch];
    for (const internal::TableReport& report : dump.tables) {
      for (const auto& step : report.table->watermarks.Epochs()) {
        epochs[std::max(step.epoch, version->safe_epoch)];
      }
    }
    for (size_t i = 0; i < version->commits.size(); ++i) {
      const CommitInfo& commit = version->commits[i];
      epochs[commit.epoch] = Cat(TimeText(commit.time), "  meta=", Excerpt(commit.metadata));
    }
  }
  json.Name("epochs").BeginArray();
  for (const auto& [epoch, commit] : epochs) {
    json.BeginObject().Name("epoch").Text(Cat(epoch)).Name("commit").Text(commit).EndObject();
  }
  json.EndArray();
}

}  // namespace

void PrintVersionPage(const VersionDump& dump, std::ostream& out) {
  std::ostringstream data;
  JsonWriter json(data);
  json.BeginObject()
      .Name("store")
      .Text(Quote(dump.location))
      .Name("damage")
      .Messages(dump.Damage());
  WriteEpochs(json, dump);
  json.Name("tables").BeginArray();
  for (const internal::TableReport& report : dump.tables) PageTable(dump, report).Write(json);
  json.EndArray().EndObject();

  // These occur only inside strings. Without them, no key can end the script or start a comment.
  const size_t mark = kPage.find(kDataMark);
  out << kPage.substr(0, mark)
      << absl::StrReplaceAll(data.str(), {{"<", "\\u003c"}, {">", "\\u003e"}, {"&", "\\u0026"}})
      << kPage.substr(mark + kDataMark.size());
}

}  // namespace tidemark::tools
