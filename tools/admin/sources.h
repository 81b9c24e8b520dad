// What a source captures: registrations and logged tables. Callers of those that change it hold the deployment's lock.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/language/parameters.h"
#include "extract/source.h"

namespace cairn::admin {

std::unique_ptr<extract::SourceSetup> open_source(const Endpoint& endpoint);
std::unique_ptr<extract::SourceSetup> open_source(const Deployment& deployment, const Alias& login);

// Captures the tables of the Extract's parameter file, or without one those that have TRANDATA.
// Returns their number. After a failure nothing is left behind.
// `described` is the schema that the target is known to have. Throws kSchemaMoved if that is not the source's any more.
std::size_t register_extract(const Deployment& deployment, const std::string& extract, const Alias& login,
                             std::optional<std::string> described = {});
// Begins or ends the capture of schema changes, if the parameter file has come to say so.
void match_ddl_parameter(const Deployment& deployment, const std::string& extract, const Parameters& parameters);
// Makes the Extract begin with the source's present, and returns the CSN of that.
Csn begin_now(const Deployment& deployment, const std::string& extract, extract::SourceSetup& source);
// With `force`, a source that cannot be reached is only reported.
void unregister_extract(const Deployment& deployment, const std::string& extract, bool force);

// Cairn's slots that are not this deployment's.
std::vector<extract::FoundSlot> foreign_slots(const Deployment& deployment, extract::SourceSetup& source);
bool is_slot_of(const std::string& slot, const std::string& extract);

// What an Extract should capture, and does not.
struct Coverage {
  std::vector<extract::SourceTable> uncaptured;
  std::vector<TableName> not_in_log;
  // The log does not show that a column was dropped and added again, so the target keeps its old values.
  std::vector<std::pair<TableName, std::string>> replaced_columns;
};

Coverage check_coverage(const Deployment& deployment, const std::string& extract, extract::SourceSetup& source);
// The errors that name the uncaptured tables and replaced columns, with their fixes.
std::vector<Error> coverage_errors(const std::string& extract, const Coverage& coverage);
void capture_new_tables(const Deployment& deployment, const std::string& extract, extract::SourceSetup& source,
                        const NamePattern* only = nullptr);

// Those that the Extract has ever been known to capture.
std::vector<TableId> own_tables(const Deployment& deployment, const std::string& extract, extract::SourceSetup& source);
// Records the tables as they are now. What is known of their first names stays.
void record_tables(const Deployment& deployment, const std::string& extract,
                   const std::vector<extract::SourceTable>& tables);

// Throws if there are none.
std::vector<extract::SourceTable> matching_tables(std::vector<extract::SourceTable> tables, const NamePattern& pattern);
// Also adds the tables to every Extract on this source that wants them. Returns their number.
std::size_t add_trandata(const Deployment& deployment, const Alias& login, const NamePattern& pattern,
                         bool all_columns);
std::size_t delete_trandata(const Deployment& deployment, const Alias& login, const NamePattern& pattern);

// "a.b, a.c and 12 more"
std::string list_tables(const std::vector<TableName>& tables);

}  // namespace cairn::admin
