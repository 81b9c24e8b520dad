#include <fmt/core.h>

#include <atomic>

#include "site.h"
#include "tools/sandbox/cluster.h"

namespace cairn::faults {
namespace {

using namespace std::chrono_literals;
using sandbox::Cluster;
using sandbox::Database;
using sandbox::eventually;

const Cluster::Settings kSettings{
    {"fsync", "off"},  // a crash of the server leaves the kernel's cache
    {"wal_init_zero", "off"},
    {"max_wal_size", "64MB"},
    {"logical_decoding_work_mem", "64kB"},
    {"wal_sender_timeout", "3s"},
    {"wal_receiver_status_interval", "1s"},
};

constexpr const char* kBank = R"(
    create table account (id int primary key, balance int8 not null, pad text);
    create index on account (balance);
    create table counter (id int primary key, number int8, entries int8, numbers int8, moved int8);
    create table entry (number int8, place int, pad text);
    create table ballast (id int primary key references account, bytes bytea);
    insert into account select g, 0, repeat(md5(g::text), 12) from generate_series(1, {}) g;
    insert into counter values (1, 0, 0, 0, 0);
    insert into ballast values (1, null);
    create function transfer(payer int, payee int, amount int, places int, out taken int8) language plpgsql as $$
    begin
      update public.counter set number = number + 1, entries = entries + places, numbers = numbers + (number + 1) * places,
        moved = moved + (payee - payer) * amount where id = 1 returning number into taken;
      update public.account set balance = balance - amount where id = payer;
      insert into public.entry select taken, g, md5(taken || '.' || g) from generate_series(1, places) g;
      update public.account set balance = balance + amount where id = payee;
    end $$;
    grant all on all tables in schema public to app)";

constexpr const char* kBooks = R"(
    select number, entries, numbers, moved, e.*, a.*
    from public.counter,
      (select max(number), count(*), sum(number), count(*) filter (where place = 1) from public.entry) e,
      (select sum(balance * id), sum(balance) from public.account) a)";

// Each is as likely to fail as not, for want of the table or the column.
constexpr const char* kSchemaChanges[] = {
    "alter table account add extra{0} int default {0}",
    "alter table account drop extra{0}",
    "create table side{0} (id int primary key, v int); insert into side{0} select g, g from generate_series(1, 300) g",
    "update side{0} set v = v + 1 where id < 20; alter table side{0} alter v type int8 using v * 2 % 1000",
    "alter table side{0} rename to other{0}; delete from other{0} where id < 5",
    "create index side{0}_v on side{0} (v)",
    "truncate side{0}; insert into side{0} values (1, 1)",
    "drop table other{0}",
};

const std::string kOwnSlots = " from pg_replication_slots where slot_type = 'logical' and not temporary";

class PostgresTeller : public Teller {
 public:
  explicit PostgresTeller(const std::string& url) : connection_(parse_endpoint(url), "bank") {}

  std::int64_t transfer(const Transfer& t) override {
    const auto sql = fmt::format("select public.transfer({}, {}, {}, {})", t.from, t.to, t.amount, t.entries);
    return connection_.execute(sql).front().number(0);
  }

  Books read_books() override {
    const auto result = connection_.execute(kBooks);
    if (result.empty()) return {.counter = {-1}};
    const auto figure = [&](int column) { return result.front().number(column); };
    return {{figure(0), figure(1), figure(2), figure(3)},
            {figure(4), figure(5), figure(6), figure(8)},
            figure(7),
            figure(9)};
  }

 private:
  postgres::Connection connection_;
};

class PostgresSite : public Site {
 public:
  PostgresSite() {
    server().sql("create role app login password 'app'; create role second superuser login password 'second'");
    version_ = server().connect().server_version();
  }

  // Silence is then noticed in seconds.
  std::string address(bool second_login) const override {
    return fmt::format("postgresql://{}@127.0.0.1:{},127.0.0.1:{}/bank?connect_timeout=2",
                       second_login ? "second:second" : "postgres", networks_[0].port(), networks_[1].port());
  }
  sandbox::Relay& network() override { return networks_[primary_]; }

  void create_database(bool with_bank) override {
    server().sql("drop database if exists bank with (force)");
    cluster_->create_database("bank");
    if (with_bank) bank().sql(fmt::format(kBank, kAccounts));
  }

  std::unique_ptr<Teller> open_teller() override { return std::make_unique<PostgresTeller>(bank().url("app:app")); }
  std::unique_ptr<Teller> open_auditor() override { return std::make_unique<PostgresTeller>(bank().url()); }

