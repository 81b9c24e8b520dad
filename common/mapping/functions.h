// The functions and operators. One table drives parsing, help and the reference page.
#pragma once

#include "common/error.h"
#include "common/mapping/expression.h"

namespace cairn::mapping {

struct ExpressionContext;

struct Function {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  // A letter per argument: v for a value, w for a word or quoted text. Those after | are optional, those after *
  // repeat.
  std::string_view signature;
  // Exactly one is set. The first is called only if every argument is present.
  Datum (*compute)(std::span<Datum>) = nullptr;
  Datum (*choose)(std::span<const Expression>, const Scope&) = nullptr;
  // These check a call, or put something simpler in its place.
  void (*prepare)(Expression&, ExpressionContext&) = nullptr;
  void (*bind)(Expression&, const TableDef&, const std::string& where) = nullptr;
  bool varies = false;  // with the change, and not only with the row

  bool takes(std::size_t count) const;
  bool takes_word(std::size_t place) const;
  Datum call(const Expression& expression, const Scope& scope) const;
};

std::span<const Function> function_table();
// An operator too.
const Function& function_named(std::string_view name);

}  // namespace cairn::mapping
