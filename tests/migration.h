// A whole migration and its rollback, under an application that never stops trying to write.
#pragma once

#include "support.h"

namespace cairn::test {

struct Migration {
  std::string script;  // for psql; role "owner" is to own all that it creates
  std::string writes;  // run again and again
  bool managed;        // no superuser, and TLS with sslmode=verify-full
};

// The source runs the release in CAIRN_OLD_PG_BIN, if that is set.
void migrate_and_return(const Migration& migration);

}  // namespace cairn::test
