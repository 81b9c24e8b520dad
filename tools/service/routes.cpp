#include "tools/service/route.h"

namespace cairn::service {
namespace {

using enum Access;
using enum Work;

constexpr Field kStatus{"status", "string", "\"running\" or \"stopped\""};
constexpr Field kConfig{"config", "array", "The parameter file's lines"};
constexpr Field kForce{"?force", "boolean", "Goes on without a database that cannot be reached"};
constexpr Field kDescription{"description", "string", "Shown by INFO"};
constexpr Field kCredentials{"credentials", "object", "{alias, domain}, which must be the file's USERIDALIAS"};
constexpr Field kTables{"tables", "array", "Patterns such as shop.*"};
constexpr Field kWorkers{"workers", "integer", "Connections that work at once"};
constexpr Field kReplace{"replace", "boolean", "Deletes the rows that are found on the target"};
constexpr Field kOwner{"owner", "string", "The role that gets all that is created"};
constexpr Field kTimeout{"timeout", "integer", "Seconds to wait (default: 60)"};
constexpr Field kOperation{"operation", "string", "\"add\", \"delete\" or for trandata \"info\""};

void add_flows(std::vector<Route>& routes) {
  const std::vector<Field> flow{{"source", "string", "An address, @ALIAS or \"peer\""},
                                {"target", "string", "The same"},
                                kTables,
                                {"exclude", "array", "Patterns to leave out"},
                                {"load", "boolean", "Copies schema and rows first (default: true)"},
                                {"ddl", "boolean", "Replicates schema changes (default: true)"},
                                {"encrypt", "boolean", "Encrypts the trail"},
                                kReplace,
                                kOwner,
                                kWorkers};
  const std::vector<Field> moving{{"reverse", "boolean", "Runs a flow back"},
                                  {"dry_run", "boolean", "Checks and times it, and changes nothing"},
                                  {"max_pause", "integer", "Seconds after which the fence is lifted (default: 60)"},
                                  {"spare", "array", "Roles that may stay connected"}};
  routes.insert(routes.end(),
                {{"POST", "checks", admin, asks, "As cairn check", check_flow, flow},
                 {"GET", "flows", reader, looks, "Lists the flows", list_flows},
                 {"GET", "flows/{name}", reader, looks, "As cairn status --json, for one flow", show_flow},
                 {"POST", "flows/{name}", admin, changes, "Creates and starts a flow", create_flow, flow},
                 {"PATCH", "flows/{name}", admin, changes, "Starts or stops a flow", change_flow, {kStatus}},
                 {"DELETE", "flows/{name}", admin, changes, "As cairn remove", delete_flow, {kForce}},
                 {"POST",
                  "flows/{name}/verification",
                  admin,
                  changes,
                  "As cairn verify --json",
                  verify_flow,
                  {{"repair", "boolean", "Mends the rows that differ"},
                   {"counts", "boolean", "Compares only numbers of rows"},
                   kTables,
                   kWorkers}},
                 {"POST",
                  "flows/{name}/reload",
                  admin,
                  changes,
                  "As cairn reload",
                  reload_flow,
                  {kTables, {"all", "boolean", "Begins anew"}, kReplace, kOwner, kWorkers}},
                 {"POST", "flows/{name}/wait", reader, asks, "As cairn wait", wait_for_flow, {kTimeout}},
                 {"POST",
                  "flows/{name}/trace",
                  admin,
                  asks,
                  "Sends a tracer, and gives its time at each stage",
                  trace_flow,
                  {kTimeout}},
                 {"POST", "flows/{name}/cutover", admin, changes, "As cairn cutover", cut_over, moving},
                 {"POST", "flows/{name}/rollback", admin, changes, "As cairn rollback", roll_back, moving}});
}

void add_groups(std::vector<Route>& routes) {
  const std::vector<Field> path{{"name", "string", "The same as in the address"},
                                {"source", "object", "{uri}: trail:// is this deployment"},
                                {"target", "object", "{uri}, and perhaps authenticationMethod: {alias, domain}"},
                                kTables,
                                kStatus};
  routes.insert(routes.end(),
                {{"POST",
                  "extracts/{name}",
                  admin,
                  changes,
                  "Creates and registers an Extract",
                  create_extract,
                  {{"source", "", "\"tranlogs\", \"tables\" for a load task, or {name} of a trail for a pump"},
                   {"begin", "string", "\"now\""},
                   {"registration", "", "\"none\" leaves it unregistered"},
                   {"targets", "array", "One {name, sizeMB, remote}"},
                   kCredentials,
                   kConfig,
                   kDescription,
                   kStatus}},
                 {"POST",
                  "replicats/{name}",
                  admin,
                  changes,
                  "Creates a Replicat",
                  create_replicat,
                  {{"source", "", "{name} of its trail, or \"tables\" for a load task"},
                   {"begin", "", "\"now\", a time, or {sequence, offset}"},
                   {"checkpoint", "object", "{table}"},
                   {"mode", "object", "Has no effect: a Replicat is always parallel"},
                   kCredentials,
                   kConfig,
                   kDescription,
                   kStatus}},
                 {"POST", "sources/{name}", admin, changes, "Creates a path that sends", create_path, path},
                 {"POST", "targets/{name}", admin, changes, "Creates a path that pulls", create_path, path}});
  for (const std::string kind : {"extracts", "replicats", "sources", "targets"}) {
    const std::string group = kind + "/{name}";
    routes.insert(routes.end(),
                  {{"GET", kind, reader, looks, "Lists them", list_groups},
                   {"GET", group, reader, looks, "Its state and parameters", show_group},
                   {"PATCH",
                    group,
                    admin,
                    changes,
                    "Replaces its parameters, or starts or stops it",
                    change_group,
                    {kConfig, kStatus}},
                   {"DELETE", group, admin, changes, "Deletes it", delete_group, {kForce}},
                   {"GET", group + "/info/status", reader, looks, "Its state, lag and position", group_status},
                   {"GET", group + "/info/checkpoints", reader, looks, "How far it has come", checkpoints},
                   {"GET", group + "/info/statistics", reader, looks, "Its operations per table", statistics},
                   {"GET", group + "/info/reports/{report}", reader, looks, "The end of NAME.rpt", report},
                   {"POST",
                    group + "/command",
                    admin,
                    changes,
                    "STATS, or a request of SEND",
                    group_command,
                    {{"command", "string", "Such as STATS or GETLAG"}, {"arguments", "string", "As in the shell"}}}});
  }
}

void add_connections(std::vector<Route>& routes) {
  const Field password{"password", "string", "It is stored encrypted, and never shown"};
  const std::vector<Field> login{{"userid", "string", "user@host:port/database, or a URL"}, password};
  const std::vector<Field> beat{{"frequency", "integer", "Seconds between beats"},
                                {"retentionTime", "integer", "Days of history"}};
  const Field all_columns{"allColumns", "boolean", "Logs whole old rows"};
  const std::string credential = "credentials/{domain}/{alias}";
  const std::string heartbeat = "connections/{connection}/tables/heartbeat";
  routes.insert(routes.end(),
                {{"GET", "connections", reader, looks, "Lists the stored logins, and what uses each", connections},
                 {"GET", credential, reader, looks, "A stored login, without its password", show_credential},
                 {"POST", credential, admin, changes, "Stores a login", store_credential, login},
                 {"PUT", credential, admin, changes, "Replaces a login", replace_credential, login},
                 {"PATCH", credential, admin, changes, "Rotates a password", change_credential, {password}},
                 {"DELETE", credential, admin, changes, "Deletes a login", delete_credential},
                 {"POST",
                  "connections/{connection}/tables/checkpoint",
                  admin,
                  changes,
                  "Adds or deletes a checkpoint table",
                  checkpoint_table,
                  {kOperation, {"name", "string", "schema.table"}}},
                 {"POST", heartbeat, admin, changes, "Turns the deployment's heartbeats on", heartbeat_table, beat},
                 {"PATCH", heartbeat, admin, changes, "Changes their settings", heartbeat_table, beat},
                 {"DELETE", heartbeat, admin, changes, "Turns them off", delete_heartbeats},
                 {"POST",
                  "connections/{connection}/trandata/table",
                  admin,
                  changes,
                  "As TRANDATA in the shell",
                  trandata,
                  {kOperation, {"tableName", "string", "schema.table"}, all_columns}},
                 {"POST",
                  "connections/{connection}/trandata/schema",
                  admin,
                  changes,
                  "As SCHEMATRANDATA in the shell",
                  trandata,
                  {kOperation, {"schemaName", "string", "The schema"}, all_columns}}});
}

std::vector<Route> all_routes() {
  std::vector<Route> routes{
      {"GET", "/", anyone, looks, "The console, which asks for a login", console_file},
      {"GET", "/console/{file}", anyone, looks, "Its scripts and styles", console_file},
      {"GET",
       "/health",
       anyone,
       looks,
       "Whether the service is up, and has a critical alarm",
       health,
       {{"?strict", "boolean", "Answers 503 while there is one"}}},
      {"GET",
       "/metrics",
       reader,
       looks,
       "Metrics for Prometheus",
       metrics,
       {{"?tables", "boolean", "Adds counts per table"}}},
      {"GET", "openapi.json", reader, looks, "This document", openapi},
      {"POST",
       "tokens",
       user,
       looks,
       "Gives a JWT for a password",
       tokens,
       {{"minutes", "integer", "Its life (default: 720)"}}},
      {"GET", "session", user, looks, "The caller's name and role", session},
      {"GET", "status", reader, looks, "As cairn status --json", status},
      {"GET",
       "history",
       reader,
       looks,
       "Lag and rate of the last hour",
       history,
       {{"?since", "integer", "Milliseconds since 1970"}}},
      {"GET", "events", reader, looks, "The end of ggserr.log", events},
      {"GET", "audit", admin, looks, "The end of the audit log", audit},
      {"GET", "trails", reader, looks, "Lists the trails", trails},
      {"GET", "trails/{name}", reader, looks, "A trail's segments", trail_segments},
      {"GET",
       "trails/{name}/records",
       admin,
       asks,
       "A page of records, with long values cut",
       trail_records,
       {{"?segment", "integer", "Where to begin"},
        {"?offset", "integer", "The first frame at or after this byte"},
        {"?skip", "integer", "Records to pass over in that frame"},
        {"?limit", "integer", "At most 1000 (default: 100)"},
        {"?table", "string", "A pattern"}}},
      {"POST",
       "parameters/check",
       admin,
       looks,
       "Lists the mistakes of a group's parameters",
       check_parameters,
       {{"name", "string", "The group"}, kConfig}},
      {"POST",
       "commands/execute",
       admin,
       changes,
       "Starts, stops or kills groups",
       execute,
       {{"name", "string", "\"start\", \"stop\" or \"kill\""},
        {"processName", "string", "It may have wildcards"},
        {"processType", "string", "\"extract\", \"replicat\" or \"distpath\""}}},
      {"POST",
       "commands/shell",
       reader,
       asks,
       "Runs a shell command; one that changes anything needs an operator",
       shell_command,
       {{"command", "string", "As it is typed"}, {"login", "object", "{name, domain} of DBLOGIN"}}}};
  add_flows(routes);
  add_groups(routes);
  add_connections(routes);
  return routes;
}

}  // namespace

std::span<const Route> route_table() {
  static const std::vector<Route> routes = all_routes();
  return routes;
}

}  // namespace cairn::service
