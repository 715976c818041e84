// What AWS's tools read before they send anything: the AWS_* variables and the shared files.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace tidemark::internal {

// What the process knows of its user. Thread-safe.
struct Surroundings {
  static Surroundings OfProcess();

  std::function<std::string(const std::string& name)> variable;  // Empty if it is not set.
  std::function<std::optional<std::string>(const std::string& path)> read_file;
  // What a shell command prints. Nothing if it fails.
  std::function<std::optional<std::string>(const std::string& command)> run = {};
};

// A section of the shared files. A name that is nested under another is "outer.inner".
struct Profile {
  std::string Get(const std::string& key) const {  // Empty if it is not set.
    const auto it = values.find(key);
    return it == values.end() ? "" : it->second;
  }

  std::string name;
  std::map<std::string, std::string> values = {};
};

// The files as they were when this was made.
class Settings {
 public:
  explicit Settings(const Surroundings& surroundings);

  const Profile& profile() const { return profile_; }  // That of AWS_PROFILE.
  // INVALID_ARGUMENT if AWS_PROFILE names none.
  absl::Status CheckProfile() const;
  std::optional<Profile> FindProfile(const std::string& name) const;

  // The first of the variables that is set, or else the profile's value.
  std::string Find(std::initializer_list<const char*> variables, const std::string& key) const;
  bool IsTrue(const char* variable, const std::string& key) const;
  // Of a service like "s3". Empty for Amazon's own.
  absl::StatusOr<std::string> EndpointOf(const std::string& service) const;

 private:
  using Sections = std::map<std::string, std::map<std::string, std::string>>;

  Sections Load(const char* variable, const char* file) const;

  const Surroundings& surroundings_;
  const Sections credentials_;
  const Sections config_;
  Profile profile_;
};

}  // namespace tidemark::internal
