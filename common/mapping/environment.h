// What @GETENV can tell.
#pragma once

#include "common/mapping/expression.h"

namespace cairn::mapping {

struct ExpressionContext;

struct EnvironmentKey {
  // Beyond the first, only a Replicat has it.
  enum class Needs { nothing, trail, csn, error };

  std::string_view name;  // "'GGHEADER', 'OPTYPE'"
  std::string_view arguments;
  std::string_view summary;
  Needs needs;
  Datum (*read)(const Scope&);  // null for one that is a constant
};

std::span<const EnvironmentKey> environment_table();

void prepare_environment(Expression& call, ExpressionContext& context);
Datum read_environment(std::span<const Expression> arguments, const Scope& scope);

}  // namespace cairn::mapping
