cairn_folder(replicat
  applier.cpp
  arrivals.cpp
  batch.cpp
  counters.cpp
  destinations.cpp
  discard_file.cpp
  fold.cpp
  heartbeats.cpp
  intake.cpp
  leniency.cpp
  load.cpp
  lookahead.cpp
  mapping.cpp
  rejection.cpp
  row_loader.cpp
  scheduler.cpp
  schema_applier.cpp
  settler.cpp
  share.cpp
  stale_tables.cpp
  target.cpp
  workers.cpp
  postgres/catalog.cpp
  postgres/checkpoint.cpp
  postgres/discards.cpp
  postgres/encoding.cpp
  postgres/finish.cpp
  postgres/heartbeats.cpp
  postgres/owner.cpp
  postgres/pipeline.cpp
  postgres/queries.cpp
  postgres/received_schema.cpp
  postgres/session.cpp
  postgres/statements.cpp
  postgres/target.cpp
  postgres/ddl/alter.cpp
  postgres/ddl/index_builds.cpp
  postgres/ddl/objects.cpp
  postgres/ddl/recopy.cpp
  postgres/ddl/runner.cpp
  postgres/ddl/scope.cpp
  postgres/ddl/tables.cpp
  postgres/ddl/views.cpp)
target_link_libraries(cairn_replicat PUBLIC cairn_trail)

add_executable(cairn-replicat main.cpp)
target_link_libraries(cairn-replicat PRIVATE cairn_replicat)
