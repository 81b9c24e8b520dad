// A deployment, or one flow of it, at a glance: what status, the console and the metrics show.
#pragma once

#include <boost/json/fwd.hpp>

#include "tools/admin/cutover_record.h"
#include "tools/admin/health.h"
#include "trail/outlook.h"

namespace cairn::admin {

struct PeerHealth {
  trail::Peer peer;
  trail::LinkState link;
};

// A trail with all that writes and reads it.
struct Pipeline {
  std::string trail;
  std::vector<GroupHealth> groups;  // an Extract comes first
  std::vector<PeerHealth> peers;
  std::optional<SourceHealth> source;
  std::uint64_t trail_bytes = 0;
  std::vector<std::pair<std::string, LoadHealth>> loads;  // by Replicat, or by the path that takes it away
  trail::Outlook outlook;

  std::optional<Problem> disk_warning() const;
};

struct Alarm {
  std::string kind;  // "process", "lag", "disk", "log" or "peer"
  std::string subject;
  bool is_critical = false;
  std::string message;
  std::string hint;

  std::string_view severity() const { return is_critical ? "critical" : "warning"; }
};

struct Overview {
  std::vector<Flow> flows;
  std::vector<Pipeline> pipelines;
  std::vector<std::pair<std::string, CutoverRecord>> cutovers;
  std::vector<Alarm> alarms;
};

// Asking a source takes time, so the service answers with what it has last heard.
using SourceLookup = std::function<std::optional<SourceHealth>(const Deployment&, const Group&)>;

// An empty `flow` means everything.
Overview overview(const Deployment& deployment, const std::string& flow, const SourceLookup& lookup = source_health);

// In alarms.cpp.
std::vector<Alarm> find_alarms(const Deployment& deployment, const std::vector<Pipeline>& pipelines);

// In overview_json.cpp.
boost::json::object overview_json(const Deployment& deployment, const Overview& overview);
boost::json::object alarm_json(const Alarm& alarm);
boost::json::object stages_json(const Heartbeat& beat);
boost::json::value problem_json(const std::optional<Problem>& problem);
boost::json::value seconds_json(double seconds);
boost::json::value time_json(Timestamp time);
// Below /services/v2: "extracts", "replicats", or for paths that send and pull "sources" and "targets".
std::string_view collection_of(const Group& group);

}  // namespace cairn::admin
