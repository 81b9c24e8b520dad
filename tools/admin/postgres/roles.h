// The owners and grantees that a schema needs on the target.
#pragma once

#include "tools/admin/findings.h"
#include "tools/admin/postgres/contents.h"
#include "tools/admin/postgres/databases.h"

namespace cairn::admin {

// For a target that cannot be asked which it has.
std::vector<postgres::ArchiveRole> roles_for(postgres::Connection& source,
                                             const std::vector<const ContentsEntry*>& created, bool with_public_schema);
// Returns the statements that create those that are missing. With an `owner`, only policies need the source's roles.
std::string plan_roles(Databases& both, const std::vector<const ContentsEntry*>& created, bool with_public_schema,
                       const std::optional<std::string>& owner, Findings& findings);

}  // namespace cairn::admin
