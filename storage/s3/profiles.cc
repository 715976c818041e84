#include "storage/s3/profiles.h"

#define SI_IMPLEMENTATION  // Debian's header then needs no library, like the original.
#define SI_NO_CONVERSION
#include <SimpleIni.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <new>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/process.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

constexpr size_t kMaxOutputBytes = size_t{64} << 10;

constexpr char kIndent = '>';

// AWS nests settings by their indentation, which an INI parser drops. So it is made part of each
// name.
std::string MarkIndents(const std::string& text) {
  std::string marked;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    const absl::string_view rest = absl::StripLeadingAsciiWhitespace(line);
    const bool is_setting = !rest.empty() && absl::ascii_isalnum(rest[0]);
    marked += Cat(std::string(is_setting ? line.size() - rest.size() : 0, kIndent), rest, "\n");
  }
  return marked;
}

// Adds the settings of a section. One that is indented under an empty one is named "outer.inner".
void AddSettings(const CSimpleIniCaseA::TKeyVal& section,
                 std::map<std::string, std::string>& values) {
  std::map<int, std::pair<std::string, std::string>> in_order;
  for (const auto& [name, value] : section) in_order[name.nOrder] = {name.pItem, value};
  std::string outer;
  size_t outer_indent = 0;
  for (const auto& [order, setting] : in_order) {
    const auto& [marked, value] = setting;
    const size_t indent = std::min(marked.find_first_not_of(kIndent), marked.size());
    const std::string name = absl::AsciiStrToLower(marked.substr(indent));
    const bool is_nested = !outer.empty() && indent > outer_indent;
    values[is_nested ? Cat(outer, ".", name) : name] = value;
    if (is_nested) continue;
    outer = value.empty() ? name : "";
    outer_indent = indent;
  }
}

std::string Variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): we set none.
  return value != nullptr ? value : "";
}

std::optional<std::string> ReadText(const std::string& path) {
  const StandardDescriptorsGuard guard;
  const std::ifstream file(path);
  if (!file) return std::nullopt;
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

std::optional<std::string> OutputOf(const std::string& command) {
  const StandardDescriptorsGuard guard;
  std::string output(kMaxOutputBytes, '\0');
  FILE* const pipe = popen(command.c_str(), "re");  // NOLINT(cert-env33-c): the user's own command.
  if (pipe == nullptr) return std::nullopt;
  output.resize(std::fread(output.data(), 1, output.size(), pipe));
  // A host that reaps every child leaves no status to read.
  const int status = pclose(pipe);
  if (status != 0 && (status != -1 || errno != ECHILD)) return std::nullopt;
  return output;
}

}  // namespace

Surroundings Surroundings::OfProcess() { return {Variable, ReadText, OutputOf}; }

Settings::Settings(const Surroundings& surroundings)
    : surroundings_(surroundings),
      credentials_(Load("AWS_SHARED_CREDENTIALS_FILE", "credentials")),
      config_(Load("AWS_CONFIG_FILE", "config")) {
  std::string name = Find({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}, "");
  if (name.empty()) name = "default";
  profile_ = FindProfile(name).value_or(Profile{name});
}

Settings::Sections Settings::Load(const char* variable, const char* file) const {
  std::string path = surroundings_.variable(variable);
  if (path.empty()) path = Cat("~/.aws/", file);
  if (path.starts_with("~/")) {
    const std::string home = surroundings_.variable("HOME");
    if (home.empty()) return {};
    path.replace(0, 1, home);
  }
  CSimpleIniCaseA ini(/*a_bIsUtf8=*/true, /*a_bMultiKey=*/true);
  // It skips what it cannot parse, and so fails only for lack of memory.
  if (ini.LoadData(MarkIndents(surroundings_.read_file(path).value_or(""))) < 0)
    throw std::bad_alloc();
  CSimpleIniCaseA::TNamesDepend headings;
  ini.GetAllSections(headings);
  Sections sections;
  for (const auto& heading : headings) {
    std::string name = heading.pItem;
    std::erase_if(name, [](char c) { return c == '"' || c == '\''; });
    absl::RemoveExtraAsciiWhitespace(&name);
    AddSettings(*ini.GetSection(heading.pItem), sections[name]);
  }
  return sections;
}

std::optional<Profile> Settings::FindProfile(const std::string& name) const {
  std::optional<Profile> profile;
  const auto add = [&](const Sections& sections, const std::string& section) {
    const auto it = sections.find(section);
    if (it == sections.end()) return;
    if (!profile) profile = Profile{name};
    profile->values.insert(it->second.begin(), it->second.end());
  };
  add(credentials_, name);
  add(config_, "profile " + name);
  if (name == "default") add(config_, name);
  return profile;
}

absl::Status Settings::CheckProfile() const {
  if (profile_.name == "default" || FindProfile(profile_.name)) return absl::OkStatus();
  return InvalidArgument("AWS_PROFILE names the profile ", Quote(profile_.name),
                         ", which is in neither the shared credentials file nor the config file");
}

std::string Settings::Find(std::initializer_list<const char*> variables,
                           const std::string& key) const {
  for (const char* name : variables) {
    if (std::string value = surroundings_.variable(name); !value.empty()) return value;
  }
  return profile_.Get(key);
}

bool Settings::IsTrue(const char* variable, const std::string& key) const {
  return absl::EqualsIgnoreCase(Find({variable}, key), "true");
}

absl::StatusOr<std::string> Settings::EndpointOf(const std::string& service) const {
  if (!IsTrue("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls")) {
    const std::string own = "AWS_ENDPOINT_URL_" + absl::AsciiStrToUpper(service);
    if (std::string url = Find({own.c_str(), "AWS_ENDPOINT_URL"}, ""); !url.empty()) return url;
    if (const std::string name = profile_.Get("services"); !name.empty()) {
      const auto section = config_.find("services " + name);
      if (section == config_.end()) {
        return InvalidArgument("the profile ", Quote(profile_.name), " names the services ",
                               Quote(name), ", which are not in the config file");
      }
      std::string url = Profile{name, section->second}.Get(service + ".endpoint_url");
      if (!url.empty()) return url;
    }
    if (std::string url = profile_.Get("endpoint_url"); !url.empty()) return url;
  }
  TM_RETURN_IF_ERROR(CheckProfile());
  return "";
}

}  // namespace tidemark::internal
