#include "tools/shell/shell.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <cstdio>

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
  const Command& command = take_command(statement, deployment_);
  const std::string place = statement.place();
  try {
    const auto lock = command.changes_deployment ? std::optional(deployment_.lock()) : std::nullopt;
    command.run(*this, statement);
    std::fflush(stdout);
  } catch (const std::exception&) {
    std::fflush(stdout);
    throw in_script(place, current_error());
  }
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

std::vector<Group> Shell::take_groups(Statement& statement) const {
  std::optional<GroupKind> kind;
  if (statement.accept("EXTRACT")) {
    kind = GroupKind::extract;
  } else if (statement.accept("REPLICAT")) {
    kind = GroupKind::replicat;
  } else {
    statement.accept("ER");
  }
  Statement before_name = statement;
  const std::string pattern = lower(statement.word("the group's name"));
  auto groups = load_groups(deployment_);
  // Only its own name finds a load task.
  if (contains(deployment_.defined_names("group"), pattern)) groups = {load_group(deployment_, pattern)};
  const bool wild = pattern.find_first_of("*?") != std::string::npos;
  if (!wild && std::ranges::count(groups, pattern, &Group::name) == 0) {
    // Followed by a group's name, this word was meant as its kind.
    const bool named_next = std::ranges::count(groups, lower(statement.peek()), &Group::name) > 0;
    if (!kind && named_next) before_name.choose({"EXTRACT", "REPLICAT", "ER"});
    load_group(deployment_, before_name.parsed("the group's name", parse_group_name));
  }
  std::erase_if(groups, [&](const Group& group) {
    return kind.value_or(group.kind) != group.kind || ::fnmatch(pattern.c_str(), group.name.c_str(), 0) != 0;
  });
  if (groups.empty()) {
    throw Error(kNotFound, fmt::format("no {} matches \"{}\"", kind ? kind_title(*kind) : "group", pattern), "",
                "INFO ALL lists the groups.");
  }
  return groups;
}

}  // namespace cairn::shell
