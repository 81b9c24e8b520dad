// The shell's commands. One table drives parsing, help, completion and the reference page.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/admin/positions.h"
#include "tools/shell/shell.h"

namespace cairn::shell {

// It takes the words after the command's name, and calls finish() before it changes anything.
using Handler = void(Shell&, Statement&);

enum class Reach {
  anywhere,
  on_machine,  // not through the service
  in_shell,    // nor that, and it stays here after CONNECT
};

struct Command {
  std::string_view name;  // one or two words
  std::string_view arguments;
  std::string_view summary;
  Handler* run;
  bool changes_deployment = false;
  Reach reach = Reach::anywhere;
  bool waits_for_turn = true;  // if it changes anything, behind other administrators
};

std::span<const Command> command_table();
// Takes the command's name from the statement.
const Command& take_command(Statement& statement, const Deployment& deployment, bool is_connected);
// The keywords that can follow these words, in capitals.
std::vector<std::string> next_keywords(std::span<const std::string> words);

// In define.cpp.
Handler add_checkpoint_table, add_extract, add_replicat, add_schema_trandata, add_table_trandata, add_trail,
    add_remote_trail, alter_trail, create_folders, database_login, delete_checkpoint_table, delete_groups,
    delete_schema_trandata, delete_table_trandata, delete_trail, edit_parameters, register_extract, unregister_extract;
// Takes a group's name, or GLOBALS.
Path take_parameter_file(const Shell& shell, Statement& statement);

// In control.cpp.
Handler alter_groups, kill_groups, send_request, start_groups, stop_groups;
// Nothing unless BEGIN or EXTSEQNO comes next.
std::optional<admin::TrailPosition> take_trail_position(Statement& statement);
// After an Extract's BEGIN.
void expect_now(Statement& statement);

// In info.cpp.
Handler info_all, info_groups, info_schema_trandata, info_table_trandata, info_trails, show_lag, show_status,
    view_events, view_parameters, view_report;
// Those of SEND that change nothing.
void answer_request(const Deployment& deployment, const Group& group, std::string_view request);

// In paths.cpp.
Handler add_path;

// In heartbeats.cpp.
Handler add_heartbeats, delete_heartbeats, info_heartbeats;

// In secrets.cpp.
Handler add_master_key, alter_credential_store, delete_master_key, info_credential_store, info_master_keys,
    renew_master_key;

// In service.cpp.
Handler connect, disconnect, info_manager, start_manager, stop_manager;
// Returns the login of DBLOGIN as it is afterwards.
std::optional<Alias> run_remotely(const net::Address& service, const Statement& statement, std::optional<Alias> login);

// In statistics.cpp.
Handler show_statistics;

}  // namespace cairn::shell
