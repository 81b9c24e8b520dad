// A pipeline built in the admin shell: Extract exshop captures schema shop into trail ea.
#pragma once

#include "support.h"

namespace cairn::test {

struct Scripted : Pair {
  Scripted() {
    on_both(R"(
        do $$ begin create role cairn superuser login password 'secret'; exception when duplicate_object then null; end $$;
        create schema shop;
        create table shop.item (id int primary key, name text);
        create table shop.note (code int, body text))");
    home.write_parameters("exshop", "EXTRACT exshop\nUSERIDALIAS src\nEXTTRAIL ea\nTABLE shop.*;\n");
  }
  ~Scripted() { home.attempt({"shell", "-c", "STOP *", "-c", "DELETE * !"}); }

  void start_extract(const std::string& trail_options = "") const {
    home.shell(fmt::format(R"(
        ALTER CREDENTIALSTORE ADD USER cairn@127.0.0.1:{}/{} PASSWORD secret ALIAS src
        DBLOGIN USERIDALIAS src DOMAIN OracleGoldenGate
        ADD SCHEMATRANDATA shop ALLCOLS
        REGISTER EXTRACT exshop DATABASE
        ADD EXTRACT exshop, INTEGRATED TRANLOG, BEGIN NOW
        ADD EXTTRAIL ea, EXTRACT exshop{}
        START EXTRACT exshop
        ALTER CREDENTIALSTORE ADD USER cairn@127.0.0.1:{}/{} PASSWORD secret ALIAS tgt
        DBLOGIN USERIDALIAS tgt
        ADD CHECKPOINTTABLE ops.checkpoints)",
                           source.port(), source.name(), trail_options, target.port(), target.name()));
  }

  void add_replicat(const std::string& name, const std::string& maps) const {
    home.write_parameters(name, fmt::format("REPLICAT {}\nUSERIDALIAS tgt\n{}\n", name, maps));
    home.shell(fmt::format("ADD REPLICAT {}, PARALLEL, EXTTRAIL ea, CHECKPOINTTABLE ops.checkpoints", name));
  }

  std::string current_csn() const { return source.sql("select pg_current_wal_lsn()"); }
  void wait_for(const std::string& replicat) const { home.cairn({"wait", replicat, "--timeout", "60"}); }
};

}  // namespace cairn::test
