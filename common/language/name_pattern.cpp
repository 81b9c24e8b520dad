#include "common/language/name_pattern.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.h"
#include "common/text.h"

namespace cairn {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view kSpecial = "*?\\";

// Splits at unquoted dots, removes the quotes and folds what was outside them.
std::vector<std::string> name_parts(std::string_view written) {
  std::vector<std::string> parts(1);
  bool quoted = false;
  for (std::size_t i = 0; i < written.size(); ++i) {
    const char c = written[i];
    if (quoted && written.substr(i, 2) == "\"\"") {
      parts.back() += written[i++];
    } else if (c == '"') {
      quoted = !quoted;
    } else if (c == '.' && !quoted) {
      parts.emplace_back();
    } else {
      parts.back() += quoted ? std::string(1, c) : lower(std::string(1, c));
    }
  }
  if (quoted || contains(parts, "")) {
    throw Error(kUsage, fmt::format("{} is not a name", written), "",
                R"(Write it like shop.orders, or shop."Order Lines" to keep capitals and spaces.)");
  }
  return parts;
}

bool is_escape(std::string_view glob, std::size_t at) {
  return glob[at] == '\\' && at + 1 < glob.size() && contains(kSpecial, glob[at + 1]);
}

std::string escaped(std::string_view name) {
  std::string glob;
  for (const char c : name) glob += contains(kSpecial, c) ? std::string{'\\', c} : std::string{c};
  return glob;
}

bool is_wild(std::string_view glob) {
  for (std::size_t i = 0; i < glob.size(); i += is_escape(glob, i) ? 2 : 1) {
    if (glob[i] == '*' || glob[i] == '?') return true;
  }
  return false;
}

bool glob_matches(std::string_view glob, std::string_view name) {
  const auto next_character = [&](std::size_t at) {
    for (++at; at < name.size() && (name[at] & 0xc0) == 0x80;) ++at;
    return at;
  };
  std::size_t g = 0;
  std::size_t after_star = npos;
  std::size_t star_end = 0;
  for (std::size_t n = 0; n < name.size();) {
    const std::size_t escape = g < glob.size() && is_escape(glob, g) ? 1 : 0;
    if (g < glob.size() && glob[g] == '*') {
      after_star = ++g;
      star_end = n;
    } else if (g < glob.size() && glob[g] == '?') {
      ++g;
      n = next_character(n);
    } else if (g < glob.size() && glob[g + escape] == name[n]) {
      g += escape + 1;
      ++n;
    } else if (after_star != npos) {
      g = after_star;
      n = star_end = next_character(star_end);
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', g) == npos;
}

std::string substitute(std::string_view glob, std::string_view whole) {
  std::string name;
  for (std::size_t i = 0; i < glob.size(); ++i) {
    if (glob[i] == '*') {
      name += whole;
    } else {
      name += glob[is_escape(glob, i) ? ++i : i];
    }
  }
  return name;
}

std::string like_form(std::string_view glob) {
  std::string like;
  for (std::size_t i = 0; i < glob.size(); ++i) {
    if (glob[i] == '*' || glob[i] == '?') {
      like += glob[i] == '*' ? '%' : '_';
      continue;
    }
    const char c = glob[is_escape(glob, i) ? ++i : i];
    like += contains(std::string_view("%_\\"), c) ? std::string{'\\', c} : std::string{c};
  }
  return like;
}

std::string written_form(std::string_view glob) {
  return glob.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_*?") == npos ? std::string(glob)
                                                                                   : enclose(glob, '"');
}

}  // namespace

NamePattern NamePattern::parse(std::string_view written) {
  auto parts = name_parts(written);
  if (parts.size() != 2) {
    throw Error(kUsage, fmt::format("{} is not of the form schema.table", written), "",
                fmt::format("Write it like public.{}.", written_form(parts.back())));
  }
  return {std::move(parts[0]), std::move(parts[1])};
}

NamePattern NamePattern::parse_schema(std::string_view written) { return {parse_identifier(written), "*"}; }

NamePattern NamePattern::parse_loosely(std::string_view written) {
  auto parts = name_parts(written);
  return parts.size() == 1 ? NamePattern("*", std::move(parts[0])) : parse(written);
}

NamePattern NamePattern::exactly(const TableName& name) { return {escaped(name.schema), escaped(name.table)}; }

bool NamePattern::matches(const TableName& name) const {
  return glob_matches(table_, name.table) && glob_matches(schema_, name.schema);
}

bool NamePattern::matches(const TableDef& table) const {
  return matches(table.name) ||
         std::ranges::any_of(table.parents, [&](const TableName& parent) { return matches(parent); });
}

bool NamePattern::matches_schema(std::string_view schema) const { return glob_matches(schema_, schema); }

TableName NamePattern::for_like() const { return {like_form(schema_), like_form(table_)}; }

bool NamePattern::has_wildcard() const { return is_wild(schema_) || is_wild(table_); }

TableName NamePattern::resolve(const TableName& source) const {
  return {substitute(schema_, source.schema), substitute(table_, source.table)};
}

bool NamePattern::keeps_apart(const NamePattern& sources) const {
  return (is_wild(schema_) || !is_wild(sources.schema_)) && (is_wild(table_) || !is_wild(sources.table_));
}

std::string NamePattern::text() const { return written_form(schema_) + '.' + written_form(table_); }

std::string take_container(std::string& written) {
  const auto parts = name_parts(written);
  if (parts.size() != 3) return "";
  written = enclose(parts[1], '"') + '.' + enclose(parts[2], '"');
  return parts[0];
}

std::string parse_identifier(std::string_view written) {
  auto parts = name_parts(written);
  if (parts.size() != 1) {
    throw Error(kUsage, fmt::format("{} is not a single name", written), "",
                "Leave out the dot, or quote the name if the dot is part of it.");
  }
  return parts.front();
}

TableName parse_table_name(std::string_view written) {
  const NamePattern pattern = NamePattern::parse(written);
  if (pattern.has_wildcard()) throw Error(kUsage, fmt::format("{} has a wildcard", written), "", "Name one table.");
  return pattern.resolve({});
}

bool TableSelection::excludes(const TableDef& table) const {
  const auto matches = [&](const NamePattern& pattern) { return pattern.matches(table); };
  return std::ranges::any_of(excluded, matches) || (!within.empty() && std::ranges::none_of(within, matches));
}

bool TableSelection::reaches_schema(const std::string& schema) const {
  const auto reaches = [&](const NamePattern& pattern) { return pattern.matches_schema(schema); };
  return !TableSelection{{}, excluded}.excludes({.name = {schema, ""}}) && std::ranges::any_of(included, reaches) &&
         (within.empty() || std::ranges::any_of(within, reaches));
}

bool TableSelection::contains(const TableDef& table) const {
  return !excludes(table) &&
         std::ranges::any_of(included, [&](const NamePattern& pattern) { return pattern.matches(table); });
}

}  // namespace cairn
