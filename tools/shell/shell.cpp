#include "tools/shell/shell.h"

#include <fmt/core.h>

#include <cstdio>

#include "common/language/manager.h"
#include "common/language/scanner.h"
#include "common/log.h"
#include "common/text.h"
#include "tools/shell/commands.h"

namespace cairn::shell {
namespace {

constexpr int kMostOpenScripts = 16;

}  // namespace

void Shell::run(std::vector<Statement> statements) {
  for (Statement& statement : statements) {
    try {
      if (!exited_) run_one(statement);
    } catch (const Error& error) {
      if (!keeps_going_) throw;
      has_failed_ = true;
      log::write(log::Level::error, error.render());
    }
  }
}

void Shell::run_one(Statement& statement) {
  const Command& command = take_command(statement, deployment_, service_.has_value());
  const std::string place = statement.place();
  const auto carry_out = [&] {
    if (command.reach != Reach::anywhere) require_on_machine(command.name);
    if (command.changes_deployment) require_operator(command.name);
    const auto lock =
        command.changes_deployment && command.waits_for_turn ? std::optional(deployment_.lock()) : std::nullopt;
    command.run(*this, statement);
  };
  try {
    if (is_lost_ && command.reach != Reach::in_shell)
      throw Error(kWrongState, "the last CONNECT has failed", "",
                  "CONNECT again, or DISCONNECT to work on this machine.");
    if (service_ && command.reach != Reach::in_shell) {
      // After a failed DBLOGIN, later commands must not reach the database before.
      login_ =
          run_remotely(*service_, statement, command.name == "DBLOGIN" ? std::exchange(login_, std::nullopt) : login_);
    } else if (command.changes_deployment) {
      admin::audited(deployment_, visitor_.value_or(Visitor{}).caller, statement.words(),
                     1 + std::ranges::count(command.name, ' '), carry_out);
    } else {
      carry_out();
    }
    std::fflush(stdout);
  } catch (const std::exception&) {
    std::fflush(stdout);
    throw in_script(place, current_error());
  }
}

void Shell::connect(std::optional<net::Address> service) {
  service_ = std::move(service);
  is_lost_ = false;
  login_.reset();
}

void Shell::require_on_machine(std::string_view what) const {
  if (visitor_) throw Error(kForbidden, fmt::format("{} works only on the deployment's machine", what));
}

void Shell::require_operator(std::string_view what) const {
  if (visitor_ && !visitor_->may_change)
    throw Error(kForbidden,
                fmt::format("{} needs role operator, and user {} is read-only", what, visitor_->caller.user));
}

void Shell::obey(const Path& script) {
  if (scripts_open_ == kMostOpenScripts) {
    throw Error(kSyntax, fmt::format("OBEY files nest more than {} deep at \"{}\"", kMostOpenScripts, script.string()),
                "", "Check for a file that obeys itself.");
  }
  const std::unique_ptr<int, void (*)(int*)> open(&++scripts_open_, [](int* count) { --*count; });
  run(scan_text(script, read_script(script)));
}

const Alias& Shell::login() const {
  if (login_) return *login_;
  throw Error(kWrongState, "this command needs a database login", "", "First run: DBLOGIN USERIDALIAS alias");
}

std::vector<Group> Shell::take_groups(Statement& statement, std::vector<trail::Peer>* peers) const {
  std::optional<GroupKind> kind;
  for (const GroupKind each : {GroupKind::extract, GroupKind::replicat, GroupKind::path}) {
    if (!kind && statement.accept(kind_keyword(each))) kind = each;
  }
  if (!kind) statement.accept("ER");
  Statement before_name = statement;
  std::string pattern = lower(statement.word("the group's name"));
  if (kind == GroupKind::path && pattern == "all") pattern = "*";
  const GroupPattern wanted{std::string(kind ? kind_keyword(*kind) : "ER"), pattern};
  if (peers != nullptr && kind == GroupKind::path) {
    *peers = trail::load_peers(deployment_);
    std::erase_if(*peers, [&](const trail::Peer& peer) { return !wanted.matches({peer.name, GroupKind::path}); });
  }
  const bool may_be_none = peers != nullptr && !peers->empty();
  if (!may_be_none && contains(deployment_.defined_names("peer"), pattern)) {
    throw Error(kWrongState, fmt::format("path {} is run by the other deployment", pattern), "",
                "Here it has only INFO DISTPATH and DELETE DISTPATH.");
  }
  auto groups = load_groups(deployment_);
  // Only its own name finds a load task.
  if (contains(deployment_.defined_names("group"), pattern)) groups = {load_group(deployment_, pattern)};
  const bool wild = pattern.find_first_of("*?") != std::string::npos;
  if (!wild && !may_be_none && std::ranges::count(groups, pattern, &Group::name) == 0) {
    // Followed by a group's name, this word was meant as its kind.
    const bool named_next = std::ranges::count(groups, lower(statement.peek()), &Group::name) > 0;
    if (!kind && named_next) before_name.choose({"EXTRACT", "REPLICAT", "DISTPATH", "ER"});
    load_group(deployment_, before_name.parsed("the group's name", parse_group_name));
  }
  std::erase_if(groups, [&](const Group& group) { return !wanted.matches(group); });
  if (groups.empty() && !may_be_none) {
    throw Error(kNotFound, fmt::format("no {} matches \"{}\"", kind ? kind_title(*kind) : "group", pattern), "",
                "INFO ALL lists the groups.");
  }
  return groups;
}

}  // namespace cairn::shell
