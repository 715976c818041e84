#include "tools/records/record.h"

#include <algorithm>
#include <unordered_set>

#include "absl/strings/ascii.h"
#include "base/hash.h"
#include "tools/common/errors.h"
#include "tools/common/json_writer.h"

namespace tidemark::tools {
namespace {

absl::Status CheckUtf8(std::string_view text) {
  if (internal::IsUtf8(text)) return absl::OkStatus();
  return InvalidArgument(Excerpt(text),
                         " is not UTF-8; name the encoding, like --encoding windows-1252");
}

// Calls `visit` with each field of just this name or, if there is none, of the same normal name.
template <typename Visit>
void VisitNamed(const std::vector<RecordField>& fields, std::string_view name, Visit visit) {
  const bool exact = std::ranges::find(fields, name, &RecordField::name) != fields.end();
  const std::string normal = exact ? "" : NormalName(name);
  for (const RecordField& field : fields) {
    if (exact ? field.name == name : NormalName(field.name) == normal) visit(field);
  }
}

}  // namespace

std::string NormalName(std::string_view name) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  std::string normal;
  bool in_gap = false;
  for (size_t at = 0; at < name.size(); ++at) {
    const auto byte = static_cast<uint8_t>(name[at]);
    if (name.substr(at).starts_with(kNoBreakSpace)) {
      in_gap = true;
      ++at;
    } else if (absl::ascii_isspace(byte)) {
      in_gap = true;
    } else {
      if (in_gap && !normal.empty()) normal += '_';
      in_gap = false;
      normal += absl::ascii_tolower(byte);
    }
  }
  return normal;
}

absl::Status ErrorAt(std::string_view file, uint64_t line, uint64_t column,
                     std::string_view problem) {
  return InvalidArgument(file, ": line ", line, ", column ", column, ": ", problem);
}

const RecordField* Record::Find(std::string_view name) const {
  const RecordField* found = nullptr;
  VisitNamed(fields, name, [&](const RecordField& field) { found = &field; });
  return found;
}

absl::StatusOr<const RecordField*> Record::Get(std::string_view name) const {
  const RecordField* found = nullptr;
  size_t count = 0;
  VisitNamed(fields, name, [&](const RecordField& field) {
    found = &field;
    ++count;
  });
  if (count == 0) return ErrorAt(file, line, 1, Cat("there is no field ", Excerpt(name)));
  if (count > 1) return Locate(InvalidArgument("an earlier column has this name too"), found);
  if (found->kind == RecordField::Kind::kNull) return Locate(InvalidArgument("it is null"), found);
  TM_RETURN_IF_ERROR(Locate(CheckUtf8(found->text), found));
  return found;
}

absl::StatusOr<std::string_view> Record::Text(std::string_view name) const {
  TM_ASSIGN_OR_RETURN(const RecordField* const field, Get(name));
  if (field->kind != RecordField::Kind::kNested) return std::string_view(field->text);
  return Locate(InvalidArgument("it is an object or an array, not a single value"), field);
}

absl::StatusOr<std::string> Record::ToJson() const {
  if (is_json()) return json;
  std::string object;
  std::unordered_set<std::string> names;
  for (size_t i = 0; i < fields.size(); ++i) {
    const RecordField& field = fields[i];
    if (field.name.empty() && field.text.empty()) continue;
    TM_RETURN_IF_ERROR(Locate(CheckUtf8(field.name), &field));
    TM_RETURN_IF_ERROR(Locate(CheckUtf8(field.text), &field));
    std::string name = field.name.empty() ? Cat("column_", i + 1) : NormalName(field.name);
    while (names.contains(name)) name += Cat("_", i + 1);
    object += Cat(names.empty() ? "" : ",", JsonString(name), ":", JsonString(field.text));
    names.insert(std::move(name));
  }
  return Cat("{", object, "}");
}

uint64_t Record::Fingerprint(uint64_t seed) const {
  for (const RecordField& field : fields) {
    if (!field.name.empty() || !field.text.empty()) seed = internal::Hash(field.text, seed);
  }
  return seed;
}

absl::Status Record::Locate(const absl::Status& status, const RecordField* field) const {
  if (status.ok()) return status;
  return WithContext(status, Cat(file, ": line ", line, ", column ", field - fields.data() + 1,
                                 " (", Excerpt(field->name), ")"));
}

}  // namespace tidemark::tools
