cairn_folder(trail
  cut.cpp
  load.cpp
  outlook.cpp
  path/messages.cpp
  path/peer.cpp
  path/receiver.cpp
  path/selection.cpp
  path/sender.cpp
  path/session.cpp
  path/tail.cpp
  reader.cpp
  record.cpp
  retention.cpp
  segment.cpp
  trail.cpp
  writer.cpp)
target_link_libraries(cairn_trail PUBLIC cairn_common PRIVATE PkgConfig::zstd)

add_executable(cairn-path path/main.cpp)
target_link_libraries(cairn-path PRIVATE cairn_trail)
