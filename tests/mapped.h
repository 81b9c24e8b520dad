// A flow whose TABLE and MAP statements a test writes.
#pragma once

#include "support.h"

namespace cairn::test {

struct Mapped : Pair {
  // The target needs no table of the source's name.
  void start_with(const std::string& maps, const std::string& tables = "TABLE public.*;") const {
    write(maps, tables);
    home.shell(fmt::format(R"(
        ALTER CREDENTIALSTORE ADD USER {} ALIAS flow_source
        ALTER CREDENTIALSTORE ADD USER {} ALIAS flow_target
        DBLOGIN USERIDALIAS flow_source
        REGISTER EXTRACT flow_ex DATABASE
        ADD EXTRACT flow_ex, TRANLOG
        ADD EXTTRAIL flow, EXTRACT flow_ex
        ADD REPLICAT flow_rp, EXTTRAIL flow
        START *)",
                           source.url(), target.url()));
  }

  void write(const std::string& maps, const std::string& tables = "TABLE public.*;") const {
    home.write_parameters("flow_ex", "EXTRACT flow_ex\nUSERIDALIAS flow_source\nEXTTRAIL flow\nDDL\n" + tables);
    home.write_parameters("flow_rp", "REPLICAT flow_rp\nUSERIDALIAS flow_target\n" + maps);
  }

  static std::string rows_in(const sandbox::Database& database, const std::string& query) {
    return database.sql(fmt::format("select coalesce(string_agg(r::text, ' ' order by r), '') from ({}) r", query));
  }
  std::string rows(const std::string& table) const {
    wait();
    return rows_in(target, contains_blank(table) ? table : "table " + table);
  }
  std::string dumped_trail() const { return sandbox::run_checked(home.command("cairn-logdump", {"flow", "--json"})); }

 private:
  static bool contains_blank(const std::string& text) { return text.find(' ') != std::string::npos; }
};

}  // namespace cairn::test
