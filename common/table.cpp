#include "common/table.h"

#include <array>
#include <boost/algorithm/string/replace.hpp>

#include "common/text.h"

namespace cairn {

std::string display_name(std::string_view name) {
  const bool plain = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
  return plain ? std::string(name) : enclose(name, '"');
}

std::string TableName::text() const { return display_name(schema) + '.' + display_name(table); }

std::string TableName::argument() const {
  if (!contains(text(), '"')) return text();
  return '\'' + boost::replace_all_copy(text(), "'", R"('\'')") + '\'';
}

std::string_view kind_name(TypeKind kind) {
  static constexpr std::array kNames{"other", "boolean", "integer",   "floating",     "decimal", "text", "bytes",
                                     "date",  "time",    "timestamp", "timestamp_tz", "uuid",    "json", "enumeration"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<TableName> TableDef::names() const {
  std::vector<TableName> all{name};
  all.insert(all.end(), parents.begin(), parents.end());
  return all;
}

}  // namespace cairn
