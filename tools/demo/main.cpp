// cairn-demo: replicates a busy little shop between two throwaway clusters.
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/log.h"
#include "common/text.h"
#include "tools/admin/health.h"
#include "tools/sandbox/cluster.h"
#include "tools/sandbox/home.h"

namespace cairn::demo {
namespace {

using namespace std::chrono_literals;

constexpr int kSeconds = 12;
constexpr int kKillAtSecond = 5;

constexpr const char* kShop = R"(
  create table product (id int primary key, name text not null, price numeric(8, 2) not null, stock int not null);
  create table customer (id int primary key, email text not null unique, spent numeric not null default 0);
  create table purchase (id bigint generated always as identity primary key, customer int references customer,
                         product int references product, placed timestamptz not null default now(), details jsonb);
  create table page_view (product int, seen timestamptz default now());
  insert into product select g, 'Product ' || g, 5 + g % 95, 1000000 from generate_series(1, 500) g;
  insert into customer select g, 'customer' || g || '@example.org' from generate_series(1, 20000) g)";

constexpr const char* kShopping = R"(
  \set customer random(1, 20000)
  \set product random(1, 500)
  begin;
  insert into page_view values (:product);
  insert into purchase (customer, product, details) values (:customer, :product, '{"channel": "web"}');
  update product set stock = stock - 1 where id = :product;
  update customer set spent = spent + (select price from product where id = :product) where id = :customer;
  commit;
)";

void show(const sandbox::Home& home, const std::vector<std::string>& arguments, const std::string& program = "cairn") {
  fmt::print("\n$ {} {}\n", program, fmt::join(arguments, " "));
  fmt::print("{}", sandbox::run_checked(home.command(program, arguments)));
}

void watch(const sandbox::Home& home) {
  const admin::Flow flow = admin::load_flow(home.deployment(), "shop");
  fmt::print("\n{:>6} {:>16} {:>16} {:>10} {:>14}\n", "second", "captured rows/s", "applied rows/s", "lag",
             "rows captured");
  for (int second = 1; second <= kSeconds; ++second) {
    std::this_thread::sleep_for(1s);
    sandbox::check_interrupted();
    const auto extract = admin::group_health(home.deployment(), flow.extract);
    const auto replicat = admin::group_health(home.deployment(), flow.replicat);
    fmt::print("{:>6} {:>16.0f} {:>16.0f} {:>7.0f} ms {:>14}\n", second, extract.status.rows_per_second,
               replicat.status.rows_per_second, 1000 * std::max(extract.lag_seconds, replicat.lag_seconds),
               with_commas(extract.status.rows));
    if (second == kKillAtSecond) {
      fmt::print("       kill -9 of Replicat, in the middle of its work\n");
      home.kill(flow.replicat.name);
    } else if (second == kKillAtSecond + 2) {
      fmt::print("       $ cairn start shop\n");
      home.cairn({"start", "shop"});
    }
  }
}

void run() {
  fmt::print("Starting two throwaway PostgreSQL clusters, with the same little shop in each.\n");
  const sandbox::Cluster old_server;
  const sandbox::Cluster new_server;
  const auto source = old_server.create_database("shop");
  const auto target = new_server.create_database("shop");
  source.sql(kShop);
  source.copy_to(target);

  const sandbox::Home home;
  show(home, {"start", "shop", source.url(), target.url(), "--no-load"});
  sandbox::Child shoppers(source.client("pgbench", {"-n", "-c", "4", "-T", std::to_string(kSeconds), "-f", "-"}),
                          kShopping);
  watch(home);
  if (const auto outcome = shoppers.finish(); outcome.status != 0) throw Error(kInternal, outcome.err);
  show(home, {"wait", "shop"});
  show(home, {"status"});
  show(home, {"shop", "--count"}, "cairn-logdump");

  if (const auto difference = source.difference_from(target)) throw Error(kInternal, *difference);
  const std::string totals =
      "select format('%s purchases worth %s', count(*), (select sum(spent) from customer)) from purchase";
  fmt::print("\nSource: {}\nTarget: {}\nEvery table has the same rows on both sides.\n", source.sql(totals),
             target.sql(totals));
  show(home, {"remove", "shop", "--force"});
}

}  // namespace
}  // namespace cairn::demo

int main() {
  cairn::sandbox::unwind_on_signals();
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    cairn::demo::run();
    return 0;
  } catch (const std::exception&) {
    cairn::log::write(cairn::log::Level::error, cairn::current_error().render());
    return 1;
  }
}
