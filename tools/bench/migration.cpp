// The scenarios of a migration: the load with its verification, and the cutover.
#include <unistd.h>

#include <thread>

#include "common/text.h"
#include "common/threads.h"
#include "tools/bench/contenders.h"
#include "tools/bench/scenarios.h"

namespace cairn::bench {
namespace {

using namespace std::chrono_literals;
using sandbox::Database;

// As many as Cairn's default, for every contender.
constexpr int kJobs = 4;

void fill_shop(const Database& source, double scale) {
  source.sql(fmt::format(R"(
      create table customer (id int, token uuid not null, email text not null, profile jsonb, joined date not null);
      create table purchase (id bigint, customer int not null, placed timestamptz not null, status text not null,
                             total numeric(10, 2) not null, address text not null);
      create table line (purchase bigint, position smallint, product int not null, quantity int not null,
                         price numeric(8, 2) not null, note text);
      insert into customer select g, md5(g::text)::uuid, md5('e' || g) || '@example.org',
        jsonb_build_object('name', md5('n' || g), 'newsletter', g % 3 = 0, 'tags', array['t' || g % 17, 't' || g % 101]),
        date '2020-01-01' + g % 2000 from generate_series(1, {0}) g;
      insert into purchase select g, 1 + abs(hashint4(g) % {0}), timestamptz '2024-01-01' + g * interval '7.3 s',
        (array['new', 'paid', 'sent', 'returned'])[1 + g % 4], abs(hashint4(-g) % 100000) / 100.0,
        concat(g % 300, ' Market Street, ', md5('a' || g), ', ', md5('c' || g % 5000)) from generate_series(1, 5 * {0}) g;
      insert into line select 1 + g / 2, g % 2, abs(hashint4(g) % 50000), 1 + g % 5, abs(hashint4(-g) % 20000) / 100.0,
        case when g % 4 > 0 then 'Gift wrap, reference ' || md5(g::text) end from generate_series(0, 10 * {0} - 1) g;
      alter table customer add primary key (id), add unique (email);
      alter table purchase add primary key (id);
      alter table line add primary key (purchase, position);
      create index on customer (token); create index on purchase (customer); create index on purchase (placed);
      create index on line (product);
      create publication everything for all tables)",
                         std::max(1, static_cast<int>(1'100'000 * scale))));
  source.sql("vacuum analyze");
}

double seconds_for(const std::function<void()>& work) {
  const Timestamp began = now();
  work();
  return seconds_between(began, now());
}

class Loads {
 public:
  explicit Loads(double scale) : source_(sources_.create_database("shop")) {
    fill_shop(source_, scale);
    expected_ = source_.digest();
  }

  const Database& source() const { return source_; }

  // Times `load` into a new, empty database, and checks what arrives.
  double time(const std::function<void(const Database&)>& load,
              const std::function<void(const Database&)>& afterwards = {}) {
    const Database target = targets_.create_database("shop");
    source_.sql("checkpoint");
    target.sql("checkpoint");
    ::sync();
    const double seconds = seconds_for([&] { load(target); });
    if (afterwards) afterwards(target);
    const std::string indexes = "select count(*) from pg_indexes where schemaname = 'public'";
    if (target.digest() != expected_ || target.sql(indexes) != source_.sql(indexes))
      throw Error(kInternal, "a load differs from its source");
    targets_.drop_database("shop");
    return seconds;
  }

 private:
  sandbox::Cluster sources_{server_settings(true)};
  sandbox::Cluster targets_{[] {
    auto settings = server_settings(false);
    settings["max_sync_workers_per_subscription"] = std::to_string(kJobs);
    settings["max_logical_replication_workers"] = std::to_string(kJobs + 2);
    return settings;
  }()};
  Database source_;
  Database::Digest expected_;
};

double time_subscription(Loads& loads, bool binary) {
  const auto load = [&](const Database& target) {
    sandbox::run_checked(
        target.client("psql", {"-Xq", "-v", "ON_ERROR_STOP=1"}),
        sandbox::run_checked(loads.source().client("pg_dump", {"--schema-only", "--no-publications"})));
    target.sql(fmt::format("create subscription copy connection '{}' publication everything with (binary = {})",
                           loads.source().url(), binary));
    auto watcher = target.connect();
    const auto copied = [&] {
      return watcher.execute("select from pg_subscription_rel where srsubstate not in ('s', 'r')").empty();
    };
    sandbox::eventually("the subscription has copied all", copied, 10h, 50ms);
  };
  return loads.time(load, [](const Database& target) { target.sql("drop subscription copy"); });
}

double time_dump(Loads& loads) {
  const ScratchFolder folder;
  const std::string jobs = fmt::format("--jobs={}", kJobs);
  return loads.time([&](const Database& target) {
    sandbox::run_checked(loads.source().client(
        "pg_dump", {"-Fd", "-Z0", jobs, "--no-sync", "--no-publications", "--file", folder.path() / "dump"}));
    sandbox::run_checked(target.client("pg_restore", {jobs, folder.path() / "dump", "--dbname"}));
  });
}

std::uint64_t bytes_under(const Path& folder) {
  std::uint64_t bytes = 0;
  std::error_code purged;
  for (std::filesystem::recursive_directory_iterator entry(folder, purged), end; entry != end;
       entry.increment(purged)) {
    const auto size = entry->file_size(purged);
    bytes += purged ? 0 : size;
  }
  return bytes;
}

}  // namespace

