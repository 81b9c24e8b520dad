#include "common/language/foreign.h"
#include "common/language/parameters.h"
#include "common/language/scanner.h"
#include "support.h"

namespace cairn::test {
namespace {

Parameters parse(const std::string& text) { return parse_parameters("rp.prm", text); }

std::string problem_in(const std::string& text) {
  return error_of([&] { parse(text); });
}

const std::string kHead = "REPLICAT rp\nUSERIDALIAS tgt\n";

}  // namespace

TEST_CASE("a parameter file means the same however it was saved or typed") {
  const std::string text =
      GENERATE(as<std::string>(), "REPLICAT rp\nUSERIDALIAS tgt\nMAP shop.café, TARGET dw.*, KEYCOLS (a, \"B\");\n",
               "\xEF\xBB\xBFREPLICAT rp\r\n\r\nUSERIDALIAS tgt\r\nMAP shop.café, TARGET dw.*, KEYCOLS (a, \"B\");",
               "REPLICAT\u00A0rp\rUSERIDALIAS tgt\u00A0\rMAP shop.café, TARGET dw.*, KEYCOLS (a, \"B\");\r",
               "-- caf\xE9 in Latin-1\n\treplicat RP;\nComment it's\nuseridalias, TGT &\n domain OracleGoldenGate\n"
               "Map SHOP.café -- source\n  Target DW.* &\n keycols(A,\"B\") ;--end");
  const Parameters parameters = parse(text);
  CHECK(parameters.group == "rp");
  CHECK(parameters.login == Alias{"tgt"});
  REQUIRE(parameters.statements.size() == 1);
  CHECK(parameters.statements[0].source.matches(TableName{"shop", "café"}));
  CHECK(parameters.statements[0].target->resolve({"shop", "café"}) == TableName{"dw", "café"});
  CHECK(parameters.statements[0].key_columns == std::vector<std::string>{"a", "B"});
}

TEST_CASE("a bad parameter is named with its file, line and the nearest valid word") {
  CHECK_THAT(problem_in(kHead + "\nMAPP a.b, TARGET a.b;"), Contains("rp.prm:4") && Contains("word is MAP."));
  CHECK_THAT(problem_in(kHead + "MAP a.b,\n TARGT a.b;"), Contains("rp.prm:4") && Contains("word is TARGET."));
  CHECK_THAT(problem_in(kHead + "MAP a.b, TARGET a.b, KEYCOL (x);"), Contains("word is KEYCOLS."));
  CHECK_THAT(problem_in(kHead + "MAP a.b, TARGET a.b\nMAP c.d, TARGET c.d;"),
             Contains("rp.prm:3") && Contains("semicolon"));
  CHECK_THAT(problem_in(kHead + "MAP a.b, TARGET a.b"), Contains("rp.prm:3") && Contains("semicolon"));
  CHECK_THAT(problem_in(kHead + "MAP b, TARGET a.b;"), Contains("rp.prm:3") && Contains("public.b"));
  CHECK_THAT(problem_in(kHead + "MAP a.\"b, TARGET a.b;"), Contains("quote is not closed"));
  CHECK_THAT(problem_in(kHead + "MAP a.caf\xE9, TARGET a.b;"), Contains("rp.prm:3") && Contains("UTF-8"));
  CHECK_THAT(problem_in(kHead + "TABLE a.b;"), Contains("no parameter of Replicat"));
  CHECK_THAT(problem_in(kHead + "APPLY_PARALLELISM 0"), Contains("from 1 to 64"));
  CHECK_THAT(problem_in(kHead), Contains("MAP is missing"));
  CHECK_THAT(problem_in(std::string("\xFF\xFER\0E\0", 6)), Contains("UTF-8"));
}

TEST_CASE("all of a file's mistakes are listed at once, in the order of their lines") {
  const std::string problems = problem_in(
      "REPLICAT rp\nMAPP a.b\nMAP a.\"b,\n TARGET a.b;\nGROUPTRANSOPS many\nTRIMSPACES\nMAP a.c, TARGET a.c;");
  CHECK_THAT(problems, Catch::Matches(R"([^]*has 4 mistakes:\n  rp.prm:2[^]*rp.prm:3[^]*rp.prm:5[^]*rp.prm:6[^]*)"));
  CHECK_THAT(problem_in("REPLICAT rp\nGROUPTRANSOPS 0"),
             Contains("3 mistakes") && Contains("USERIDALIAS is missing") && Contains("MAP is missing"));
  std::string many = kHead;
  for (int i = 0; i < 500; ++i) many += "NONSENSE\n";
  CHECK_THAT(problem_in(many), Contains("at least 100 mistakes") && !Contains("rp.prm:103"));
}

TEST_CASE("each of GoldenGate's other parameters gets a notice or a refusal, with its line and reason") {
  for (const ForeignWords& row : foreign_table()) {
    const bool is_option = row.within.ends_with("OPTIONS");
    if (!row.within.empty() && !is_option && row.within != "TABLE") continue;
    std::istringstream words{std::string(row.words)};
    for (std::string word; words >> word;) {
      if (word.ends_with('=')) word.replace(word.size() - 1, 1, " value");
      const std::string line =
          row.within == "TABLE" ? "MAP c.d, TARGET c.d, " + word + " (x);" : fmt::format("{} {}", row.within, word);
      const std::string text = fmt::format("{}{}\nMAP a.b, TARGET a.b;", kHead, line);
      CAPTURE(line);
      const bool refused = row.verdict == ForeignWords::Verdict::refused;
      CHECK_THAT(refused ? problem_in(text) : parse(text).notices.at(0),
                 Contains("rp.prm:3") && Contains(refused ? "is refused" : "has no effect") &&
                     Contains(std::string(row.reason)));
    }
  }
  CHECK_THAT(problem_in(kHead + "DBOPTIONS INTEGRATEDPARAMS (parallelism 4), MADEUP\nMAP a.b, TARGET a.b;"),
             Contains("does not know this option of DBOPTIONS"));
  CHECK_THAT(problem_in("REPLICAT rp\nUSERID ogg, PASSWORD hush\nMAP a.b, TARGET a.b;"),
             Contains("USERIDALIAS") && !Contains("hush"));
}

TEST_CASE("rules for errors govern the MAP statements that follow, whose clauses override them") {
  using enum ErrorAction;
  const Parameters parameters = parse(kHead + R"(MAP a.first, TARGET a.*;
      REPERROR (DEFAULT, DISCARD)
      REPERROR -0001, IGNORE
      HANDLECOLLISIONS
      MAP a.second, TARGET a.*, NOHANDLECOLLISIONS, REPERROR (23514, ABEND);
      REPERROR RESET
      MAP a.third, TARGET a.*;
      NOHANDLECOLLISIONS)");
  CHECK_FALSE(parameters.statements[0].errors.is_lenient());
  const ErrorRules& second = parameters.statements[1].errors;
  CHECK_FALSE(second.handles_collisions);
  CHECK(second.action_for(kRowIsDuplicate) == ignore);
  CHECK(second.action_for(kRowIsMissing) == discard);
  CHECK(second.action_for("23514") == abend);
  for (const char* not_the_rows_fault : {"53100", "42501", "42703", "40P01", "57014", ""})
    CHECK(second.action_for(not_the_rows_fault) == abend);
  CHECK(parameters.statements[2].errors.handles_collisions);
  CHECK(parameters.statements[2].errors.action_for(kRowIsMissing) == abend);
  CHECK_THAT(parameters.notices.at(0), Contains("rp.prm:10") && Contains("no MAP follows"));
  CHECK_THAT(problem_in(kHead + "REPERROR (53100, IGNORE)\nMAP a.b, TARGET a.b;"),
             Contains("no error of a single row"));
  CHECK_THAT(problem_in(kHead + "REPERROR (DEFAULT2, EXCEPTION)"), Contains("DEFAULT2 cannot"));
}

TEST_CASE("one container is passed over, and a second refused") {
  const Parameters parameters = parse(kHead + "SOURCECATALOG pdb1\nMAP PDB1.hr.*, TARGET other.hr.*;");
  CHECK(parameters.statements.at(0).source.matches(TableName{"hr", "staff"}));
  CHECK(parameters.statements.at(0).target->resolve({"hr", "staff"}) == TableName{"hr", "staff"});
  CHECK(parameters.notices.size() == 1);
  CHECK_THAT(problem_in(kHead + "MAP pdb1.hr.*, TARGET hr.*;\nMAP pdb2.hr.*, TARGET hr.*;"),
             Contains("rp.prm:4") && Contains("second container"));
}

TEST_CASE("the other names for parallelism, and the ways to write a variable") {
  const auto with = [](const std::string& lines) { return parse(kHead + lines + "\nMAP a.b, TARGET a.b;"); };
  CHECK(with("MIN_APPLY_PARALLELISM 2\nMAX_APPLY_PARALLELISM 9").workers == 9);
  for (const char* setting : {"SETENV (TZ = \"a b\")", "setenv(TZ=\"a b\")", "SETENV (TZ ='a b')"}) {
    CHECK(with(setting).environment.at(0) == std::pair<std::string, std::optional<std::string>>{"TZ", "a b"});
  }
  CHECK(with("SETENV (NLS_LANG = \"AMERICAN_AMERICA.AL32UTF8\")").environment.empty());
  CHECK_THAT(error_of([&] { with("SETENV (PGPASSWORD = \"hush\")"); }),
             Contains("PGPASSWORD is refused") && !Contains("hush"));
}

TEST_CASE("wildcards match whole names, by character") {
  const auto matches = [](const char* pattern, const char* table) {
    return NamePattern::parse(pattern).matches(TableName{"s", table});
  };
  CHECK(matches("S.INV*", "invoice"));
  CHECK_FALSE(matches("s.inv*", "Invoice"));
  CHECK(matches("s.\"Inv*\"", "Invoice"));
  CHECK(matches("*.a*b*c", "aXbYbZc"));
  CHECK_FALSE(matches("*.a*b*c", "aXbYbZcd"));
  CHECK(matches("s.caf?", "café"));
  CHECK_FALSE(matches("s.caf??", "café"));
  CHECK(matches("s.a\\*", "a*"));
  CHECK_FALSE(matches("s.a\\*", "ab"));
  CHECK(matches(R"(s."x.""y""")", "x.\"y\""));
  CHECK(NamePattern::parse("dw.old_*").resolve({"shop", "invoice"}) == TableName{"dw", "old_invoice"});
}

TEST_CASE("a pattern written into a parameter file reads back the same") {
  const std::string written = GENERATE(as<std::string>(), "a.b*", R"("A b"."x;y")", R"(s."q""(, --")", "s.größe");
  const NamePattern pattern = NamePattern::parse(written);
  const Parameters parameters = parse(kHead + "MAP " + pattern.text() + ", TARGET *.*;");
  CHECK(parameters.statements.at(0).source.resolve({"1", "2"}) == pattern.resolve({"1", "2"}));
}

TEST_CASE("an explicit MAP wins over a wildcard wherever it stands, and an exclusion over both") {
  const Parameters parameters =
      parse(kHead + "MAP s.*, TARGET w.*;\nMAP s.a, TARGET x.a;\nMAP s.parent, TARGET x.p;\nMAPEXCLUDE s.tmp*\n");
  const auto places = [&](const TableDef& table) {
    std::string found;
    for (const auto* statement : parameters.statements_for(table)) found += statement->place;
    return found;
  };
  CHECK(places({.name = {"s", "a"}}) == "rp.prm:4");
  CHECK(places({.name = {"s", "b"}}) == "rp.prm:3");
  CHECK(places({.name = {"s", "leaf"}, .parents = {{"s", "parent"}}}) == "rp.prm:5");
  CHECK(places({.name = {"s", "tmp1"}}).empty());
  CHECK(places({.name = {"other", "a"}}).empty());
}

}  // namespace cairn::test
