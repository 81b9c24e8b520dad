// What schema changes mean for the application, the target's own objects and its readers.
#include "support.h"

namespace cairn::test {
namespace {

struct Followed : Pair {
  Followed() {
    source.sql(
        "create table item (id int primary key, name text, price int);"
        "insert into item select g, 'n' || g, g from generate_series(1, 100) g");
    load();
    wait();
  }

  std::string status() const { return home.attempt({"status", "flow"}).out; }

  void add_developer() const {
    source.sql(R"(do $$begin create role developer login; exception when duplicate_object then end$$;
                  grant create on schema public to developer; grant pg_write_all_data to developer)");
  }
};

}  // namespace

TEST_CASE_METHOD(Followed, "a migration arrives in order, with the source's values") {
  as_backlog([&] {
    source.sql(R"(
        create schema shop; create type shop.state as enum ('new');
        alter table item add token uuid default gen_random_uuid(), add seen timestamptz default now(), add state shop.state;
        update item set name = E'a,"b"\\ (c)\n', state = 'new' where id < 5; update item set name = '' where id = 5;
        update item set name = null where id = 6;
        alter table item alter price type text using price || ' at ' || clock_timestamp();
        alter table item rename name to title; alter table item set schema shop;
        create table sold as select id, random() from shop.item;
        do $$begin create table line (id serial primary key, item int references shop.item); insert into line (item) values (1); end$$;
        create materialized view total as select count(*) from line; insert into line (item) values (2);
        refresh materialized view total)");
    source.sql("begin; drop table sold; alter table line drop item; rollback");
  });
  expect_equal();
  CHECK(source.schema() == target.schema());
  CHECK(target.sql("table total") == "2");
  home.cairn({"verify", "flow"});
  home.cairn({"remove", "flow", "--force"});
  CHECK_THAT(leftovers(), !Contains("cairn") && !Contains("flow"));
  CHECK(source.sql("select count(*) from pg_event_trigger") == "0");
}

TEST_CASE_METHOD(Followed, "the application does not notice the triggers, also while Cairn is stopped") {
  home.cairn({"stop", "flow"});
  CHECK(source.sql("create sequence counter start 7; select nextval('counter'); create table t (); select lastval()") ==
        "7");
  source.sql(
      "alter table item drop constraint item_pkey; update item set price = 0 where id < 9; delete from item where id = "
      "1");
  source.sql("create table loose (v int); insert into loose values (1), (1); update loose set v = 2");
  source.sql("alter table loose set unlogged; insert into loose values (3); alter table loose set logged");
  home.cairn({"start", "flow"});
  expect_equal();
}

TEST_CASE_METHOD(Followed, "an old name that is given to a new object means the new one") {
  source.sql(R"(
      create table a (id serial primary key, b serial, c int); create function one() returns int return 1;
      alter table a alter c set default one(); create function total() returns int8 return (select count(*) from a);
      create table a_new (like a including all);
      alter table a rename to a_old; alter table a_new rename to a; alter sequence a_id_seq owned by a.id;
      alter sequence a_b_seq rename to b_old; create sequence a_b_seq; alter table a alter b set default nextval('a_b_seq');
      alter function one rename to one_old; create function one() returns int return 2; alter table a alter c set default one();
      create or replace function total() returns int8 return (select count(*) from a);
      drop table a_old; drop function one_old)");
  expect_equal();
  CHECK(source.schema() == target.schema());
}

TEST_CASE_METHOD(Followed, "an index that stays invalid is made on the other partitions all the same") {
  source.sql(R"(
      create table p (id int) partition by list (id); create table p1 partition of p for values in (1);
      create table p2 partition of p for values in (2) partition by list (id); create table p21 partition of p2 default;
      create index on only p2 (id); create index on p (id))");
  wait();
  CHECK(source.schema() == target.schema());
}

TEST_CASE_METHOD(Followed, "transactions that create tables do not wait for each other") {
  auto first = source.connect();
  first.execute("begin; create table one as select 1");
  source.sql("set statement_timeout = '20s'; create table two (id int); insert into two values (2)");
  first.execute("commit");
  expect_equal();
}

TEST_CASE_METHOD(Followed, "a session's own settings do not keep a change from being recorded") {
  source.sql(R"(load 'plpgsql'; set plpgsql.extra_errors = 'all'; set session_replication_role = replica;
                set quote_all_identifiers = on; set datestyle = 'German';
                alter table item drop price, add day date default '2027-01-02')");
  expect_equal();
}

TEST_CASE_METHOD(Followed, "a schema change that Extract abandons, to go on in text, is applied once") {
  as_backlog([&] {
    source.sql("delete from item where id = 1; alter table item add tags text[]; update item set tags = '{a}'");
  });
  CHECK_THAT(sandbox::run_checked(home.command("cairn-logdump", {"flow"})), Contains("ABANDON"));
  expect_equal();
}

TEST_CASE_METHOD(Followed, "an ordinary user forges no record, and borrows no rights on the target") {
  add_developer();
  const auto as_developer = [&](const std::string& sql) {
    return error_of([&] { source.sql("set session authorization developer;" + sql); });
  };
  CHECK_THAT(as_developer("insert into cairn.ddl_log (kind, body) values ('command', '{}')"),
             Contains("row-level security"));
  CHECK_THAT(as_developer("select cairn.ddl_record('command', '{}')"), Contains("permission denied"));
  CHECK(as_developer(R"(
      create function who() returns name immutable language sql as 'select current_user';
      create table mine (id int primary key check (who() = 'developer'), writer name generated always as (who()) stored);
      insert into mine values (1); create index on mine ((id / (who() = 'developer')::int));
      create materialized view seen as select who(); insert into mine values (2);
      set cairn.own = on; alter table mine add note text)") == "no error");
  expect_equal();
  CHECK(target.sql("select distinct writer, who, note from mine, seen") == "developer|developer|");
}

TEST_CASE_METHOD(Followed, "the target's own indexes, views, grants and columns survive a recopy") {
  target.sql(R"(alter table item add remark text; update item set remark = 'mine' where id = 3;
                create index own_index on item (price); create view own_view as select id, price from item;
                grant select on item, own_view to public)");
  source.sql("alter table item alter price type numeric using price * 1.5");
  source.sql("alter table item alter id type int8, add token uuid default gen_random_uuid()");
  wait();
  CHECK(target.sql("select price, remark from own_view join item using (id, price) where id = 3") == "4.5|mine");
  CHECK(target.sql("select 'own_index'::regclass, has_table_privilege('public', 'item', 'select'),"
                   " has_table_privilege('public', 'own_view', 'select')") == "own_index|t|t");
}

TEST_CASE_METHOD(Followed, "a schema change behind a report names it in status, and lets other readers through") {
  auto report = target.connect();
  const std::string pid = report.execute("begin; select from item; select pg_backend_pid()").front().text(0);
  source.sql("alter table item add note text default 'x'");
  eventually("status names the report", [&] { return Contains("process " + pid).match(status()); });
  CHECK(target.sql("set statement_timeout = '30s'; select count(*) from item") == "100");
  report.execute("commit");
  expect_equal();
}

TEST_CASE_METHOD(Followed, "rows arrive while an index is built concurrently") {
  // The build waits for every older snapshot.
  auto report = target.connect();
  report.execute("begin isolation level repeatable read; select 1");
  source.sql("create index concurrently by_name on item (name)");
  source.sql("insert into item values (101)");
  eventually("the row arrives", [&] { return target.sql("select count(*) from item") == "101"; });
  const std::string built = "select count(*) from pg_index where indexrelid = to_regclass('by_name') and indisvalid";
  CHECK(target.sql(built) == "0");
  home.kill("flow_rp");
  report.execute("commit");
  home.cairn({"start", "flow"});
  eventually("the index is built", [&] { return target.sql(built) == "1"; });
}

TEST_CASE_METHOD(Followed, "a clash with the target's own column stops Replicat, whose hint mends it") {
  target.sql("alter table item add note int default 1");
  source.sql("alter table item add note text; insert into item values (101)");
  const std::string mend = "ALTER TABLE public.item RENAME COLUMN note TO note_own;";
  CHECK_THAT(failure(), Contains(mend));
  CHECK(target.sql("select count(*) from item") == "100");
  target.sql(mend);
  home.cairn({"start", "flow"});
  wait();
  CHECK(target.sql("select count(*), count(note) from item") == "101|0");
}

TEST_CASE_METHOD(Followed, "what is not carried is reported") {
  source.sql("create text search configuration words (copy = english)");
  wait();
  eventually("status tells", [&] { return Contains("public.words").match(status()); });
  CHECK_THAT(home.report("flow_rp"), Contains("public.words"));
}

TEST_CASE_METHOD(Followed, "logdump shows a table's change in neutral terms") {
  source.sql("alter table item add note text default 'x', drop price");
  wait();
  const auto dump = [&](const std::vector<std::string>& options) {
    return sandbox::run_checked(home.command("cairn-logdump", options));
  };
  CHECK_THAT(dump({"flow"}), Contains("DDL") && Contains("drop column price") && Contains("add column note text"));
  CHECK_THAT(dump({"--json", "flow"}),
             Contains(R"("name":"note","type":"text","kind":"text","nullable":true,"key":false,"initial":"x")"));
}

TEST_CASE_METHOD(Pair, "a new table joins only if it matches the flow's patterns") {
  source.sql("create table shop_item (id int primary key)");
  load({"--tables", "public.shop_*"});
  source.sql(R"(create table shop_line as select 1 as id; create table scratch as select 2 as id;
                create table draft as select 3 as id; alter table draft rename to shop_draft)");
  wait();
  CHECK(target.sql("select to_regclass('scratch') is null, (table shop_line), (table shop_draft)") == "t|1|3");
}

TEST_CASE_METHOD(Pair, "without event triggers, a new column stops Replicat with the ALTER that mends it") {
  on_both("create table item (id int primary key)");
  start({"--no-ddl"});
  CHECK(source.sql("select count(*) from pg_event_trigger") == "0");
  source.sql("alter table item add note text; insert into item values (1, 'x')");
  const std::string mend = "ALTER TABLE public.item ADD COLUMN note text;";
  CHECK_THAT(failure(), Contains(mend));
  target.sql(mend);
  home.cairn({"start", "flow"});
  expect_equal();
}

}  // namespace cairn::test
