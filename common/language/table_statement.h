// Reads TABLE and MAP statements.
#pragma once

#include "common/language/parameters.h"

namespace cairn {

// What follows the keyword.
void parse_table_statement(Statement& statement, Parameters& parameters);
void parse_exclusion(Statement& statement, Parameters& parameters);
void use_container(const Statement& statement, Parameters& parameters, const std::string& container);

}  // namespace cairn
