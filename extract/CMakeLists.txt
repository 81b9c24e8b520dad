cairn_folder(extract
  capture.cpp
  changed_keys.cpp
  gate.cpp
  lanes.cpp
  load_attempt.cpp
  loader.cpp
  overlap.cpp
  pulse.cpp
  source.cpp
  spool.cpp
  postgres/backlog.cpp
  postgres/catalog.cpp
  postgres/continuity.cpp
  postgres/copy.cpp
  postgres/pgoutput.cpp
  postgres/publications.cpp
  postgres/sequence_watch.cpp
  postgres/setup.cpp
  postgres/standby.cpp
  postgres/stream.cpp
  postgres/trandata.cpp
  postgres/ddl/command.cpp
  postgres/ddl/ddl_log.cpp
  postgres/ddl/exclusions.cpp
  postgres/ddl/known_schema.cpp
  postgres/ddl/triggers.cpp)
cairn_embed(cairn_extract postgres/ddl/triggers.sql)
target_link_libraries(cairn_extract PUBLIC cairn_trail PRIVATE Boost::iostreams)

add_executable(cairn-extract main.cpp)
target_link_libraries(cairn-extract PRIVATE cairn_extract)
