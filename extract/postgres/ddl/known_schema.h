// The source's schema as of the place being decoded, which the source's catalog cannot tell.
//
// Its file has the schema at registration, and then what each transaction changed. A transaction is written there
// before it is committed in the trail, and forgotten again if the trail turns out not to have it.
#pragma once

#include <map>

#include "common/csn.h"
#include "common/postgres/schema_object.h"
#include "common/schema_change.h"

namespace cairn::extract {

class KnownSchema {
 public:
  using Object = postgres::SchemaObject;

  static std::string encode_baseline(const std::vector<Object>& objects);
  KnownSchema(Path file, Csn trail_end);
  // Without a file, so it cannot commit.
  explicit KnownSchema(std::vector<Object> objects);

  const Object* find(const postgres::ObjectKey& key) const;
  const Object* find_table(std::int64_t id) const { return find({"pg_class", id}); }
  // In the order of their catalogs, and of their ids.
  std::vector<const Object*> parts_of(std::int64_t table, std::string_view kind = {}) const;
  const std::map<postgres::ObjectKey, Object>& all() const { return objects_; }
  // With the names that its schema, its table and its parents have now.
  Object with_current_names(Object object) const;
  TableShape shape_of(const Object& table) const;

  void put(Object object);
  void erase(const postgres::ObjectKey& key);
  void commit(Csn csn);
  void roll_back();

 private:
  void store(const postgres::ObjectKey& key, std::optional<Object> object);
  void read(Csn trail_end);
  std::size_t depth_of(const Object& table) const;

  Path path_;
  std::optional<File> file_;
  std::map<postgres::ObjectKey, Object> objects_;
  std::map<std::int64_t, std::vector<postgres::ObjectKey>> parts_;
  std::map<postgres::ObjectKey, std::optional<Object>> undo_;
};

}  // namespace cairn::extract
