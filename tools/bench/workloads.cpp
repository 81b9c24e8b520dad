#include "tools/bench/workloads.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tools/sandbox/child.h"

namespace cairn::bench {
namespace {

using sandbox::Database;
using sandbox::run_checked;

std::string times(double scale, int usual) { return std::to_string(std::max(1LL, std::llround(scale * usual))); }

void sysbench(const Database& source, double scale, const std::string& step) {
  run_checked({"sysbench", "oltp_write_only", "--db-driver=pgsql", "--pgsql-host=127.0.0.1", "--pgsql-user=postgres",
               fmt::format("--pgsql-port={}", source.port()), "--pgsql-db=" + source.name(), "--tables=4",
               "--table-size=" + times(scale, 250'000), "--rand-type=uniform", "--threads=4", "--time=0",
               "--events=" + times(scale, 80'000), step});
}

// Runs `body` as that many transactions, numbered by i from 0.
void repeat(const Database& source, const std::string& transactions, std::string_view body) {
  auto connection = source.connect();
  connection.execute("set enable_seqscan = off");  // the tables were analyzed while empty
  connection.execute(
      fmt::format("do $$ declare n constant int := {}; begin for i in 0 .. n - 1 loop {}; commit; end loop; end $$",
                  transactions, body));
}

void create_readings(const Database& source, double) {
  source.sql(
      "create table reading (id bigint primary key, sensor int, label text, taken timestamptz, amount numeric(12, 2))");
}

void insert_readings(const Database& source, double scale) {
  repeat(source, times(scale, 10'000),
         "insert into reading select g, g % 1000, md5(g::text), clock_timestamp(), g % 100000 / 100.0"
         " from generate_series(i * 100 + 1, i * 100 + 100) g");
}

constexpr Workload kWorkloads[] = {
    {"tpcb", 3,
     [](const Database& source, double scale) {
       run_checked(source.client("pgbench", {"-iq", "-s", times(scale, 10)}));
     },
     [](const Database& source, double scale) {
       run_checked(source.client("pgbench", {"-n", "-M", "prepared", "-c", "4", "-t", times(scale, 25'000)}));
     }},
    {"sysbench", 2, [](const Database& source, double scale) { sysbench(source, scale, "prepare"); },
     [](const Database& source, double scale) { sysbench(source, scale, "run"); }},
    {"inserts", 1.5, create_readings, insert_readings},
    {"big-update", 1.3,
     [](const Database& source, double scale) {
       create_readings(source, scale);
       insert_readings(source, scale);
     },
     [](const Database& source, double) { source.sql("update reading set amount = amount + 1"); }},

    {"orders", 2,
     [](const Database& source, double) {
       source.sql(R"(
           create table customer (id uuid primary key, email text not null unique, tags text[], spent numeric not null);
           create table purchase (id uuid primary key, number bigint not null unique, customer uuid references customer,
                                  state text not null, details jsonb);
           create table line (purchase uuid references purchase, position int, item int, quantity int,
                              primary key (purchase, position));
           create index on purchase (customer);
           insert into customer select md5(g::text)::uuid, g || '@example.org', '{new}', 0 from generate_series(0, 49999) g)");
     },
     [](const Database& source, double scale) {
       repeat(source, times(scale, 60'000), R"(
           insert into purchase values (md5('p' || i)::uuid, i, md5((i * 7919::int8 % 50000)::text)::uuid, 'open',
                                        jsonb_build_object('channel', 'web', 'session', md5(i::text)));
           insert into line select md5('p' || i)::uuid, g, (i + g) % 997, g from generate_series(1, 3) g;
           update customer set spent = spent + 9.99 where id = md5((i * 7919::int8 % 50000)::text)::uuid;
           update purchase set state = 'paid' where id = md5('p' || i - 5000)::uuid)");
     }},
    {"queue", 2,
     [](const Database& source, double) {
       source.sql(
           "create table job (id bigint primary key, state text not null, payload jsonb); create index on job (state)");
     },
     [](const Database& source, double scale) {
       repeat(source, times(scale, 120'000), R"(
           insert into job values (i, 'ready', jsonb_build_object('task', md5(i::text)));
           update job set state = 'running' where id = i - 500; delete from job where id = i - 1000)");
     }},
    {"documents", 2,
     [](const Database& source, double) {
       source.sql("create table document (id int primary key, views int, body text)");
     },
     [](const Database& source, double scale) {
       repeat(source, times(scale, 10'000), R"(
           insert into document select i, 0, string_agg(md5(i || '.' || g), ' ') from generate_series(1, 600) g;
           update document set views = views + 1 where id in (i / 2, i / 3))");
     }},
    {"keyless", 2,
     [](const Database& source, double) {
       source.sql(R"(create table visit (page int, hits int, note text); alter table visit replica identity full;
                     insert into visit select g, 0, md5(g::text) from generate_series(0, 19999) g)");
     },
     [](const Database& source, double scale) {
       repeat(source, times(scale, 500), "update visit set hits = hits + 1 where page % 2000 = i * 7 % 2000");
     }},
    {"swaps", 2,
     [](const Database& source, double) {
       source.sql(
           "create table seat (id int primary key, holder int unique); insert into seat select g, g from "
           "generate_series(0, 999) g");
     },
     [](const Database& source, double scale) {
       repeat(source, times(scale, 60'000), R"(
           declare a int := i % 1000; b int := (i * 7 + 1) % 1000;
                   x int := (select holder from seat where id = a); y int := (select holder from seat where id = b);
           begin
             update seat set holder = -1 - i where id = a; update seat set holder = x where id = b;
             update seat set holder = y where id = a;
           end)");
     }},
    {"many-tables", 2,
     [](const Database& source, double) {
       repeat(source, "500", "execute format('create table t%s (id int primary key, a int, b text)', i)");
     },
     [](const Database& source, double scale) {
       repeat(source, times(scale, 100'000), R"(
           execute format('insert into t%s values ($1, 0, md5($1::text))', i % 500) using i;
           execute format('update t%s set a = a + 1 where id = $1', i % 500) using i / 1000 * 500 + i % 500)");
     }},
};

}  // namespace

std::span<const Workload> workloads() { return kWorkloads; }

const Workload& workload_named(std::string_view name) { return *std::ranges::find(kWorkloads, name, &Workload::name); }

}  // namespace cairn::bench
