#include "tools/admin/postgres/contents.h"

#include <sstream>

#include "common/text.h"

namespace cairn::admin {
namespace {

constexpr std::string_view kNeeds = ";\tdepends on:";
constexpr std::string_view kParts[] = {
    "table constraint",  "domain constraint", "index", "trigger", "default value", "policy", "rule",
    "statistics object", "sequence"};

constexpr std::string_view kRelations[] = {"table", "view", "materialized view", "foreign table"};

// An entry is a line "215; 1259 16388 TABLE public orders shop". Only its numbers are unambiguous.
std::vector<ContentsEntry> list(const Path& programs, const Path& dump, const std::string& option) {
  std::istringstream lines(postgres::run_program({programs / "pg_restore", "--list", option, dump}));
  std::vector<ContentsEntry> entries;
  for (std::string line; std::getline(lines, line);) {
    const bool needs = line.starts_with(kNeeds);
    std::istringstream words(needs ? line.substr(kNeeds.size()) : line);
    ContentsEntry entry;
    if (needs) {
      while (words >> entry.number) entries.back().needs.push_back(entry.number);
    } else if (char semicolon = 0; words >> entry.number >> semicolon >> entry.id.first >> entry.id.second) {
      entries.push_back(entry);
    }
  }
  return entries;
}

}  // namespace

Contents::Contents(const Path& programs, const Path& dump, postgres::Connection& source) {
  std::map<std::int64_t, bool> after_rows;
  for (const ContentsEntry& entry : list(programs, dump, "--section=pre-data")) after_rows[entry.number] = false;
  for (const ContentsEntry& entry : list(programs, dump, "--section=post-data")) after_rows[entry.number] = true;
  std::vector<ObjectId> objects;
  for (ContentsEntry& entry : list(programs, dump, "--verbose")) {
    if (!after_rows.contains(entry.number)) continue;
    entry.after_rows = after_rows[entry.number];
    if (entry.id.first != 0) objects.push_back(entry.id);
    places_[entry.number] = entries_.size();
    entries_.push_back(std::move(entry));
  }
  std::map<ObjectId, std::tuple<std::string, std::string, TableName>> names;
  for (const auto row : source.execute("select classid, objid, type, type || ' ' || identity, "
                                       "(parse_ident(schema))[1], (parse_ident(name))[1] from " +
                                       object_rows(objects) + ", pg_identify_object(classid, objid, 0)")) {
    names[{row.number(0), row.number(1)}] = {row.text(2), row.text(3), {row.text(4), row.text(5)}};
  }
  for (ContentsEntry& entry : entries_) std::tie(entry.type, entry.object, entry.name) = names[entry.id];
}

const ContentsEntry* Contents::find(std::int64_t number) const {
  const auto place = places_.find(number);
  return place == places_.end() ? nullptr : &entries_[place->second];
}

void Choice::add(const ContentsEntry& entry) {
  if (exists(entry) || !chosen_.insert(entry.number).second) return;
  for (const std::int64_t number : entry.needs) {
    if (const ContentsEntry* needed = contents_.find(number)) add(*needed);
  }
}

// Empty unless the entry is a part of something.
std::vector<const ContentsEntry*> Choice::wholes_of(const ContentsEntry& entry) const {
  std::vector<const ContentsEntry*> wholes;
  for (const std::int64_t number : entry.needs) {
    const ContentsEntry* needed = contains(kParts, entry.type) ? contents_.find(number) : nullptr;
    if (needed == nullptr) continue;
    if (entry.type == "domain constraint" ? needed->type == "type" : contains(kRelations, needed->type))
      wholes.push_back(needed);
  }
  return wholes;
}

std::vector<std::string> Choice::add_rest(const TableSelection& selected, const std::set<ObjectId>& blocked) {
  std::vector<std::string> left_out;
  for (std::size_t before = SIZE_MAX; std::exchange(before, chosen_.size()) != chosen_.size();) {
    left_out.clear();
    for (const ContentsEntry& entry : contents_.entries()) {
      if (entry.object.starts_with("event trigger cairn_")) continue;
      if (entry.object.empty() || entry.type == "table" || has(entry) || exists(entry)) continue;
      const auto wholes = wholes_of(entry);
      const bool wanted = wholes.empty()
                              ? selected.contains({.name = entry.name})
                              : std::ranges::any_of(wholes, [&](const auto* whole) { return brings(*whole, entry); });
      if (wanted && blocked.contains(entry.id)) {
        left_out.push_back(entry.object);
      } else if (wanted) {
        add(entry);
      }
    }
  }
  return left_out;
}

void Choice::add_attachments(bool of_public) {
  for (const ContentsEntry& entry : contents_.entries()) {
    if (!entry.object.empty()) continue;
    // Schema public has no entry while its owner is the usual one.
    bool wanted = of_public && std::ranges::none_of(entry.needs, [&](auto number) { return contents_.find(number); });
    bool possible = true;
    for (const std::int64_t number : entry.needs) {
      const ContentsEntry* needed = contents_.find(number);
      if (needed == nullptr) continue;
      wanted |= brings(*needed, entry) || (of_public && needed->object == "schema public");
      possible &= has(*needed) || exists(*needed);
    }
    if (wanted && possible) insist(entry);
  }
}

std::string object_rows(const std::vector<ObjectId>& objects) {
  std::vector<std::int64_t> catalogs;
  std::vector<std::int64_t> ids;
  for (const auto& [catalog, id] : objects) {
    catalogs.push_back(catalog);
    ids.push_back(id);
  }
  return fmt::format("unnest('{{{}}}'::oid[], '{{{}}}'::oid[]) o (classid, objid)", fmt::join(catalogs, ","),
                     fmt::join(ids, ","));
}

}  // namespace cairn::admin
