// A deployment is one folder. This class alone knows what lies where in it.
#pragma once

#include <string>
#include <vector>

#include "common/file.h"

namespace cairn {

class Deployment {
 public:
  // An empty `home` means CAIRN_HOME, else $XDG_STATE_HOME/cairn. Nothing is created until lock().
  explicit Deployment(const std::string& home);

  const Path& home() const { return home_; }
  Path parameter_file(const std::string& group) const;
  Path report_file(const std::string& group) const { return home_ / "dirrpt" / (group + ".rpt"); }
  Path trail_folder() const { return home_ / "dirdat"; }
  Path spool_folder(const std::string& group) const { return home_ / "dirtmp" / group; }
  Path credential_file() const { return home_ / "dircrd" / "credentials.json"; }
  Path user_file() const { return home_ / "dircrd" / "users.json"; }
  // The service's own: "crt" or "key".
  Path certificate_file(const std::string& kind) const { return home_ / "dircrd" / ("service." + kind); }
  Path heartbeat_file() const { return home_ / "dirchk" / "HEARTBEATS"; }
  Path audit_file() const { return home_ / "audit.log"; }
  Path skipped_folder(const std::string& group) const { return home_ / "dirrpt" / (group + ".skipped"); }
  Path globals_file() const { return home_ / "GLOBALS"; }
  Path event_file() const { return home_ / "ggserr.log"; }
  Path history_file() const { return home_ / "history"; }
  // What a group or flow is, and how far it has come.
  Path definition_file(const std::string& name, const std::string& kind) const;
  Path schema_file(const std::string& extract) const { return definition_file(extract, "schema"); }
  std::vector<std::string> defined_names(const std::string& kind) const;
  // What describes a process: its lock, socket and last status.
  Path process_file(const std::string& group, const std::string& kind) const;

  void create_folders() const;
  // Creates the folders if need be, and shuts out other administrators until the result is destroyed.
  File lock() const;

 private:
  Path home_;
};

}  // namespace cairn
