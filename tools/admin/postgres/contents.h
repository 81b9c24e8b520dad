// The table of contents of a pg_dump archive, and the choice of entries from it.
#pragma once

#include <map>
#include <set>

#include "common/language/name_pattern.h"
#include "common/postgres/schema_archive.h"

namespace cairn::admin {

// A row of a catalog: the catalog's object id, and its own.
using ObjectId = std::pair<std::int64_t, std::int64_t>;

struct ContentsEntry : postgres::ArchiveEntry {
  ObjectId id;
  std::string type;  // "table"; empty like `object` for an entry that only adds to others
  TableName name;    // with empty parts where it has no schema, or no name of its own
  bool after_rows = false;
  std::vector<std::int64_t> needs;
};

class Contents {
 public:
  Contents(const Path& programs, const Path& dump, postgres::Connection& source);
  const std::vector<ContentsEntry>& entries() const { return entries_; }
  const ContentsEntry* find(std::int64_t number) const;

 private:
  std::vector<ContentsEntry> entries_;  // in the archive's order
  std::map<std::int64_t, std::size_t> places_;
};

class Choice {
 public:
  Choice(const Contents& contents, std::set<std::string> existing)
      : contents_(contents), existing_(std::move(existing)) {}

  bool has(const ContentsEntry& entry) const { return chosen_.contains(entry.number); }
  bool exists(const ContentsEntry& entry) const { return existing_.contains(entry.object); }
  // Adds it with all that it needs, unless the target has it.
  void add(const ContentsEntry& entry);
  // The target has it already, but is to get all that follows the rows for it.
  void adopt(const ContentsEntry& entry) { adopted_.insert(entry.number); }
  // Adds it although the target has it.
  void insist(const ContentsEntry& entry) { chosen_.insert(entry.number); }
  // Adds the keys, indexes, triggers and the like of chosen tables, and other objects that are `selected` by name.
  // Returns those that are left out for being `blocked`.
  std::vector<std::string> add_rest(const TableSelection& selected, const std::set<ObjectId>& blocked);
  // Adds the comments, grants and the like of chosen objects, and if asked those of schema public.
  void add_attachments(bool of_public);

 private:
  std::vector<const ContentsEntry*> wholes_of(const ContentsEntry& entry) const;

  bool brings(const ContentsEntry& whole, const ContentsEntry& part) const {
    return has(whole) || (part.after_rows && adopted_.contains(whole.number));
  }

  const Contents& contents_;
  std::set<std::string> existing_;
  std::set<std::int64_t> chosen_;
  std::set<std::int64_t> adopted_;
};

// A relation with the columns classid and objid.
std::string object_rows(const std::vector<ObjectId>& objects);

}  // namespace cairn::admin
