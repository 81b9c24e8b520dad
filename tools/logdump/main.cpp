// cairn-logdump: inspects trails.
#include "common/command_line.h"
#include "common/deployment/deployment.h"
#include "common/text.h"
#include "tools/logdump/dump.h"
#include "tools/logdump/session.h"
#include "tools/shell/prompt.h"
#include "trail/cut.h"

namespace cairn::logdump {
namespace {

// A bare name is a trail in the deployment, unless the current folder has it.
Path locate(const Path& given, const std::string& home) {
  if (given.has_parent_path() || is_regular_file(given) || trail::Trail(".", given).exists()) return given;
  return Deployment(home).trail_folder() / lower(given);
}

void converse(const Deployment& deployment) {
  Session session{deployment.trail_folder()};
  const auto complete = [](const std::vector<std::string>& words) {
    std::vector<std::string> names;
    for (const SessionCommand& command : words.empty() ? session_commands() : std::span<const SessionCommand>())
      names.emplace_back(command.name);
    return names;
  };
  const auto run = [&](Statement& statement) {
    session.run(statement);
    std::fflush(stdout);
    return !session.exited;
  };
  shell::read_commands(
      {"Cairn " CAIRN_VERSION " logdump.", "logdump> ", deployment.history_file().concat("-logdump"), complete, run});
}

void cut(const Path& path) {
  const trail::Trail trail(absolute(path).parent_path(), path.filename());
  if (!trail.exists())
    throw Error(kNotFound, fmt::format("\"{}\" is no trail", path.string()), "", "Leave out a segment's nine digits.");
  const auto made = trail::cut_at_damage(trail);
  if (!made) return fmt::print("Trail {} is whole, and nothing was cut.\n", trail.name());
  fmt::print(
      "{}.\nTrail {} now ends with transaction {}, at CSN {}. The rest is kept in {}.\n"
      "Extract goes on if the source still has what follows, and otherwise stops.\n",
      made->damage.what(), trail.name(), made->last_transaction, format_csn(made->csn), made->kept.string());
}

int main(int argc, char** argv) {
  CLI::App app(
      "Prints, counts and verifies the records of a trail. Without one, it reads GoldenGate's logdump commands.",
      "cairn-logdump");
  Request request;
  Filter& filter = request.filter;
  std::string home;
  std::string path;
  bool cuts = false;
  const auto mode = [&](const char* name, Mode chosen, const char* summary) {
    return app.add_flag_callback(name, [&request, chosen] { request.mode = chosen; }, summary);
  };
  const auto option = [&](const char* name, const char* type, const char* summary,
                          const std::function<void(const std::string&)>& take) {
    return app.add_option(name)->description(summary)->type_name(type)->expected(1)->each(take);
  };

  app.add_option("trail", path, "A flow's name, a trail (dirdat/shop) or one segment (dirdat/shop000000000)");
  app.add_option("--home", home, "The deployment, for a flow's name")->type_name("DIR");
  app.add_flag("--json", request.json, "Print one JSON object per line, with whole values");
  app.add_flag("--full", request.whole_values, "Print long values whole");
  auto* header = mode("--header", Mode::header, "Print the segments' headers only");
  auto* count = mode("--count", Mode::count, "Count committed changes per table")->excludes(header);
  auto* verify = mode("--verify", Mode::verify, "Check every checksum; exit 1 on damage")->excludes(header, count);
  app.add_flag("--cut", cuts, "Cut a damaged trail back to its last whole transaction, and keep the rest aside")
      ->excludes(header, count, verify);
  app.add_flag("-f,--follow", request.follow, "Go on printing as the trail grows")->excludes(header, count, verify);

  option("--table", "PATTERN", "Only these tables (repeatable)", [&](const std::string& text) {
    filter.tables.push_back(NamePattern::parse_loosely(text));
  })->take_all();
  option("--op,--operation", "NAME", "Only insert, update, delete or truncate (repeatable)",
         [&](const std::string& text) {
           if (const auto operation = operation_named(lower(text))) return filter.operations.push_back(*operation);
           throw Error(kUsage, fmt::format("\"{}\" is no operation", text), "",
                       "Use insert, update, delete or truncate.");
         })
      ->take_all();
  option("--csn", "CSN", "Only this commit",
         [&](const std::string& text) { filter.from_csn = filter.to_csn = parse_csn(text); });
  option("--from-csn", "CSN", "From this commit on",
         [&](const std::string& text) { filter.from_csn = parse_csn(text); });
  option("--to-csn", "CSN", "Up to this commit", [&](const std::string& text) { filter.to_csn = parse_csn(text); });
  option("--since", "TIME", "Committed at or after this time (UTC unless it has an offset)",
         [&](const std::string& text) { filter.since = parse_timestamp(text); });
  option("--until", "TIME", "Committed at or before this time",
         [&](const std::string& text) { filter.until = parse_timestamp(text); });

  return run_command_line(app, argc, argv, [&] {
    if (path.empty() && app.parse_order().size() > app.count("--home")) throw CLI::RequiredError("trail");
    if (path.empty()) {
      converse(Deployment(home));
    } else if (request.path = locate(path, home); cuts) {
      cut(request.path);
    } else {
      dump(request);
    }
    return 0;
  });
}

}  // namespace
}  // namespace cairn::logdump

int main(int argc, char** argv) { return cairn::logdump::main(argc, argv); }
