// Turns the records that `tidemark load` reads into puts. For one thread at a time.
#pragma once

#include <iostream>

#include "absl/strings/ascii.h"
#include "tools/cli/commands.h"
#include "tools/common/format.h"
#include "tools/common/parse.h"

namespace tidemark::tools {

inline bool IsTime(const RecordField* field) {
  return field != nullptr && field->kind != RecordField::Kind::kNull && !field->text.empty();
}

class RowLoader {
 public:
  RowLoader(const LoadFlags& flags, const TableOptions& table, Writer& writer)
      : flags_(flags), table_(table), writer_(writer) {}

  absl::Status Put(const Record& record) {
    if (!flags_.key_column) TM_RETURN_IF_ERROR(CheckIsRow(record));
    TM_ASSIGN_OR_RETURN(const std::string key, KeyOf(record));
    if (flags_.key_column && record.Find(*flags_.key_column)->text.empty() && empty_keys_++ == 0)
      first_empty_key_line_ = record.line;
    TM_ASSIGN_OR_RETURN(const std::string value, ValueOf(record));
    TM_ASSIGN_OR_RETURN(const Vnode vnode, VnodeFor(record, key));
    TM_ASSIGN_OR_RETURN(const std::optional<EventTime> time, TimeOf(record));
    const absl::Status status =
        time ? writer_.Put(vnode, key, value, *time) : writer_.Put(vnode, key, value);
    return status.ok() ? status : WithContext(status, Cat(record.file, ": line ", record.line));
  }

  // An empty key is a key, but in a column it is more often a row of totals or of units.
  void WarnOfEmptyKeys() const {
    if (empty_keys_ == 0) return;
    std::cerr << "warning: the key is empty in " << Plural(empty_keys_, "record")
              << ", first in line " << first_empty_key_line_ << '\n';
  }

 private:
  // Any other field would be lost.
  absl::Status CheckIsRow(const Record& record) const {
    for (const RecordField& field : record.fields) {
      const std::string name = NormalName(field.name);
      if (name.empty() || name == "vnode" || name == "key" || name == "value" || name == "time" ||
          (name == "fields" && record.is_json()) ||
          name == NormalName(flags_.time_column.value_or(""))) {
        continue;
      }
      return record.Locate(InvalidArgument("a row has vnode, key, value and time; to load other "
                                           "records, name their key's column with --key"),
                           &field);
    }
    return absl::OkStatus();
  }

  std::string BytesOf(const Record& record, const RecordField& field) const {
    const bool escaped =
        !flags_.key_column && record.is_json() && field.kind == RecordField::Kind::kText;
    return escaped ? Unescape(field.text) : field.text;
  }

  absl::StatusOr<std::string> KeyOf(const Record& record) const {
    const std::string column = flags_.key_column.value_or("key");
    TM_RETURN_IF_ERROR(record.Text(column).status());
    const RecordField& field = *record.Find(column);
    const KeyFormat& format = table_.key_format;
    if (format.empty() || (!flags_.key_column && record.is_json())) return BytesOf(record, field);
    std::string text = field.text;
    if (format.size() > 1 || format[0] < Field::kString) absl::StripAsciiWhitespace(&text);
    absl::StatusOr<std::string> key =
        format.size() == 1 ? EncodeField(text, format[0]) : ParseFields(text, format);
    TM_RETURN_IF_ERROR(record.Locate(key.status(), &field));
    return key;
  }

  absl::StatusOr<std::string> ValueOf(const Record& record) const {
    if (flags_.key_column && !flags_.value_column) return record.ToJson();
    if (!flags_.key_column && record.Find("value") == nullptr) {
      return ErrorAt(record.file, record.line, 1,
                     "there is no field value; to load whole records, pass --key");
    }
    TM_ASSIGN_OR_RETURN(const RecordField* const field,
                        record.Get(flags_.value_column.value_or("value")));
    return BytesOf(record, *field);
  }

  absl::StatusOr<Vnode> VnodeFor(const Record& record, std::string_view key) const {
    const RecordField* const field = flags_.key_column ? nullptr : record.Find("vnode");
    if (field == nullptr) return VnodeOf(key, table_.vnode_count);
    absl::StatusOr<Vnode> vnode = ParseInteger<Vnode>(field->text, "a vnode");
    if (vnode.ok() && *vnode >= table_.vnode_count) {
      vnode = InvalidArgument("the table has ", table_.vnode_count, " vnodes, and so no vnode ",
                              *vnode, "; --vnodes sets the number for a new table");
    }
    TM_RETURN_IF_ERROR(record.Locate(vnode.status(), field));
    return vnode;
  }

  absl::StatusOr<std::optional<EventTime>> TimeOf(const Record& record) {
    if (table_.watermark != WatermarkKind::kTime) {
      const RecordField* const field = flags_.key_column ? nullptr : record.Find("time");
      if (!IsTime(field) || field->text == "0") return std::optional<EventTime>();
      return record.Locate(InvalidArgument("only a time table has times"), field);
    }
    const std::string column = flags_.time_column.value_or("time");
    if (record.Find(column) == nullptr) {
      return ErrorAt(record.file, record.line, 1,
                     Cat("there is no field ", Excerpt(column),
                         "; a time table needs a time, whose column --time names"));
    }
    TM_ASSIGN_OR_RETURN(const std::string_view text, record.Text(column));
    const absl::StatusOr<EventTime> time = ParseTime(text);
    TM_RETURN_IF_ERROR(record.Locate(time.status(), record.Find(column)));
    return std::optional(*time);
  }

  // A whole number is the event time itself, in the user's unit; a date becomes Unix milliseconds.
  absl::StatusOr<EventTime> ParseTime(std::string_view text) {
    absl::StatusOr<EventTime> own = ParseInteger<EventTime>(text, "it");
    const bool is_own = own.ok() && !flags_.time_format.covers_numbers();
    const bool is_first = !times_are_own_;
    if (is_first) times_are_own_ = is_own;
    if (is_own && is_first && flags_.key_column &&
        text.size() == std::string_view("20010304").size() && TimeFormat().Parse(text).ok()) {
      return InvalidArgument(
          Excerpt(text),
          " may be a date or a number; give --time-format %Y%m%d, or unix-ms to keep the number");
    }
    if (is_own && *times_are_own_) return own;
    TM_ASSIGN_OR_RETURN(const absl::Time time,
                        is_own ? absl::UnixEpoch() : flags_.time_format.Parse(text));
    if (is_own || *times_are_own_) {
      return InvalidArgument(
          "the column has both whole numbers and other times, like ", Excerpt(text),
          "; say what a number is with --time-format unix, unix-ms, unix-us or unix-ns");
    }
    return absl::ToUnixMillis(time);
  }

  const LoadFlags& flags_;
  const TableOptions table_;
  Writer& writer_;
  std::optional<bool> times_are_own_;  // As the first record has it.
  uint64_t empty_keys_ = 0;
  uint64_t first_empty_key_line_ = 0;
};

}  // namespace tidemark::tools
