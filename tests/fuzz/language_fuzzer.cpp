// The input is taken as a parameter file, as a script, and as the values that the command line takes.
#include <fmt/core.h>

#include "common/clock.h"
#include "common/language/parameters.h"
#include "common/language/scanner.h"
#include "common/mapping/functions.h"
#include "common/mapping/reshape.h"
#include "common/text.h"
#include "fuzz.h"
#include "tools/shell/commands.h"

namespace cairn::fuzz {
namespace {

// They would reach out of the scratch folder, as would those that a visitor may not use.
constexpr std::string_view kReachOut[] = {"DBLOGIN", "START"};

void run_script(const std::string& text, const Path& folder) {
  shell::Shell shell(Deployment(folder), shell::Visitor{.may_change = true});
  for (const Statement& statement : scan_text("script", text)) {
    unless_refused([&] {
      Statement looked_at = statement;
      const std::string_view name = shell::take_command(looked_at, shell.deployment(), false).name;
      const bool logs_in = upper(text).find("ROTATE") != std::string::npos;
      if (!logs_in && !contains(kReachOut, name.substr(0, name.find(' ')))) shell.run({statement});
    });
  }
}

void map_row(const TableStatement& statement) {
  TableDef table{.full_images = true};
  std::string row;
  for (const auto& [name, kind, text] : {std::tuple{"n", TypeKind::decimal, "-1.50"},
                                         {"s", TypeKind::text, "é 1"},
                                         {"t", TypeKind::timestamp, "2027-01-02 03:04:05"}}) {
    table.columns.push_back({.name = name, .type = {.kind = kind}, .logged = true});
    put_value(row, Value::of(text));
  }
  mapping::Workspace workspace{
      [](const mapping::Query&, std::span<const mapping::Datum>) { return mapping::QueryRow(); }};
  mapping::Reshape(statement, table).apply({Operation::update, row, row}, {}, workspace);
}

// Without paths, it can include only itself.
void read_parameters(std::string text, const Path& folder) {
  std::ranges::replace_if(text, [](char c) { return c == '/' || c == '\\'; }, '_');
  const Path prm = folder / "included/dirprm";
  create_directories(prm);
  replace_file(prm / "self", text);
  for (const TableStatement& statement : parse_parameters(prm / "file", text).statements) map_row(statement);
}

// What a flow's parameter files say of a table must name that table again.
void print_and_parse(const std::string& text) {
  const std::string printed = NamePattern::parse_loosely(text).text();
  if (NamePattern::parse_loosely(printed).text() != printed) throw std::logic_error("a pattern changes when printed");
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> all{
      ("\uFEFFEXTRACT ex -- note\r\nUSERIDALIAS a DOMAIN d\r\nEXTTRAIL ./dirdat/t\r\nDDL INCLUDE MAPPED\r\n"
       "PURGEOLDEXTRACTS MINKEEPDAYS 2\r\nTABLEEXCLUDE s.tmp*\r\nTABLE s.\"Or\"\"der\", &\r\n KEYCOLS (a, \"B\");"),
      "REPLICAT rp\nUSERIDALIAS b\nGROUPTRANSOPS 10\nAPPLY_PARALLELISM 2\nIGNORETRUNCATES\nMAP s.*, TARGET t.*;",
      ("ALTER CREDENTIALSTORE ADD USER u@h:1/d PASSWORD 'p' ALIAS a\nINFO CREDENTIALSTORE\n"
       "ADD EXTRACT ex, TRANLOG, BEGIN NOW\nADD EXTTRAIL t, EXTRACT ex, MEGABYTES 5\nADD REPLICAT rp, EXTTRAIL t\n"
       "START REPLICAT rp, AFTERCSN 0/1A\nINFO ALL\nINFO r*, DETAIL\nSTATS rp\nLAG *\nDELETE REPLICAT rp!"),
      ("MACROCHAR $\nMACRO $m PARAMS ($a, $b)\nBEGIN\nMAP $a.t, TARGET x.$b;\nEND;\nMACRO $n BEGIN $m(s, (u)) "
       "END;\nREPLICAT r\n$n()\n$m(a,\nb)\nINCLUDE self"),
      "EXTRACT e\nSETENV (TZ = \"UTC\")\nTRANLOGOPTIONS INTEGRATEDPARAMS (a, (b)) ASMUSER u\nTABLE pdb.s.t;",
      "REPLICAT r\nREPERROR (DEFAULT, DISCARD)\nHANDLECOLLISIONS\nMAP a.b, TARGET a.b, REPERROR (-1, IGNORE);",
      ("REPLICAT r\nUSERIDALIAS a\nMAP a.b, TARGET a.b, WHERE (s <> @NULL OR t > '2020-01-01 01:02:03.5+01'), SQLEXEC "
       "(ID q, QUERY 'x', PARAMS (p = n)),"
       "FILTER (ON UPDATE, NOT @RANGE (1, 2, n) = 2), COLMAP (USEDEFAULTS, a = @STRNUM (n * 1e3 - -2.5, RIGHTZERO, "
       "20), b = @CASE (n, 1, q.x, @STREXT (s, 1, 2)),"
       "c = @DATE ('DOWA DD MMM CCYY JTS', 'YYYY-MM-DD HH:MI', t, 'JUL', 2451545, 'C', 1), d = @DATEDIFF ('SS', t, "
       "'0001-01-01 BC'), e = @STRSUB (@STRUP (s), 'a', 'b'));"),
      "shop.\"Order *\"",
      "2027-01-02 03:04:05+01",
      "1/A0"};
  const auto add = [&](const auto& table, std::string_view before) {
    for (const auto& entry : table) all.push_back(fmt::format("{}{} {}\n", before, entry.name, entry.arguments));
  };
  add(shell::command_table(), "");
  add(parameter_table(), "REPLICAT rp\n");
  add(mapping::function_table(), "REPLICAT r\nUSERIDALIAS a\nMAP a.b, TARGET a.b, COLMAP (x = ");
  return all;
}

void try_input(std::string_view input, const Path& folder) {
  const std::string text(input);
  unless_refused([&] { read_parameters(text, folder); });
  unless_refused([&] { run_script(text, folder); });
  unless_refused([&] { print_and_parse(text); });
  unless_refused([&] { parse_csn(text); });
  unless_refused([&] { format_utc(parse_timestamp(text)); });
  shell::next_keywords(std::vector{text.substr(0, text.find(' ')), text.substr(text.find(' ') + 1)});
}

}  // namespace cairn::fuzz
