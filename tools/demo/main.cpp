// cairn-demo: migrates a busy little shop between two throwaway clusters.
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <thread>

#include "common/log.h"
#include "common/text.h"
#include "common/threads.h"
#include "tools/admin/health.h"
#include "tools/cli/status.h"
#include "tools/sandbox/cluster.h"
#include "tools/sandbox/service.h"

namespace cairn::demo {
namespace {

using namespace std::chrono_literals;
using sandbox::Database;

constexpr const char* kShop = R"(
    create table product (id int primary key, name text not null, price numeric(8, 2) not null, stock int not null);
    create table customer (id int primary key, email text not null unique, spent numeric not null default 0);
    create table purchase (id bigint generated always as identity primary key, customer int references customer,
                           product int references product, placed timestamptz not null default now(), details jsonb);
    create index on purchase (customer);
    create materialized view best_seller as select product, count(*) from purchase group by 1;
    insert into product select g, 'Product ' || g, 5 + g % 95, 1000000 from generate_series(1, 500) g;
    insert into customer select g, 'customer' || g || '@example.org' from generate_series(1, 20000) g;
    insert into purchase (customer, product, details)
    select 1 + g % 20000, 1 + g % 500, '{"channel": "catalogue"}' from generate_series(1, 300000) g;
    grant select, insert, update on all tables in schema public to shop; analyze)";

constexpr const char* kPurchase = R"(
    update public.product set stock = stock - 1 where id = {1};
    update public.customer set spent = spent + (select price from public.product where id = {1}) where id = {0};
    insert into public.purchase (customer, product, details) values ({0}, {1}, '{{"channel": "web"}}'))";

// Keeps buying from whichever database it is pointed at, and counts the purchases that were acknowledged.
class Shopper {
 public:
  explicit Shopper(const Database& first)
      : database_(&first), thread_([this](const std::stop_token& stop) { run(stop); }) {}
  void point_at(const Database& database) { database_ = &database; }
  std::uint64_t stop() {
    thread_.request_stop();
    thread_.join();
    return purchases_;
  }

 private:
  void run(const std::stop_token& stop) {
    while (sleep_unless_stopped(5ms, stop)) {
      try {
        postgres::Connection connection(parse_endpoint(database_.load()->url("shop:shop")), "shopper");
        for (; sleep_unless_stopped(1ms, stop); ++purchases_) {
          connection.execute(fmt::format(kPurchase, 1 + purchases_ * 7919 % 20000, 1 + purchases_ * 31 % 500));
        }
      } catch (const Error&) {
        continue;  // the fence
      }
    }
  }

  std::atomic<const Database*> database_;
  std::uint64_t purchases_ = 0;
  std::jthread thread_;
};

void show(const sandbox::Home& home, const std::vector<std::string>& arguments) {
  fmt::print("\n$ cairn {}\n{}", fmt::join(arguments, " "), home.cairn(arguments));
}

void watch_load(const sandbox::Home& home) {
  const admin::Flow flow = admin::load_flow(home.deployment(), "shop");
  bool killed = false;
  while (const auto load = admin::load_health(home.deployment(), flow)) {
    fmt::print("  Load {}\n", cli::describe_load(*load));
    if (2 * load->progress.bytes > load->progress.total_bytes && !std::exchange(killed, true)) {
      fmt::print("  kill -9 of Extract and Replicat, then: cairn start shop\n");
      for (const Group& group : flow.groups()) home.kill(group.name);
      home.cairn({"start", "shop"});
    }
    std::this_thread::sleep_for(700ms);
    sandbox::check_interrupted();
  }
}

// Only on a terminal.
void wait_for_enter() {
  if (::isatty(STDIN_FILENO) == 0) return;
  fmt::print("Have a look, and then press Enter here for the cutover.\n");
  pollfd typed{STDIN_FILENO, POLLIN, 0};
  sandbox::eventually("Enter is pressed", [&] { return ::poll(&typed, 1, 100) > 0; }, 10h);
  std::getchar();
}

void run() {
  fmt::print(
      "Starting two throwaway PostgreSQL clusters: one with a little shop that never stops selling, one empty.\n");
  const sandbox::Cluster::Settings settings{{"max_slot_wal_keep_size", "1GB"}};
  const sandbox::Cluster old_server(settings);
  const sandbox::Cluster new_server(settings);
  const Database source = old_server.create_database("shop");
  const Database target = new_server.create_database("shop");
  for (const Database* side : {&source, &target}) side->sql("create role shop login password 'shop'");
  source.sql(kShop);
  Shopper shopper(source);

  const sandbox::Home home;
  const sandbox::Service service(home);
  const std::string console = "\nThe console is at: " + home.cairn({"token", "--link"});
  fmt::print("{}", console);
  show(home, {"check", source.url(), target.url()});
  show(home, {"start", "shop", source.url(), target.url(), "--rate", "8MB"});
  watch_load(home);
  fmt::print("\nSomeone changes a row on the target by hand.\n");
  target.sql("update purchase set details = null where id = 4711");
  show(home, {"verify", "shop", "--repair"});
  show(home, {"trace", "shop"});
  fmt::print("{}", console);
  wait_for_enter();
  show(home, {"cutover", "shop", "--reverse"});
  shopper.point_at(target);
  fmt::print("\nThe shop now sells from the new database. \"cairn rollback shop\" would take it back.\n");
  std::this_thread::sleep_for(2s);
  show(home, {"status"});
  const std::uint64_t acknowledged = shopper.stop();
  show(home, {"remove", "shop"});

  if (const auto difference = source.difference_from(target)) throw Error(kInternal, *difference);
  const std::uint64_t stored =
      std::stoull(target.sql("select count(*) from purchase where details ->> 'channel' = 'web'"));
  if (stored < acknowledged) throw Error(kInternal, "an acknowledged purchase is missing");
  fmt::print("\nThe shop acknowledged {} meanwhile. Both databases have them all, and the same rows in every table.\n",
             counted(acknowledged, "purchase"));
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
