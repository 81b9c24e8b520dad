// STATS, in the layout that monitoring scripts scrape.
#include <fmt/format.h>

#include "common/process/control.h"
#include "common/text.h"
#include "tools/admin/health.h"
#include "tools/shell/commands.h"

namespace cairn::shell {
namespace {

constexpr std::string_view kPeriodWords[] = {"TOTAL", "DAILY", "HOURLY", "LATEST"};
constexpr std::string_view kPeriodTitles[] = {"Total", "Daily", "Hourly", "Latest"};

struct Request {
  std::vector<std::size_t> periods;
  std::optional<NamePattern> tables;
  bool sums = false;
  std::string_view unit;  // of rates
  bool resets = false;
};

Request take_request(Statement& statement) {
  Request request;
  while (!statement.done()) {
    const auto option =
        statement.choose({"TOTAL", "DAILY", "HOURLY", "LATEST", "TABLE", "TOTALSONLY", "REPORTRATE", "RESET"});
    if (option == "TABLE" || option == "TOTALSONLY") {
      request.tables = statement.parsed("the table", NamePattern::parse_loosely);
      request.sums = option == "TOTALSONLY";
    } else if (option == "REPORTRATE") {
      request.unit = statement.choose({"HR", "MIN", "SEC"});
    } else if (option == "RESET") {
      request.resets = true;
    } else {
      request.periods.push_back(std::ranges::find(kPeriodWords, option) - std::begin(kPeriodWords));
    }
  }
  if (request.periods.empty()) request.periods = {0, 1, 2, 3};
  return request;
}

void print_counts(const Request& request, const ProcessStatus& status, const TableCounts& table) {
  for (const std::size_t period : request.periods) {
    const Timestamp since = period < status.periods_began.size() ? status.periods_began[period] : status.started;
    const OperationCounts counts = table.since(period);
    fmt::print("*** {} statistics since {} ***\n", kPeriodTitles[period], format_local(since));
    const double unit = request.unit == "HR" ? 3600 : request.unit == "MIN" ? 60 : 1;
    const double span = request.unit.empty() ? 1 : std::max(seconds_between(since, status.updated), 0.001) / unit;
    const std::string per = request.unit.empty() ? "" : unit == 1 ? "/second:" : unit == 60 ? "/minute:" : "/hour:";
    const auto line = [&](const std::string& label, std::uint64_t count) {
      const auto hundredths = static_cast<std::uint64_t>(100 * static_cast<double>(count) / span);
      fmt::print("        Total {:<26}{:>20}.{:02}\n", label + per, with_commas(hundredths / 100), hundredths % 100);
    };
    line("inserts", counts.inserts);
    line("updates", counts.updates);
    line("deletes", counts.deletes);
    if (counts.truncates > 0) line("truncates", counts.truncates);
    line("upserts", 0);  // scripts look for it
    line("discards", counts.discards);
    if (counts.ignores > 0) line("ignores", counts.ignores);
    if (counts.collisions > 0) line("collisions", counts.collisions);

    line("operations", counts.total());
  }
}

void print_statistics(const Deployment& deployment, const Group& group, const Request& request) {
  const ProcessStatus status = read_status(deployment, group.name, true);
  const bool extract = group.kind == GroupKind::extract;
  fmt::print("Sending STATS request to {} {} ...\nStart of Statistics at {}.\n", group.keyword(), upper(group.name),
             format_local(now()));
  if (extract) fmt::print("Output to {}:\n", group.trail);
  if (group.kind == GroupKind::path) {
    const trail::LinkState link = trail::read_link_state(deployment, group.name);
    return fmt::print("{} on this connection, up to transaction {}.\nEnd of Statistics.\n", format_bytes(link.bytes),
                      link.received);
  }
  TableCounts sum;
  for (const TableCounts& table : status.tables) {
    if (request.tables && !request.tables->matches(table.source)) continue;
    sum.add(table);
    if (request.sums) continue;
    fmt::print("{} from {} to {}:\n", extract ? "Extracting" : "Replicating", table.source.text(), table.target.text());
    print_counts(request, status, table);
  }
  if (request.sums) {
    fmt::print("Cumulative totals for specified table(s):\n");
    print_counts(request, status, sum);
  }
  fmt::print("End of Statistics.\n");
  if (request.resets) ask_process(deployment.process_file(group.name, "socket"), "reset");
}

}  // namespace

void show_statistics(Shell& shell, Statement& statement) {
  const auto groups = shell.take_groups(statement);
  const Request request = take_request(statement);
  if (request.resets) shell.require_operator("RESET");
  for (const Group& group : groups) print_statistics(shell.deployment(), group, request);
}

}  // namespace cairn::shell
