find_package(Catch2 2 REQUIRED)

set(unit_tests
  common/language_test.cpp
  common/pieces_test.cpp
  common/values_test.cpp
  extract/changed_keys_test.cpp
  extract/spool_test.cpp
  replicat/scheduler_test.cpp
  tools/reference_test.cpp
  trail/trail_test.cpp)
set(server_tests
  common/binary_text_test.cpp
  end_to_end/abend_test.cpp
  end_to_end/capture_test.cpp
  end_to_end/check_test.cpp
  end_to_end/crash_test.cpp
  end_to_end/cutover_test.cpp
  end_to_end/ddl_test.cpp
  end_to_end/flow_test.cpp
  end_to_end/load_test.cpp
  end_to_end/logdump_test.cpp
  end_to_end/migration_test.cpp
  end_to_end/parallel_test.cpp
  end_to_end/random_ddl_test.cpp
  end_to_end/rows_test.cpp
  end_to_end/samples_test.cpp
  end_to_end/shell_test.cpp
  end_to_end/verify_test.cpp)

add_executable(cairn-tests main.cpp migration.cpp support.cpp ${unit_tests} ${server_tests})
target_link_libraries(cairn-tests PRIVATE cairn_sandbox Catch2::Catch2)
target_include_directories(cairn-tests PRIVATE .)
target_compile_definitions(cairn-tests PRIVATE CAIRN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Test code is long and not hot.
target_compile_options(cairn-tests PRIVATE -O0)

# One CTest entry per file, so that its cases share their clusters.
foreach(file IN LISTS unit_tests server_tests)
  cmake_path(GET file STEM name)
  add_test(NAME ${name} COMMAND cairn-tests --filenames-as-tags --warn NoTests "[#${name}]")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  if(file IN_LIST server_tests)
    set_tests_properties(${name} PROPERTIES LABELS server)
  endif()
endforeach()
