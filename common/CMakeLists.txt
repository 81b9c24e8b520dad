cairn_folder(common
  clock.cpp
  csn.cpp
  disk.cpp
  error.cpp
  error_catalogue.cpp
  events.cpp
  file.cpp
  log.cpp
  pieces.cpp
  schema_change.cpp
  table.cpp
  threads.cpp
  value_text.cpp
  wakeup.cpp
  deployment/credentials.cpp
  deployment/deployment.cpp
  deployment/group.cpp
    language/error_rules.cpp
  language/foreign.cpp

  language/macros.cpp
  language/name_pattern.cpp
  language/parameter_file.cpp
  language/parameters.cpp
  language/scanner.cpp
  language/statement.cpp
  postgres/binary_text.cpp
  postgres/connection.cpp
  postgres/endpoint.cpp
  postgres/keys.cpp
  postgres/programs.cpp
  postgres/schema_archive.cpp
  postgres/schema_object.cpp
  postgres/sequences.cpp
  postgres/silence.cpp
  postgres/snapshot.cpp
  postgres/sql.cpp
  postgres/types.cpp
  process/control.cpp
  process/monitor.cpp
  process/process.cpp
  process/spawn.cpp
  process/status.cpp)
cairn_embed(cairn_common postgres/describe.sql)
target_link_libraries(cairn_common
  PUBLIC fmt::fmt Boost::json PkgConfig::libpq PkgConfig::xxhash Threads::Threads
  PRIVATE spdlog::spdlog CLI11::CLI11)
