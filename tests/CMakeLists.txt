find_package(Catch2 2 REQUIRED)

add_subdirectory(faults)
add_subdirectory(fuzz)

add_library(cairn_test_support OBJECT main.cpp support.cpp)
target_link_libraries(cairn_test_support PUBLIC cairn_sandbox cairn_faulty_disk Catch2::Catch2)
target_include_directories(cairn_test_support PUBLIC .)
target_compile_definitions(cairn_test_support PUBLIC CAIRN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Test code is long and not hot.
target_compile_options(cairn_test_support PUBLIC -O0)

# One CTest entry per file, so that its cases share their clusters.
function(cairn_tests label)
  add_executable(cairn-${label}-tests ${ARGN})
  target_link_libraries(cairn-${label}-tests PRIVATE cairn_test_support)
  list(FILTER ARGN INCLUDE REGEX "_test.cpp$")
  foreach(file IN LISTS ARGN)
    cmake_path(GET file STEM name)
    add_test(NAME ${name} COMMAND cairn-${label}-tests --filenames-as-tags --warn NoTests "[#${name}]")
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS ${label})
  endforeach()
endfunction()

cairn_tests(unit
  common/expression_test.cpp
  common/language_test.cpp
  common/macros_test.cpp
  common/pieces_test.cpp
  common/values_test.cpp
  extract/changed_keys_test.cpp
  extract/overlap_test.cpp
  extract/spool_test.cpp
  replicat/scheduler_test.cpp
  tools/reference_test.cpp
  trail/disk_fault_test.cpp
  trail/trail_test.cpp)
cairn_tests(server
  far_migration.cpp
  migration.cpp
  common/binary_text_test.cpp
  end_to_end/abend_test.cpp
  end_to_end/capture_test.cpp
  end_to_end/check_test.cpp
  end_to_end/control_test.cpp
  end_to_end/crash_test.cpp
  end_to_end/cutover_test.cpp
  end_to_end/ddl_test.cpp
  end_to_end/error_rules_test.cpp
  end_to_end/exceptions_test.cpp
  end_to_end/flow_test.cpp
  end_to_end/load_test.cpp
  end_to_end/logdump_test.cpp
  end_to_end/mapping_guards_test.cpp
  end_to_end/mapping_test.cpp
  end_to_end/migration_test.cpp
  end_to_end/parallel_test.cpp
  end_to_end/random_ddl_test.cpp
  end_to_end/recovery_test.cpp
  end_to_end/rows_test.cpp
  end_to_end/samples_test.cpp
  end_to_end/shell_test.cpp
  end_to_end/split_test.cpp
  end_to_end/standby_test.cpp
  end_to_end/verify_test.cpp)
# These depend little on the server's release, so they run on one only.
cairn_tests(service
  far_migration.cpp
  service/api_test.cpp
  service/console_test.cpp
  service/operations_test.cpp
  service/path_test.cpp)
