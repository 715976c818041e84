#include "tools/records/record.h"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "absl/strings/ascii.h"
#include "base/hash.h"
#include "tools/common/errors.h"
#include "tools/common/json_writer.h"

namespace tidemark::tools {
namespace {

bool IsUtf8(std::string_view text) {
  constexpr uint32_t kSmallest[] = {0, 0x80, 0x800, 0x10000};
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<uint8_t>(text[at++]);
    if (lead < 0x80) continue;
    const int more = std::countl_one(lead) - 1;
    if (more < 1 || more > 3) return false;
    uint32_t code = lead & (0x3fU >> more);
    for (int i = 0; i < more; ++i, ++at) {
      if (at == text.size() || (static_cast<uint8_t>(text[at]) & 0xc0) != 0x80) return false;
      code = code << 6 | (static_cast<uint8_t>(text[at]) & 0x3fU);
    }
    if (code < kSmallest[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
      return false;
  }
  return true;
}

absl::Status CheckUtf8(std::string_view text) {
  if (IsUtf8(text)) return absl::OkStatus();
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
