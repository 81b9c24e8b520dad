cairn_folder(trail
  cut.cpp
  load.cpp
  outlook.cpp
  reader.cpp
  record.cpp
  retention.cpp
  segment.cpp
  trail.cpp
  writer.cpp)
target_link_libraries(cairn_trail PUBLIC cairn_common PRIVATE PkgConfig::zstd)
