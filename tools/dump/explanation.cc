#include "tools/dump/explanation.h"

#include <algorithm>

#include "tools/common/format.h"
#include "tools/common/json_writer.h"
#include "tools/common/key_text.h"
#include "tools/common/names.h"

namespace tidemark::tools {
namespace {

using internal::Explanation;
using internal::Fate;
using internal::KeyVersion;

constexpr Names<Fate, 6> kFates = {"a fate",
                                   {{{"visible", Fate::kVisible},
                                     {"delete", Fate::kDelete},
                                     {"expired", Fate::kExpired},
                                     {"later", Fate::kLater},
                                     {"overwritten", Fate::kOverwritten},
                                     {"rolled_back", Fate::kRolledBack}}}};

// The version that decides what a read gives, or null.
const KeyVersion* Deciding(const Explanation& explanation) {
  const auto found = std::ranges::find_if(explanation.versions, [](const KeyVersion& version) {
    return version.fate <= Fate::kExpired;
  });
  return found == explanation.versions.end() ? nullptr : &*found;
}

std::string ReasonText(const KeyVersion& version, const Explanation& explanation) {
  switch (version.fate) {
    case Fate::kVisible:
      return "visible";
    case Fate::kDelete:
      return version.is_marker ? "a delete of its prefix: hides all that is older"
                               : "a delete: hides all that is older";
    case Fate::kExpired:
      return explanation.is_key_dead ? "expired: the watermark has passed its key"
                                     : "expired: its time is below the watermark";
    case Fate::kLater:
      return Cat("written after epoch ", explanation.epoch);
    case Fate::kOverwritten:
      return Cat("hidden by the version of epoch ", Deciding(explanation)->epoch);
    case Fate::kRolledBack:
      break;
  }
  return "rolled back";
}

std::string PlaceText(const KeyVersion& version) {
  if (const auto* file = std::get_if<internal::InFile>(&version.place)) {
    return Cat(file->file.Path(), " at byte ", file->block_offset);
  }
  return Cat("journal record ", std::get<internal::InJournal>(version.place).record);
}

std::string OutcomeText(const Explanation& explanation) {
  const KeyVersion* const deciding = Deciding(explanation);
  // The journal's rows are newer than any file's.
  const bool is_certain =
      explanation.damage.empty() ||
      (deciding != nullptr && std::holds_alternative<internal::InJournal>(deciding->place));
  if (!is_certain) return "unknown, as a file that may hold it is damaged";
  if (deciding != nullptr && deciding->fate == Fate::kVisible) {
    return Cat("present, written in epoch ", deciding->epoch);
  }
  if (deciding != nullptr && deciding->fate == Fate::kDelete) {
    return Cat("absent, deleted ", deciding->is_marker ? "with its prefix " : "", "in epoch ",
               deciding->epoch);
  }
  if (deciding != nullptr || explanation.is_key_dead) return "absent, dead under the watermark";
  return "absent, with no version stored at or below this epoch";
}

}  // namespace

void PrintExplanationText(const internal::Question& question, const Explanation& explanation,
                          std::ostream& out) {
  const KeyFormat& format = explanation.table.key_format;
  out << "key " << ShortKeyText(explanation.key, format) << " in vnode " << question.vnode
      << " of table " << Quote(question.table) << '\n'
      << "at epoch " << explanation.epoch << ": " << OutcomeText(explanation) << '\n'
      << "watermark: "
      << (explanation.watermark ? BoundText(*explanation.watermark, format) : "none") << " ("
      << kWatermarkKinds.Of(explanation.table.watermark) << ")\n";
  if (explanation.versions.empty()) {
    if (explanation.hashed_vnode == question.vnode) return;
    out << "by its hash, as `load` places it, the key would be in vnode "
        << explanation.hashed_vnode << '\n';
    return;
  }
  const bool has_times = explanation.table.watermark == WatermarkKind::kTime;
  TextTable versions({">epoch", "value", has_times ? ">time" : "", "where", "to this read"});
  for (const KeyVersion& version : explanation.versions) {
    const std::optional<Row>& row = version.row;
    versions.Add({Cat(version.epoch),
                  row                 ? Excerpt(row->value)
                  : version.is_marker ? "(delete-prefix)"
                                      : "(delete)",
                  row && has_times ? Cat(row->time) : "", PlaceText(version),
                  ReasonText(version, explanation)});
  }
  versions.Print(out << '\n', "");
}

void PrintExplanationJson(const internal::Question& question, const Explanation& explanation,
                          std::ostream& out) {
  const KeyVersion* const deciding = Deciding(explanation);
  JsonWriter json(out);
  json.BeginObject().Name("table").Bytes(question.table).Name("vnode").Number(question.vnode);
  WriteFields(json.Name("key").Bytes(explanation.key), "fields", explanation.key,
              explanation.table.key_format);
  json.Name("epoch").Number(explanation.epoch);
  if (explanation.damage.empty()) {
    json.Name("present").Bool(deciding != nullptr && deciding->fate == Fate::kVisible);
  }
  if (explanation.watermark) json.Name("watermark").KeyOrTime(*explanation.watermark);
  json.Name("versions").BeginArray();
  for (const auto& [epoch, row, place, fate, is_marker] : explanation.versions) {
    json.BeginObject().Name("epoch").Number(epoch).Name("fate").Text(kFates.Of(fate));
    json.Name("delete").Bool(!row);
    if (is_marker) json.Name("whole_prefix").Bool(true);
    if (row) json.Name("value").Bytes(row->value);
    if (row && explanation.table.watermark == WatermarkKind::kTime)
      json.Name("time").Number(row->time);
    if (const auto* file = std::get_if<internal::InFile>(&place)) {
      json.Name("file").Text(file->file.ToString()).Name("offset").Number(file->block_offset);
    } else {
      json.Name("journal_record").Number(std::get<internal::InJournal>(place).record);
    }
    json.EndObject();
  }
  json.EndArray().Name("damage").Messages(explanation.damage).EndObject();
  out << '\n';
}

}  // namespace tidemark::tools
