// Installing and removing the event triggers of triggers.sql, which all flows of a database share.
#pragma once

#include "common/language/name_pattern.h"
#include "common/postgres/connection.h"

namespace cairn::extract {

inline const TableName kDdlLog{"cairn", "ddl_log"};

// From now on the publication has the schema changes, and new tables that match join it.
// Returns why not, if this login may not create event triggers.
std::optional<std::string> follow_schema(postgres::Connection& connection, const std::string& publication,
                                         const TableSelection& tables);
void update_patterns(postgres::Connection& connection, const std::string& publication, const TableSelection& tables);
// New tables that match get REPLICA IDENTITY FULL, and none loses it by gaining a key.
void keep_whole_rows(postgres::Connection& connection, const std::string& publication,
                     const std::vector<NamePattern>& patterns);
// The last publication to go takes the triggers with it.
void stop_following_schema(postgres::Connection& connection, const std::string& publication);
// It moves with every schema change.
std::int64_t schema_stamp(postgres::Connection& connection);

}  // namespace cairn::extract
