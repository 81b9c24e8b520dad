#include "common/deployment/group.h"
#include "common/endpoint.h"
#include "common/value_text.h"
#include "replicat/postgres/catalog.h"
#include "support.h"

namespace cairn::test {

TEST_CASE("a CSN is an LSN or a decimal number") {
  CHECK(parse_csn("0/16B3748") == Csn{23803720});
  CHECK(parse_csn("23803720") == Csn{23803720});
  CHECK(format_csn(parse_csn("ffffffff/a")) == "FFFFFFFF/A");
  for (const char* bad : {"", "/", "1/", "0/123456789", "-1", "16B3748", "1/2/3"}) {
    CHECK_THAT(error_of([&] { parse_csn(bad); }), Contains("is not a CSN"));
  }
}

TEST_CASE("a time is UTC unless it has an offset") {
  const auto shown = [](const char* text) { return format_utc(parse_timestamp(text)); };
  CHECK(shown("2027-01-31") == "2027-01-31T00:00:00.000000Z");
  CHECK(shown("2027-01-31 14:05") == "2027-01-31T14:05:00.000000Z");
  CHECK(shown("2027-01-31T14:05:06.000042Z") == "2027-01-31T14:05:06.000042Z");
  CHECK(shown("2027-01-31 00:05:06+01:30") == "2027-01-30T22:35:06.000000Z");
  CHECK_THAT(error_of([&] { shown("01/02/2027"); }), Contains("is not a time"));
}

TEST_CASE("an endpoint's address never holds its password") {
  for (const char* text : {"postgresql://u:s%40cret@h:5/d", "postgres://u@h:5/d?password=s@cret",
                           "host=h port=5 user=u dbname=d password='s@cret'"}) {
    const Endpoint endpoint = parse_endpoint(text);
    CHECK(endpoint.password == "s@cret");
    CHECK_THAT(endpoint.address, Contains("host=h") && !Contains("cret"));
  }
  for (const char* text :
       {"postgresql://u:s@cret@h/d", "postgresql://u:s/cret@h/d", "postgresql://u:%cret@h/d",
        "postgresql://u:cret/@h/d", "postgresql://u:1/cret@h/d", "postgresql://u:p@s:cret@h/d", "cret"}) {
    CHECK_THAT(error_of([&] { parse_endpoint(text); }), Contains("not a PostgreSQL URL") && !Contains("cret"));
  }
}

TEST_CASE("an escaped @ is part of a database's name") {
  CHECK_THAT(parse_endpoint("postgresql://u:p@h/a%40b").address, Contains("dbname=a@b"));
}

TEST_CASE("a name cannot lead out of the deployment") {
  CHECK(parse_trail_name("./dirdat/EA") == "ea");
  for (const char* bad : {"", "../x", "a/b", "a.b", "-x"}) {
    CHECK_THAT(error_of([&] { parse_trail_name(bad); }), Contains("cannot be a name"));
  }
}

TEST_CASE("a deployment file from a newer release is refused, not misread") {
  const sandbox::Home home;
  const File lock = home.deployment().lock();
  save_group(home.deployment(), {"g", GroupKind::replicat, 7, "t", Csn{9}});
  CHECK(load_group(home.deployment(), "g").after_csn == Csn{9});
  replace_file(home.deployment().definition_file("g", "group"), R"({"version":2})");
  CHECK_THAT(error_of([&] { load_group(home.deployment(), "g"); }), Contains("format version 2"));
}

TEST_CASE("a shown value stays on one line and is cut between characters") {
  const Column text{"c", {"text", -1, TypeKind::text}};
  CHECK(display_value(text, Value::of("it's\n\x1b"), 100) == R"('it''s\x0a\x1b')");
  CHECK(display_value(text, Value::of("aéb"), 2) == "'a'... (4 B)");
}

TEST_CASE("a target type that would round values is told from one that would not") {
  const auto numeric = [](int precision, int scale) {
    return ColumnType{"numeric", ((precision << 16) | (scale & 0x7ff)) + 4, TypeKind::decimal};
  };
  const ColumnType int8{"int8", -1, TypeKind::integer};
  using replicat::converts_exactly;
  CHECK(converts_exactly(numeric(10, 2), numeric(8, 4)));
  CHECK_FALSE(converts_exactly(numeric(10, 4), numeric(12, 2)));
  CHECK_FALSE(converts_exactly({"numeric", -1, TypeKind::decimal}, numeric(30, 10)));
  CHECK(converts_exactly(int8, numeric(20, 0)));
  CHECK_FALSE(converts_exactly({"text", -1, TypeKind::text}, {"bpchar", 14, TypeKind::text}));
  CHECK_FALSE(converts_exactly(int8, numeric(20, -2)));
  CHECK_FALSE(converts_exactly(int8, {"float8", -1, TypeKind::floating}));
  CHECK_FALSE(converts_exactly({"_timestamp", -1}, {"_timestamp", 3}));
  CHECK_FALSE(converts_exactly({"timestamptz", -1, TypeKind::timestamp_tz}, {"date", -1, TypeKind::date}));
}

}  // namespace cairn::test