void load(double scale) {
  Loads loads(scale);
  fmt::print("load of {}\n", loads.source().sql(R"(
      select format('%s rows: %s of tables, %s of indexes', to_char(sum(reltuples), 'FM999,999,999,999'),
                    pg_size_pretty(sum(pg_table_size(oid))), pg_size_pretty(sum(pg_indexes_size(oid))))
      from pg_class where relkind = 'r' and relnamespace = 'public'::regnamespace)"));
  double subscription = time_subscription(loads, false);
  // Before 16, the first copy is text whatever the option says.
  if (loads.source().connect().server_version() >= 160000)
    subscription = std::min(subscription, time_subscription(loads, true));
  const double dump = time_dump(loads);

  const sandbox::Home home;
  std::uint64_t trail_bytes = 0;
  double verify = 0;
  Usage extract;
  Usage replicat;
  const auto load = [&](const Database& target) {
    const std::jthread watcher([&](const std::stop_token& stop) {
      while (sleep_unless_stopped(100ms, stop))
        trail_bytes = std::max(trail_bytes, bytes_under(home.deployment().trail_folder()));
    });
    home.cairn({"start", "shop", loads.source().url(), target.url()});
    home.cairn({"wait", "shop"});
  };
  const double cairn = loads.time(load, [&](const Database&) {
    extract = usage_of(home.status("shop_ex").pid);
    replicat = usage_of(home.status("shop_rp").pid);
    verify = seconds_for([&] { home.cairn({"verify", "shop"}); });
    home.cairn({"remove", "shop", "--force"});
  });
  fmt::print(
      "  Cairn {:.1f} s; subscription {:.1f} s, {:.2f}x (goal: 2x); pg_dump and pg_restore {:.1f} s, {:.2f}x (goal: "
      "1x)\n",
      cairn, subscription, subscription / cairn, dump, dump / cairn);
  fmt::print("  peaks: Extract {}, Replicat {} (goal: under 256 MB each), trail {}; Cairn's own CPU {:.1f} s\n",
             format_bytes(extract.peak_bytes), format_bytes(replicat.peak_bytes), format_bytes(trail_bytes),
             extract.cpu_seconds + replicat.cpu_seconds);
  fmt::print("  verify {:.1f} s, {:.2f} of the load's time (goal: under 0.5)\n", verify, verify / cairn);
}

// From the last commit that the source acknowledges until the target takes the next, as the application sees it.
void cutover(double scale) {
  const sandbox::Cluster sources(server_settings(false));
  const sandbox::Cluster targets(server_settings(false));
  const Database source = sources.create_database("shop");
  const Database target = targets.create_database("shop");
  fill_shop(source, scale / 100);
  source.sql("create table visit (id serial primary key)");
  const sandbox::Home home;
  home.cairn({"start", "shop", source.url(), target.url()});
  home.cairn({"wait", "shop"});

  Timestamp last_commit{};
  std::jthread application([&, connection = source.connect()](const std::stop_token& stop) mutable {
    try {
      while (sleep_unless_stopped(5ms, stop)) {
        connection.execute("insert into visit default values");
        last_commit = now();
      }
    } catch (const Error&) {
      return;  // the fence
    }
  });
  std::this_thread::sleep_for(2s);
  const std::string said = home.cairn({"cutover", "shop", "--reverse"});
  target.sql("insert into visit default values");
  const Timestamp first_commit = now();
  application.join();
  const std::size_t figure = said.find("stopped for ");
  fmt::print(
      "cutover --reverse at 200 transactions/s: writes {}; from last commit to first {:.3f} s (goal: under 1 s)\n",
      said.substr(figure, said.find(".\n", figure) - figure), seconds_between(last_commit, first_commit));
}

}  // namespace cairn::bench
