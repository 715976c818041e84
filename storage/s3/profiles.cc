#include "storage/s3/profiles.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/process.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

constexpr size_t kMaxOutputBytes = size_t{64} << 10;

std::string Trim(absl::string_view text) { return std::string(absl::StripAsciiWhitespace(text)); }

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
  const std::string text = surroundings_.read_file(path).value_or("");
  Sections sections;
  std::string section;
  std::string outer;  // The last name without a value, under which deeper lines are nested.
  size_t outer_indent = 0;
  for (const absl::string_view raw :
       absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n')) {
    const std::string line = Trim(raw);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[') {
      section = line.substr(1, line.find(']') - 1);
      std::erase_if(section, [](char c) { return c == '"' || c == '\''; });
      absl::RemoveExtraAsciiWhitespace(&section);
      sections[section];
      outer.clear();
    } else if (const size_t equals = line.find('='); equals != std::string::npos) {
      const std::string name = absl::AsciiStrToLower(Trim(line.substr(0, equals)));
      const std::string value = Trim(line.substr(equals + 1));
      const size_t indent = raw.find(line[0]);
      const bool is_nested = !outer.empty() && indent > outer_indent;
      sections[section][is_nested ? Cat(outer, ".", name) : name] = value;
      if (is_nested) continue;
      outer = value.empty() ? name : "";
      outer_indent = indent;
    }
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
