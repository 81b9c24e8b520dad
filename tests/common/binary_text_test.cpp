#include "common/postgres/binary_text.h"

#include "common/postgres/types.h"
#include "support.h"

namespace cairn::test {

TEST_CASE("a binary value becomes the text that the server prints") {
  const auto [type, limits, random] = GENERATE(table<std::string, std::string, std::string>({
      {"bool", "t,f", "random() < 0.5"},
      {"int2", "-32768,32767,0", "random() * 60000 - 30000"},
      {"int4", "-2147483648,2147483647", "random() * 4e9 - 2e9"},
      {"int8", "-9223372036854775808,9223372036854775807", "random() * 1e19 - 5e18"},
      {"float4", "NaN,Infinity,-Infinity,-0,1e-45,3.4028235e38,0.0001,999999,1e6",
       "(random() - 0.5) * 10 ^ (random() * 14 - 8)"},
      {"float8", "NaN,-Infinity,-0,5e-324,1e15,999999999999999,0.0001,0.00009",
       "(random() - 0.5) * 10 ^ (random() * 36 - 20)"},
      {"numeric", "NaN,Infinity,-Infinity,0,0.000,10000,1e40,-1e-40,0.00001000",
       "round(((random() - 0.5) * 10 ^ (random() * 40 - 15))::numeric, (random() * 25)::int)"},
      {"bytea", R"("","\\x00ff")", "decode(md5(random()::text), 'hex')"},
      {"uuid", "00000000-0000-0000-0000-000000000000", "md5(random()::text)"},
      {"date", R"(infinity,-infinity,"4713-01-01 BC","0001-12-31 BC",0001-01-01,5874897-12-31)",
       "date '2000-01-01' + (random() * 4e6 - 2e6)::int"},
      {"time", "00:00,24:00,00:00:00.000001,12:00:00.5", "time '00:00' + random() * interval '1 day'"},
      {"timestamp", R"(infinity,-infinity,"294276-12-31 23:59:59.999999","1999-12-31 23:59:59.9")",
       "timestamp '2000-01-01' + (random() - 0.5) * interval '3000000 days'"},
      {"timestamptz", R"(infinity,"0044-03-15 12:00 BC")",
       "timestamptz '2000-01-01' + (random() - 0.5) * interval '90000 days'"},
      {"jsonb", R"("null","[1, {}]")", "jsonb_build_object('é', random())"},
  }));
  CAPTURE(type);
  static const auto database = source_cluster().create_database("values");
  auto connection = database.connect();
  connection.execute(
      fmt::format("select setseed(0.25); create temporary table v as select unnest('{{{1}}}'::{0}[])"
                  " union all select ({2})::{0} from generate_series(1, 2000)",
                  type, limits, random));
  const auto text = connection.execute("table v");
  const auto binary =
      connection.checked(PQexecParams(connection.get(), "table v", 0, nullptr, nullptr, nullptr, nullptr, 1));
  const postgres::BuiltinType* builtin = postgres::find_builtin(type);
  REQUIRE(PQftype(binary.get(), 0) == builtin->oid);
  for (int row = 0; row < text.size(); ++row) {
    std::string ours;
    postgres::append_as_text(
        ours, builtin->kind,
        {PQgetvalue(binary.get(), row, 0), static_cast<std::size_t>(PQgetlength(binary.get(), row, 0))});
    REQUIRE(ours == PQgetvalue(text.get(), row, 0));
  }
}

}  // namespace cairn::test
