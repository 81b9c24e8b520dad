// Every value and every kind of table arrives equal.
#include "support.h"

namespace cairn::test {
namespace {

// Each value goes through COPY, array and single-row statements, as a key where it can be one, and in a keyless row.
void check_values(const Pair& pair, const std::string& types,
                  const std::vector<std::pair<std::string, std::string>>& columns) {
  std::vector<std::string> definitions;
  std::vector<std::string> picks;
  std::vector<std::string> changes;
  for (const auto& [type, values] : columns) {
    const std::string pick =
        fmt::format("(array[null, {0}]::text[])[1 + {{0}} % (1 + cardinality(array[{0}]))]", values);
    const auto chosen = [&](const char* by) {
      std::string text = pick;
      return text.replace(text.find("{0} %"), 3, by) + "::" + type;
    };
    definitions.push_back(fmt::format("c{} {}", definitions.size(), type));
    picks.push_back(chosen("g"));
    changes.push_back(fmt::format("c{} = {}", changes.size(), chosen("(id + 1)")));
  }
  pair.on_both(fmt::format("{0}; create table keyed (id int primary key, {1}); create table keyless (id int, {1})",
                           types, fmt::join(definitions, ", ")));
  pair.start();
  for (const char* rows : {"between 1 and 700", "between 701 and 720", "= 721", "= 722", "= 723", "= 724"}) {
    for (const char* table : {"keyed", "keyless"}) {
      pair.source.sql(fmt::format("insert into {} select g, {} from generate_series(1, 724) g where g {}", table,
                                  fmt::join(picks, ", "), rows));
      pair.wait();
      pair.source.sql(fmt::format("update {} set {} where id {}", table, fmt::join(changes, ", "), rows));
    }
  }
  pair.expect_equal();
  CHECK(pair.home.status("flow_rp").fallbacks == 0);
}

const std::vector<std::pair<std::string, std::string>> kBinaryColumns = {
    {"bool", "'t', 'f'"},
    {"int8", "'-9223372036854775808', '0'"},
    {"float8", "'NaN', '-0', '0.30000000000000004'"},
    {"numeric", "'1.50', '-Infinity', '1e-30'"},
    {"text", R"('', '\N', E'tab\there\r\n\\.', '漢字 ''q''')"},
    {"char(4)", "'a', ''"},
    {"bytea", R"('', '\x005c0a')"},
    {"timestamptz", "'infinity', '0044-03-15 12:00 BC', '2027-01-02 03:04:05.678+09'"},
    {"json", R"('null', ' {"a": 1,  "a":2}')"},
    {"jsonb", "'null', '[1.0]'"},
    {"mood", "'NULL', ''"},
    {"grade", "'1.5'"},
};

const std::string kOwnTypes =
    "create type mood as enum ('NULL', ''); create domain grade as numeric(3, 1) check (value > 0)";

}  // namespace

TEST_CASE_METHOD(Pair, "values arrive unchanged in a binary stream") { check_values(*this, kOwnTypes, kBinaryColumns); }

TEST_CASE_METHOD(Pair, "values arrive unchanged in a text stream, whatever the databases' own settings") {
  source.sql(fmt::format("alter database {0} set datestyle = german; alter database {0} set extra_float_digits = -3",
                         source.name()));
  target.sql(fmt::format(
      "alter database {0} set intervalstyle = sql_standard; alter database {0} set array_nulls = off", target.name()));
  auto columns = kBinaryColumns;
  columns.insert(columns.end(), {{"int[]", "'{}', '[0:1][2:2]={{1},{NULL}}'"},
                                 {"interval", "'-1 day +2 hours'"},
                                 {"bit(3)", "'101'"},
                                 {"box", "'(1,1),(0,0)', '(2,2),(1,1)'"},
                                 {"xml", "'a <b/>'"},
                                 {"money", "'-1.25'"},
                                 {"inet", "'::1', '192.0.2.1/24'"},
                                 {"pair", R"x('(,)', '(1,"a,b")')x"},
                                 {"int4multirange", "'{[1,2),[5,)}'"},
                                 {"citext", "'MiXed'"}});
  check_values(*this, kOwnTypes + "; create type pair as (a int, b text); create extension citext", columns);
}

TEST_CASE_METHOD(Pair, "a random history of every kind of table ends equal, live and as a backlog") {
  const int batch_rows = GENERATE(7, 20'000);
  CAPTURE(batch_rows);
  on_both(R"(
      create extension citext;
      create table plain (k int primary key, u int, big text);
      create table uniq (k int primary key, u int unique, big text);
      create table spelled (k citext primary key, u int, big text);
      create table shifting (k int primary key deferrable, u int, big text);
      create table bare (k int, u int, big text);
      create table by_index (k int not null unique, u int, big text);
      create table counted (k int primary key, u int, big text, n int generated always as identity,
                            twice int generated always as (u * 2) stored);
      create table parted (k int, u int, big text, primary key (k)) partition by hash (k);
      create table parted0 partition of parted for values with (modulus 2, remainder 0);
      create table parted1 partition of parted for values with (modulus 2, remainder 1);
      alter table plain alter big set storage external;
      alter table uniq alter big set storage external;
      alter table bare alter big set storage external;
      alter table counted alter big set storage external)");
  start();
  add_parameters(fmt::format("GROUPTRANSOPS {}", batch_rows));
  const auto write_history = [&](double seed) {
    source.sql(fmt::format(R"(do $$ declare t text; k text; other text; dice float; begin
        perform setseed({});
        for i in 1 .. 4000 loop
          t := (array['plain', 'uniq', 'spelled', 'shifting', 'bare', 'by_index', 'counted', 'parted'])[1 + floor(random() * 8)];
          k := floor(random() * 25); other := floor(random() * 25); dice := random();
          if t = 'spelled' then k := 'k' || k; other := case when random() < 0.5 then 'K' else 'k' end || other; end if;
          begin
            execute case
              when dice < 0.35 then format('insert into %I (k, u, big) values (%L, %s, repeat(%L, %s))', t, other, i % 40, i, 1 + i % 2 * 1200)
              when dice < 0.55 then format('update %I set u = %s where k = %L', t, i % 40, k)
              when dice < 0.60 then format('update %I set big = repeat(%L, 1200) where k = %L', t, i, k)
              when dice < 0.80 then format('update %I set k = %L where k = %L', t, other, k)
              when dice < 0.83 and t = 'shifting' then 'update shifting set k = 24 - k'
              when dice < 0.83 and t = 'counted' then format('update counted set n = default where k = %L', k)
              when dice < 0.997 then format('delete from %I where k = %L', t, k)
              else format('truncate %I', t) end;
          exception when unique_violation then null;
          end;
          if random() < 0.2 then commit; end if;
        end loop; end $$)",
                           seed));
  };
  write_history(0.1);
  expect_equal();
  as_backlog([&] { write_history(0.2); });
  expect_equal();
}

TEST_CASE_METHOD(Pair, "streamed transactions arrive in commit order without their rolled-back parts") {
  on_both("create table entry (id int primary key, v text)");
  start();
  auto slow = source.connect();
  auto doomed = source.connect();
  slow.execute(R"(begin; insert into entry select g, 'slow' from generate_series(1, 30000) g;
      savepoint s; delete from entry; insert into entry select -g, 'undone' from generate_series(1, 3000) g; rollback to s)");
  doomed.execute("begin; insert into entry select g, 'doomed' from generate_series(40001, 43000) g");
  source.sql("begin; insert into entry values (0, 'quick'); prepare transaction 'p'");
  source.sql("commit prepared 'p'");
  wait();
  CHECK(target.sql("select count(*) from entry") == "1");
  slow.execute("update entry set v = v || ' then slow' where id = 0; commit");
  doomed.execute("rollback");
  expect_equal();
  CHECK(target.sql("select count(*), min(v) from entry") == "30001|quick then slow");
}

TEST_CASE_METHOD(Pair,
                 "ordinary triggers and cascades do not fire again, and replica triggers see every change in order") {
  on_both(R"(create table parent (id int primary key);
             create table child (id int primary key, parent int references parent on delete cascade, v int))");
  target.sql(R"(
      create table seen (n serial, what text);
      create function note() returns trigger language plpgsql as $$
        begin insert into public.seen (what) values (tg_name || ' ' || tg_op); return null; end $$;
      create trigger ordinary after insert or update or delete on child for each row execute function note();
      create trigger replica after insert or update or delete on child for each row execute function note();
      alter table child enable replica trigger replica)");
  start();
  source.sql(
      "insert into parent values (1); insert into child values (1, 1, 0); update child set v = 1; delete from parent");
  expect_equal();
  CHECK(target.sql("select string_agg(what, ', ' order by n) from seen") ==
        "replica INSERT, replica UPDATE, replica DELETE");
}

TEST_CASE_METHOD(Pair, "TRUNCATE empties its tables alone, even where an unreplicated table refers to one") {
  on_both(R"(create table base (id int primary key); create table heir () inherits (base);
             insert into base values (1); insert into heir values (2))");
  target.sql("create table local (id int references base); insert into local values (null)");
  start();
  source.sql("insert into base values (3); truncate only base; insert into base values (4)");
  expect_equal();
  CHECK(target.sql("select count(*) from local") == "1");
}

TEST_CASE_METHOD(Pair, "a target with wider types, its own columns and no partitions takes the rows") {
  source.sql(
      R"(create table sale (id int primary key, amount numeric(6, 2), at date, "Note" text) partition by range (id);
                create table sale_low partition of sale for values from (0) to (1000);
                create table sale_high partition of sale default)");
  target.sql("create table sale (mine int default 0, note text, at text, amount numeric, id bigint primary key)");
  start();
  source.sql("insert into sale select g, 1.5, '2027-01-02', 'n' from generate_series(1, 600) g");
  wait();
  target.sql("update sale set mine = 1");
  source.sql(
      "update sale set id = 0 where id = 1; update sale set id = 2000 where id = 2; delete from sale where id between "
      "3 and 999");
  wait();
  CHECK(target.sql("select * from sale order by id") == "1|n|2027-01-02|1.50|0\n0|n|2027-01-02|1.50|2000");

  source.sql("truncate sale_high");
  CHECK_THAT(failure(), Contains("TRUNCATE of public.sale_high") && Contains("IGNORETRUNCATES"));
  home.write_parameters("flow_rp", "REPLICAT flow_rp\nUSERIDALIAS flow_target\nIGNORETRUNCATES\nMAP *.*, TARGET *.*;");
  home.cairn({"start", "flow"});
  wait();
  CHECK(target.sql("select count(*) from sale") == "2");
}

TEST_CASE_METHOD(Pair, "names that need quoting stay names") {
  on_both(
      R"(create schema "a.B"; create table "a.B"."x""; drop table y; --" ("$1" int primary key, "{}%s'" text, "É" int);
             create table nothing ())");
  start();
  source.sql(
      R"(insert into "a.B"."x""; drop table y; --" values (1, 'a'), (2, 'b'); insert into nothing select from generate_series(1, 600))");
  wait();
  source.sql(R"(update "a.B"."x""; drop table y; --" set "É" = 1; delete from nothing where ctid < '(0,9)')");
  expect_equal();
}

}  // namespace cairn::test
