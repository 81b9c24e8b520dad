#include <random>

#include "common/mapping/decimal.h"
#include "common/mapping/functions.h"
#include "common/mapping/reshape.h"
#include "common/text.h"
#include "support.h"

namespace cairn::test {
namespace {

Column column(const std::string& name, TypeKind kind, const std::string& type = "") {
  return {.name = name, .type = {type, -1, kind}, .logged = true};
}

struct Evaluated {
  // "~" is NULL, and "?" is missing.
  std::string operator()(const std::string& expression) const {
    try {
      const Parameters parameters = parse_parameters(
          folder.path() / "dirprm/rp.prm",
          fmt::format("REPLICAT rp\nUSERIDALIAS a\nMAP s.t, TARGET s.t, COLMAP (x = {});", expression));
      const std::array targets{column("x", TypeKind::text)};
      const mapping::Reshape reshape(parameters.statements.at(0), def, targets);
      mapping::Workspace workspace;
      ByteReader row(reshape
                         .apply({Operation::update, before, after},
                                {Timestamp{1'000'001}, Csn{0x100000020}, 7, 3, 4096}, workspace)[0]
                         .after);
      const Value value = take_value(row);
      return std::string(value.null() ? "~" : value.unchanged() ? "?" : value.bytes);
    } catch (const Error& error) {
      return error.render();
    }
  }

