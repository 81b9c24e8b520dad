#include <fmt/ranges.h>

#include "common/language/parameter_file.h"
#include "common/language/scanner.h"
#include "support.h"

namespace cairn::test {
namespace {

// Each statement's words, and then a bar.
std::string expanded(const std::string& text, const Path& file = "rp.prm") {
  std::string words;
  const auto take = [&](Statement& statement) {
    while (!statement.done())
      words += statement.accept("(") ? "( " : statement.accept(")") ? ") " : statement.word("a word") + ' ';
    words += '|';
  };
  read_parameter_file(file, text, take, [] { return std::vector<Error>(); });
  return words;
}

std::string problem_in(const std::string& text, const Path& file = "rp.prm") {
  return error_of([&] { expanded(text, file); });
}

}  // namespace

TEST_CASE("a macro stands for statements, for part of one, or for part of a name") {
  CHECK(expanded("MACRO #two\r\nBEGIN\r\nDDL\r\n\r\nGETTRUNCATES -- why\r\nEND;\r\n#two()\r\n#TWO") ==
        "DDL |GETTRUNCATES |DDL |GETTRUNCATES |");
  CHECK(expanded(
            "macro #map params (#s, #t)\nbegin\n\tMAP #s.#t, TARGET dw.#t;\nend;\n#map(shop, café)\n#map (a,\n b);") ==
        "MAP shop.café TARGET dw.café |MAP a.b TARGET dw.b |");
  CHECK(expanded("MACRO #key PARAMS (#c) BEGIN KEYCOLS (#c, site) END;\nMAP a.b,\nTARGET a.b, #key(id);") ==
        "MAP a.b TARGET a.b KEYCOLS ( id site ) |");
  CHECK(expanded("MACRO #s BEGIN shop END;\nMACRO #t PARAMS (#n) BEGIN TABLE #n.*; END;\n#t(#s)") == "TABLE shop.* |");
}

TEST_CASE("the mark is an ordinary character inside a name or quotes, and after MACROCHAR") {
  CHECK(expanded("MACRO #a BEGIN x END;\nTABLE s.order#a, \"#a\";") == "TABLE s.order#a \"#a\" |");
  CHECK(expanded("MACROCHAR $\nMACRO $a BEGIN x END;\nTABLE $a.y #a;") == "TABLE x.y #a |");
}

TEST_CASE("a mistake in a macro is named with the line of its use") {
  const std::string one = "MACRO #one PARAMS (#a) BEGIN #a END;\n";
  CHECK_THAT(problem_in(one + "\n#on(x)"), Contains("rp.prm:3") && Contains("nearest is #one"));
  CHECK_THAT(problem_in(one + "#one(x, y)"), Contains("rp.prm:2") && Contains("takes 1 value, and is given 2"));
  CHECK_THAT(problem_in(one + "#one(x\nDDL"), Contains("rp.prm:2") && Contains("never ends"));
  CHECK_THAT(problem_in(one + one), Contains("rp.prm:2") && Contains("defined twice"));
  CHECK_THAT(problem_in(one + "MACROCHAR $"), Contains("before the first"));
  CHECK_THAT(problem_in("DDL\nMACRO #a BEGIN\nDDL\nEND"), Contains("rp.prm:2") && Contains("END;"));
  CHECK_THAT(problem_in("MACRO a BEGIN END;"), Contains("cannot name a macro"));
}

TEST_CASE("macros that would never end, or fill the memory, are refused") {
  CHECK_THAT(problem_in("MACRO #a BEGIN #a END;\n#a"), Contains("nest more than 32 deep"));
  std::string doubling = fmt::format("MACRO #m0 BEGIN {} END;\n", GENERATE("", "word"));
  for (int i = 1; i <= 30; ++i) doubling += fmt::format("MACRO #m{0} BEGIN #m{1} #m{1} END;\n", i, i - 1);
  CHECK_THAT(problem_in(doubling + "#m30"), Contains("rp.prm:32") && Contains("expand to more than 16"));
}

TEST_CASE("an included file is found beside its includer or in the deployment, and shares its macros") {
  const ScratchFolder home;
  const Path folder = home.path() / "dirprm";
  create_directories(folder / "lib");
  replace_file(folder / "lib/a.mac", "\xEF\xBB\xBFMACRO #a BEGIN DDL END;\r\nOBEY b.mac\r\n");
  replace_file(folder / "lib/b.mac", "GETTRUNCATES");
  for (const char* path : {"lib/a.mac", "./dirprm/lib/a.mac", R"(.\dirprm\lib\a.mac)"}) {
    CHECK(expanded(fmt::format("INCLUDE {}\n#a", path), folder / "rp.prm") == "GETTRUNCATES |DDL |");
  }
  CHECK_THAT(problem_in("\nINCLUDE lib/A.mac", folder / "rp.prm"),
             Contains("rp.prm:2") && Contains("case of its letters"));
  replace_file(folder / "lib/b.mac", "\nINCLUDE a.mac");
  CHECK_THAT(problem_in("INCLUDE lib/a.mac", folder / "rp.prm"), Contains("b.mac:2") && Contains("includes itself"));
}

}  // namespace cairn::test
