// A throwaway deployment, driven through the built programs as a user would drive it.
#pragma once

#include "common/deployment/deployment.h"
#include "common/process/status.h"
#include "tools/sandbox/child.h"

namespace cairn::sandbox {

class Home {
 public:
  Home();
  // With another folder's programs, and further NAME=value in their environment.
  Home(Path programs, std::vector<std::string> environment)
      : programs_(std::move(programs)), environment_(std::move(environment)) {}
  Home sibling() const { return {programs_, environment_}; }
  // Kills whatever still runs in it.
  ~Home();

  const Deployment& deployment() const { return deployment_; }
  std::vector<std::string> command(const std::string& program, const std::vector<std::string>& arguments) const;

  Outcome attempt(const std::vector<std::string>& arguments, const std::string& input = {}) const;
  // These throw unless the command succeeds, and return its standard output.
  std::string cairn(const std::vector<std::string>& arguments) const;
  std::string shell(const std::string& script) const;

  void write_parameters(const std::string& group, const std::string& text) const;
  ProcessStatus status(const std::string& group) const { return read_status(deployment_, group); }
  std::string report(const std::string& group) const { return read_file(deployment_.report_file(group)); }
  void kill(const std::string& group) const;

 private:
  Path programs_;
  std::vector<std::string> environment_;
  ScratchFolder folder_;
  Deployment deployment_{folder_.path()};
};

}  // namespace cairn::sandbox
