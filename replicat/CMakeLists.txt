cairn_folder(replicat
  applier.cpp
  batch.cpp
  counters.cpp
  fold.cpp
  load.cpp
  mapping.cpp
  rejection.cpp
  scheduler.cpp
  target.cpp
  workers.cpp
  postgres/catalog.cpp
  postgres/checkpoint.cpp
  postgres/encoding.cpp
  postgres/finish.cpp
  postgres/pipeline.cpp
  postgres/session.cpp
  postgres/statements.cpp
  postgres/target.cpp)
target_link_libraries(cairn_replicat PUBLIC cairn_trail)

add_executable(cairn-replicat main.cpp)
target_link_libraries(cairn-replicat PRIVATE cairn_replicat)