  ScratchFolder folder;
  TableDef def{.name = {"s", "t"},
               .full_images = true,
               .columns = {column("id", TypeKind::integer),
                           column("price", TypeKind::decimal),
                           column("name", TypeKind::text),
                           column("nothing", TypeKind::text),
                           column("at", TypeKind::timestamp_tz),
                           column("Open", TypeKind::boolean),
                           column("code", TypeKind::text, "bpchar"),
                           {.name = "@TK-HOST", .token = true}}};
  std::string before = row_of({"7", "1.10", "old", "~", "2024-01-01 00:00:00+00", "f", "ab  ", "?"});
  std::string after = row_of({"7", "19.90", "Zoë's café", "~", "2024-02-29 13:05:09.25+00", "t", "ab  ", "db1"});
};

const std::pair<std::string, std::string> kExamples[] = {
    {"1+2*3-4", "3"},
    {"(1 + 2) * -id", "-21"},
    {"0.1 + 0.2", "0.3"},
    {"price * 3", "59.70"},
    {"99999999999999999999999999 + 1", "100000000000000000000000000"},
    {"2 / 3", "0.66666666666666666667"},
    {"1 / 1099511627776", "0.0000000000009094947017729282379150390625"},
    {"-7 \\ 3", "-1"},
    {"id + nothing", "~"},
    {"price > 9 AND name <> 'a, b (c) -- d' OR id=0", "1"},
    {"nothing = 'a' OR id = 7", "1"},
    {"nothing = 'a' AND id = 7", "~"},
    {"NOT id >= 8 AND id != 8 AND id <= 7 AND id < 10", "1"},
    {"nothing = @NULL", "1"},
    {"name = @PRESENT AND name <> @NULL AND name <> @ABSENT", "1"},
    {"name='Zoë''s café'", "1"},
    {"price = '19.9'", "1"},
    {"at = '2024-02-29 14:05:09.25+01'", "1"},
    {"@BEFORE (at) <= '2024-01-01'", "1"},
    {"\"Open\" = TRUE AND open = 'yes' AND open", "1"},
    {"code = 'ab'", "1"},
    {"@BEFORE (price)", "1.10"},
    {"@AFTER (price)", "19.90"},
    {"@STRNCAT (name, 3, code, 1)", "Zoëa"},
    {"@STRNCMP (name, 'Zoë!', 3)", "0"},
    {"@DATE ('YYYY', 'JTS', @GETENV ('JULIANTIMESTAMP')) > 2020", "1"},
    {"@STRLEN (@GETENV ('GGENVIRONMENT', 'HOSTNAME')) > 0", "1"},
    {"price - before.price", "18.80"},
    {"@CASE (id, 1, 'one', 7.0, 'seven', 'many')", "seven"},
    {"@CASE (nothing, 'a', 1, 2)", "2"},
    {"@CASE (id, 1, 'one')", "?"},
    {"@COLSTAT (NULL)", "~"},
    {"@COLSTAT (missing)", "?"},
    {"@COLTEST (nothing, PRESENT, INVALID)", "0"},
    {"@COLTEST (id / 0, INVALID)", "1"},
    {"@COMPUTE (id * 2)", "14"},
    {"@DATE ('DD MMM YY, DOWA DOW0 DOW1 DDD', 'YYYY-MM-DD', at)", "29 FEB 24, THU 4 5 060"},
    {"@DATE ('YYYY-MM-DD HH:MI:SS.FFFFFF', 'YYYY-MM-DD:HH:MI:SS.FFFFFF', at)", "2024-02-29 13:05:09.250000"},
    {"@DATE ('YYYY-MM-DD HH:MI', 'CC', 19, 'YYMMDD', '310102', 'HHMI', '0930')", "1931-01-02 09:30"},
    {"@DATE ('JUL JTS C', 'YYYY-MM-DD HH', '2000-01-01 12')", "2451545 211813488000000000 946728000"},
    {"@DATE ('YYYY-MM-DD', 'JUL', 2451545)", "2000-01-01"},
    {"@DATEDIFF ('DD', at, '2024-02-28 23:59')", "1"},
    {"@DATEDIFF (\"SS\", '2024-01-01:00:01:00', @BEFORE (at))", "60"},
    {"@DATENOW () > '2020-01-01'", "1"},
    {"@EVAL (id > 9, 'big', id > 5, 'fair', 'small')", "fair"},
    {"@EVAL (id > 9, 'big')", "?"},
    {"@GETENV ('GGHEADER', 'OPTYPE')", "UPDATE"},
    {"@GETENV (\"ggheader\", \"tablename\")", "s.t"},
    {"@GETENV ('GGHEADER', 'BEFOREAFTERINDICATOR')", "AFTER"},
    {"@GETENV ('GGHEADER', 'COMMITTIMESTAMP') = '1970-01-01 00:00:01.000001'", "1"},
    {"@GETENV ('GGHEADER', 'LOGRBA') + @GETENV ('GGHEADER', 'LOGPOSITION')", "4294967335"},
    {"@GETENV ('TRANSACTION', 'CSN')", "1/20"},
    {"@STRCAT (@GETENV ('RECORD', 'FILESEQNO'), ':', @GETENV ('RECORD', 'FILERBA'))", "3:4096"},
    {"@GETENV ('GGENVIRONMENT', 'GROUPNAME')", "RP"},
    {"@GETVAL (id)", "7"},
    // As "openssl dgst -sha256 -hmac" gives it.
    {"@HMAC (name, 'dirprm/k')", "6368d781f013ed29e88744b7a48bc0a5b224186dfdc05ee50590c1c0c4cd6133"},
    {"@HMAC (name, 'dirprm\\k', 8)", "6368d781"},
    {"@IF (id > 1, -1, 1 / 0)", "-1"},
    {"@IF (nothing > 1, 'a', 'b')", "b"},
    {"@NUMSTR (' 007.50') + 1", "8.50"},
    {"@RANGE (1, 3, id) + @RANGE (2, 3, id) + @RANGE (3, 3, id)", "1"},
    {"@STRCAT (id, '-', code, '!')", "7-ab!"},
    {"@STRCAT (name, nothing)", "~"},
    {"@STRCMP ('a', 'c')", "-1"},
    {"@STREQ (price, '19.9')", "0"},
    {"@STREXT (name, 3, 5)", "ë's"},
    {"@STREXT (name, 10, 99)", "é"},
    {"@STRFIND (name, 'caf')", "7"},
    {"@STRFIND (name, 'o', 3)", "0"},
    {"@STRLEN (name)", "10"},
    {"@STRLTRIM ('  a ')", "a "},
    {"@STRRTRIM ('  a ')", "  a"},
    {"@STRTRIM ('  a ')", "a"},
    {"@STRNUM (-id, RIGHTZERO, 4)", "-007"},
    {"@STRCAT (@STRNUM (id, RIGHT, 2), @STRNUM (id, LEFTSPACE, 2), @STRNUM (id, LEFT))", " 77 7"},
    {"@STRSUB (name, 'café', 'bar', 'b', 'c')", "Zoë's car"},
    {"@strup(name)", "ZOË'S CAFÉ"},
    {"@TOKEN ('tk-host')", "db1"},
    {"@VALONEOF (id, 1, -1, 7)", "1"},
    {"@VALONEOF (nothing, 'a')", "0"},
};

}  // namespace

TEST_CASE_METHOD(Evaluated, "each function and operator gives what the reference says") {
  create_directory(folder.path() / "dirprm");
  replace_file(folder.path() / "dirprm/k", GENERATE("0123456789abcdef",
                                                    "\xEF\xBB\xBF"
                                                    "0123456789abcdef\r\n"));
  std::string tried;
  for (const auto& [expression, expected] : kExamples) {
    CAPTURE(expression);
    CHECK((*this)(expression) == expected);
    tried += upper(expression);
  }
  for (const mapping::Function& function : mapping::function_table())
    CHECK_THAT(tried, Contains(std::string(function.name)));
}

TEST_CASE_METHOD(Evaluated, "a mistake in an expression, or a value that it cannot have, is named with its place") {
  const auto [expression, message] = GENERATE(table<std::string, std::string>({
      {"@STRCUT (name)", "The nearest is @STRCAT"},
      {"@STREXT (name, 1)", "Write: @STREXT (text, first, last)"},
      {"\"text\"", "single quotes"},
      {"name || id", "@STRCAT"},
      {"id +", "a value is missing"},
      {"(id 2)", "an operator"},
      {"nothing = NULL", "= @NULL"},
      {"q.name", "no SQLEXEC"},
      {"@DATE ('YYYY-QQ', 'JUL', 1)", "QQ is no part"},
      {"@GETENV ('GGHEADER', 'OPTYP')", "'GGHEADER', 'OPTYPE'"},
      {"@GETENV ('LASTERR', 'DBERRMSG')", "MAPEXCEPTION"},
      {"@HMAC (name, 'hunter2')", "does not exist"},
      {"@RANGE (4, 3)", "no such range"},
      {"@TOKEN ('other')", "no token OTHER"},
      {std::string(100, '(') + "1" + std::string(100, ')'), "nests more than 64"},
      {std::string(5000, '+') + "1", "more than 2,000 terms"},
      {"id / 0", "divides by zero"},
      {"name + 1", "no number"},
      {"id > name", "cannot be compared"},
      {"@DATE ('JUL', 'YYYY-MM-DD', '2023-02-29')", "no date"},
      {"@STRNUM (1234, RIGHT, 2)", "wider"},
  }));
  CHECK_THAT((*this)(expression), Contains("rp.prm:3") && Contains(message) && !Contains("hunter2") && !Contains("Zo"));
}

TEST_CASE("sums and products undo exactly, at any length") {
  using mapping::calculate;
  std::mt19937 random(1);
  const auto number = [&] {
    std::string text = random() % 2 == 0 ? "-1" : "1";
    for (auto digits = random() % 50; digits > 0; --digits) text += static_cast<char>('0' + random() % 10);
    return random() % 2 == 0 ? text
                             : text.insert(text.size() - random() % (text.size() - 1 + (text[0] == '1' ? 1 : 0)), ".");
  };
  const auto same = [](const std::string& a, const std::string& b) {
    return std::is_eq(*mapping::compare_numbers(a, b));
  };
  for (int i = 0; i < 2000; ++i) {
    const std::string a = number();
    const std::string b = number();
    CAPTURE(a, b);
    REQUIRE(same(*calculate(*calculate(a, '+', b), '-', b), a));
    REQUIRE(same(*calculate(*calculate(a, '*', b), '/', b), a));
  }
}

}  // namespace cairn::test
