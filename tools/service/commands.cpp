// The resources that are one shell command each.
#include "common/deployment/record.h"
#include "common/language/scanner.h"
#include "common/text.h"
#include "tools/service/route.h"
#include "tools/shell/shell.h"

namespace cairn::service {
namespace {

using Words = std::vector<std::string>;

shell::Shell open_shell(const Call& call) {
  return {call.deployment, shell::Visitor{{call.user.name, call.address}, call.user.role == admin::Role::admin}};
}

json::value run(const Call& call, const std::vector<Words>& commands) {
  run_commands(call, commands);
  return printed_lines();
}

json::value alter_credential(const Call& call, Words words) {
  words.insert(words.begin(), {"ALTER", "CREDENTIALSTORE"});
  words.insert(words.end(),
               {"ALIAS", quoted_word(call.values.at("alias")), "DOMAIN", quoted_word(call.values.at("domain"))});
  if (const std::string password = call.text("/password", ""); !password.empty())
    words.insert(words.end(), {"PASSWORD", quoted_word(password)});
  return run(call, {words});
}

// {connection} is DOMAIN.ALIAS.
Words login_command(const Call& call) {
  const std::string& name = call.values.at("connection");
  const std::size_t dot = name.find('.');
  return {"DBLOGIN", "USERIDALIAS", quoted_word(name.substr(dot + 1)), "DOMAIN",
          quoted_word(dot == std::string::npos ? Alias{}.domain : name.substr(0, dot))};
}

std::string one_of(const Call& call, const char* pointer, const Words& allowed) {
  std::string word = upper(call.text(pointer));
  if (contains(allowed, word)) return word;
  throw Error(kUsage, fmt::format("\"{}\" must be one of: {}", pointer + 1, lower(listed(allowed))));
}

}  // namespace

std::string quoted_word(const std::string& text) { return enclose(text, '\''); }

void run_commands(const Call& call, const std::vector<Words>& commands) {
  shell::Shell shell = open_shell(call);
  for (const Words& words : commands) {
    std::vector<Token> tokens;
    for (const std::string& word : words) tokens.push_back({word});
    shell.run({Statement("", tokens)});
  }
}

json::value shell_command(const Call& call) {
  shell::Shell shell = open_shell(call);
  if (call.find("/login") != nullptr)
    shell.set_login(Alias{call.text("/login/name"), call.text("/login/domain", Alias{}.domain)});
  shell.run(scan_text("", call.text("/command")));
  return {{"lines", lines_of(take_printed())}, {"login", to_json(shell.last_login())}};
}

json::value execute(const Call& call) {
  return run(
      call,
      {{one_of(call, "/name", {"START", "STOP", "KILL"}),
        call.find("/processType") != nullptr ? one_of(call, "/processType", {"EXTRACT", "REPLICAT", "DISTPATH"}) : "ER",
        call.text("/processName")}});
}

json::value group_command(const Call& call) {
  const std::string command = upper(call.text("/command"));
  const std::string start =
      command == "STATS" ? "STATS ER " + call.name() : fmt::format("SEND ER {} {}", call.name(), command);
  open_shell(call).run(scan_text("", start + ' ' + call.text("/arguments", "")));
  return printed_lines();
}

json::value show_credential(const Call& call) {
  const Alias alias{lower(call.values.at("alias")), lower(call.values.at("domain"))};
  return {{"alias", alias.name},
          {"domain", alias.domain},
          {"userid", CredentialStore(call.deployment).find(alias).address}};
}

json::value store_credential(const Call& call) {
  return alter_credential(call, {"ADD", "USER", quoted_word(call.text("/userid"))});
}

json::value replace_credential(const Call& call) {
  return alter_credential(call, {"REPLACE", "USER", quoted_word(call.text("/userid"))});
}

json::value change_credential(const Call& call) {
  return alter_credential(call, {"ROTATE", quoted_word(call.values.at("alias"))});
}

json::value delete_credential(const Call& call) {
  return alter_credential(call, {"DELETE", "USER", quoted_word(call.values.at("alias"))});
}

json::value checkpoint_table(const Call& call) {
  return run(call, {login_command(call),
                    {one_of(call, "/operation", {"ADD", "DELETE"}), "CHECKPOINTTABLE", call.text("/name")}});
}

json::value heartbeat_table(const Call& call) {
  Words words{"ADD", "HEARTBEATTABLE"};
  for (const auto& [keyword, pointer] : {std::pair{"FREQUENCY", "/frequency"}, {"RETENTION_TIME", "/retentionTime"}}) {
    if (call.find(pointer) != nullptr) words.insert(words.end(), {keyword, call.text(pointer)});
  }
  return run(call, {words});
}

json::value delete_heartbeats(const Call& call) { return run(call, {{"DELETE", "HEARTBEATTABLE"}}); }

json::value trandata(const Call& call) {
  const bool of_schema = call.find("/schemaName") != nullptr;
  Words words{one_of(call, "/operation", {"ADD", "DELETE", "INFO"}), of_schema ? "SCHEMATRANDATA" : "TRANDATA",
              call.text(of_schema ? "/schemaName" : "/tableName")};
  if (call.flag("/allColumns", false)) words.emplace_back("ALLCOLS");
  return run(call, {login_command(call), words});
}

}  // namespace cairn::service
