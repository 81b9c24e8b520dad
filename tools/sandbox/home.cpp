#include "tools/sandbox/home.h"

#include <csignal>
#include <thread>

#include "common/log.h"
#include "tools/admin/processes.h"

namespace cairn::sandbox {

Home::Home() : programs_(admin::program_folder()) {}

Home::~Home() {
  try {
    for (const std::string& group : deployment_.defined_names("group")) kill(group);
  } catch (const std::exception& problem) {
    log::write(log::Level::warning, problem.what());
  }
}

std::vector<std::string> Home::command(const std::string& program, const std::vector<std::string>& arguments) const {
  std::vector<std::string> all = environment_;
  if (!all.empty()) all.insert(all.begin(), "env");
  all.insert(all.end(), {programs_ / program, "--home", deployment_.home()});
  all.insert(all.end(), arguments.begin(), arguments.end());
  return all;
}

Outcome Home::attempt(const std::vector<std::string>& arguments, const std::string& input) const {
  return Child(command("cairn", arguments), input).finish();
}

std::string Home::cairn(const std::vector<std::string>& arguments) const {
  return run_checked(command("cairn", arguments));
}

std::string Home::shell(const std::string& script) const { return run_checked(command("cairn", {"shell"}), script); }

void Home::write_parameters(const std::string& group, const std::string& text) const {
  const File lock = deployment_.lock();
  replace_file(deployment_.parameter_file(group), text);
}

void Home::kill(const std::string& group) const {
  while (const auto pid = running_pid(deployment_, group)) {
    ::kill(*pid, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace cairn::sandbox
