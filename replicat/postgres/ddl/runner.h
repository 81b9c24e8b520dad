// Runs the statements of a schema change inside Replicat's transaction. One that fails leaves that usable.
#pragma once

#include <set>

#include "common/postgres/schema_object.h"
#include "replicat/target.h"

namespace cairn::replicat {

class DdlRunner {
 public:
  DdlRunner(postgres::Connection& connection, const SchemaContext& context, bool by_superuser)
      : connection_(connection), context_(context), by_superuser_(by_superuser) {}

  postgres::Connection& connection() { return connection_; }
  const SchemaContext& context() const { return context_; }

  // For a statement that evaluates no expression. It waits for its locks for as long as it takes, and says for whom.
  void run(const std::string& sql);
  void run_as(const std::string& owner, const std::string& sql);
  // The target's role for one of the source's, which is created if need be.
  std::string role(const std::string& name);
  std::string owner(const std::string& name) { return role(context_.owner.value_or(name)); }

  bool exists(const postgres::SchemaObject& object);
  bool holds(const std::string& condition) { return connection_.execute("select " + condition).front().flag(0); }
  // The table whose lock the next statements may wait for.
  void concern(const TableName& table) { concerned_ = table; }

 private:
  void attempt(const std::string& sql, const std::string& shown);
  std::string blockers();

  postgres::Connection& connection_;
  const SchemaContext& context_;
  bool by_superuser_;
  TableName concerned_;
  std::map<std::string, bool> trusted_;  // the roles that exist, and whether they have all of this login's rights
};

// How SQL names the object after its kind: "shop.by_day", or for a trigger "audit ON shop.orders".
std::string identity_of(const postgres::SchemaObject& object);
// "ALTER TABLE shop.orders ", for a part its table's.
std::string alter_prefix(const postgres::SchemaObject& object, bool only = false);
// An expression for the object id of its table, which is NULL if the target lacks that.
std::string relation_id(const TableName& name);

}  // namespace cairn::replicat
