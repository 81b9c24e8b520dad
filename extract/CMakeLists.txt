cairn_folder(extract
  capture.cpp
  source.cpp
  spool.cpp
  postgres/backlog.cpp
  postgres/catalog.cpp
  postgres/continuity.cpp
  postgres/pgoutput.cpp
  postgres/setup.cpp
  postgres/stream.cpp
  postgres/trandata.cpp)
target_link_libraries(cairn_extract PUBLIC cairn_trail PRIVATE Boost::iostreams)

add_executable(cairn-extract main.cpp)
target_link_libraries(cairn-extract PRIVATE cairn_extract)
