#include "common/deployment/deployment.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "common/error.h"
#include "common/text.h"

namespace cairn {
namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Path choose_home(const std::string& given) {
  if (!given.empty()) return given;
  if (auto home = environment("CAIRN_HOME"); !home.empty()) return home;
  if (const auto state = environment("XDG_STATE_HOME"); !state.empty()) return Path(state) / "cairn";
  if (const auto home = environment("HOME"); !home.empty()) return Path(home) / ".local/state/cairn";
  throw Error(kUsage, "there is no folder for the deployment", "", "Give --home DIR, or set CAIRN_HOME.");
}

}  // namespace

Deployment::Deployment(const std::string& home) : home_(absolute(choose_home(home)).lexically_normal()) {}

Path Deployment::parameter_file(const std::string& group) const {
  const Path folder = home_ / "dirprm";
  const std::string name = group + ".prm";
  if (!exists(folder / name) && exists(folder)) {
    // Group names ignore case, and files are often saved as EXSHOP.prm.
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (lower(entry.path().filename()) == name) return entry.path();
    }
  }
  return folder / name;
}

Path Deployment::definition_file(const std::string& name, const std::string& kind) const {
  return home_ / "dirchk" / (name + '.' + kind);
}

std::vector<std::string> Deployment::defined_names(const std::string& kind) const {
  std::vector<std::string> names;
  if (!exists(home_ / "dirchk")) return names;
  for (const auto& entry : std::filesystem::directory_iterator(home_ / "dirchk")) {
    if (entry.path().extension() == '.' + kind) names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

Path Deployment::process_file(const std::string& group, const std::string& kind) const {
  return home_ / "dirpcs" / (group + '.' + kind);
}

void Deployment::create_folders() const {
  create_directories(home_);
  for (const char* name : {"dirchk", "dircrd", "dirdat", "dirpcs", "dirprm", "dirrpt", "dirtmp"}) {
    // They hold passwords and users' rows.
    if (::mkdir((home_ / name).c_str(), 0700) != 0 && errno != EEXIST) throw_file_error("create", home_ / name);
  }
}

File Deployment::lock() const {
  create_folders();
  File file(home_ / "dirpcs" / ".admin", File::Mode::write);
  file.await_lock();
  return file;
}

}  // namespace cairn