  void change_schema(std::mt19937& random) override {
    const char* change = kSchemaChanges[random() % std::size(kSchemaChanges)];
    bank().sql(fmt::format(fmt::runtime(change), random() % 2));
  }

  void write_ballast(int megabytes) override {
    for (int half = 0; half < 2 * megabytes; ++half) {
      bank().sql(R"(update ballast set bytes = (
          select string_agg(sha512(float8send(random())), '') from generate_series(1, 8192)))");
    }
    bank().sql("update ballast set bytes = null");
  }

  Database::Digest digest() override { return bank().digest(); }
  std::string schema() override { return bank().schema(); }
  std::string leftovers() override {
    return bank().sql("select slot_name" + kOwnSlots + R"( union all select pubname from pg_publication
        union all select evtname from pg_event_trigger union all select nspname from pg_namespace where nspname = 'cairn')");
  }

  void crash() override { cluster_->crash(); }
  void stop() override { cluster_->stop(); }
  void start() override { cluster_->start(); }

  void back_up() override {
    stop();
    backup_.emplace(*cluster_, Cluster::Settings{});
    start();
  }

  void restore() override {
    crash();
    cluster_->restore(*backup_);
    start();
  }

  void end_sessions(std::mt19937& random) override {
    const auto sessions = server().connect().execute(
        "select pid from pg_stat_activity where application_name ~ '^cairn' order by backend_start");
    const auto sure = random() % std::max(sessions.size(), 1);
    std::string ending = "select";
    for (std::size_t place = 0; const auto session : sessions) {
      if (place++ == sure || random() % 3 == 0) ending += fmt::format(" pg_terminate_backend({}),", session.text(0));
    }
    server().sql(ending + " true");
  }

  void hold_commits(bool hold) override { set("synchronous_standby_names", hold ? "nobody" : ""); }
  bool has_held_commit() override {
    return !server().sql("select pid from pg_stat_activity where wait_event = 'SyncRep'").empty();
  }

  void drop_slot() override {
    eventually("the slot is dropped", [&] {
      try {
        bank().sql("select pg_terminate_backend(active_pid, 1000)" + kOwnSlots +
                   "; select pg_drop_replication_slot(slot_name)" + kOwnSlots);
        return true;
      } catch (const Error&) {
        return false;  // Extract was quicker
      }
    });
  }

  void invalidate_slot() override {
    set("max_slot_wal_keep_size", "0");
    eventually("the slot is invalid", [&] {
      server().sql("select pg_logical_emit_message(true, '', ''); select pg_switch_wal()");
      review_log();
      return server().sql("select wal_status" + kOwnSlots) == "lost";
    });
    set("max_slot_wal_keep_size", "-1");
  }

  void review_log() override { server().sql("checkpoint"); }
  bool can_fail_over() const override { return version_ >= 170000; }

  void add_standby() override {
    standby_ =
        std::make_unique<Cluster>(Cluster::StandbyOf{*cluster_},
                                  Cluster::Settings{{"hot_standby_feedback", "on"}, {"sync_replication_slots", "on"}});
    networks_[1 - primary_].point_at(standby_->port());
    set("synchronized_standby_slots", "standby");
    set("synchronous_standby_names", "walreceiver");
  }

  void fail_over() override {
    crash();
    network().point_at(0);
    Database(standby_->port(), "postgres").sql("select pg_promote()");
    cluster_ = std::move(standby_);
    port_ = cluster_->port();
    primary_ = 1 - primary_;
  }

 private:
  Database server() const { return {port_, "postgres"}; }
  Database bank() const { return {port_, "bank"}; }

  void set(const std::string& name, const std::string& value) const {
    server().sql(fmt::format("alter system set {} = '{}'", name, value));
    server().sql("select pg_reload_conf()");
    eventually("a setting takes effect", [&] { return server().sql("show " + name) == value; });
  }

  std::unique_ptr<Cluster> cluster_ = std::make_unique<Cluster>(kSettings);
  std::unique_ptr<Cluster> standby_;
  std::optional<Cluster> backup_;
  std::atomic<int> port_ = cluster_->port();
  std::array<sandbox::Relay, 2> networks_{sandbox::Relay(cluster_->port()), sandbox::Relay(0)};
  std::size_t primary_ = 0;
  int version_ = 0;
};

}  // namespace

std::unique_ptr<Site> open_postgres_site() {
  return exists(sandbox::postgres_folder() / "postgres") ? std::make_unique<PostgresSite>() : nullptr;
}

}  // namespace cairn::faults
