add_library(cairn_faulty_disk STATIC faulty_disk.cpp)
target_link_libraries(cairn_faulty_disk PUBLIC cairn_common)

add_executable(cairn-soak bank.cpp faults.cpp main.cpp postgres_site.cpp stage.cpp)
target_link_libraries(cairn-soak PRIVATE cairn_sandbox cairn_faulty_disk CLI11::CLI11)

# Cairn's programs as they are, but on the faulty disk. Further sources take the place of their namesakes.
function(soak_programs variant)
  add_library(${variant}_sources OBJECT on_faulty_disk.cpp ${ARGN})
  target_link_libraries(${variant}_sources PUBLIC cairn_tools cairn_faulty_disk)
  foreach(program IN ITEMS cairn cairn-extract cairn-replicat)
    add_executable(${variant}-${program} $<TARGET_OBJECTS:${program}>)
    target_link_libraries(${variant}-${program} PRIVATE ${variant}_sources)
    set_target_properties(${variant}-${program} PROPERTIES
      OUTPUT_NAME ${program} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/soak/${variant})
    add_dependencies(cairn-soak ${variant}-${program})
  endforeach()
endfunction()

# Copies a source without one safeguard, and names the copy in `result`.
function(mutate result file safeguard instead)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  file(READ ${PROJECT_SOURCE_DIR}/${file} original)
  string(REPLACE "${safeguard}" "${instead}" mutant "${original}")
  if(mutant STREQUAL original)
    message(FATAL_ERROR "${file} no longer has \"${safeguard}\": say here what has taken its place.")
  endif()
  file(CONFIGURE OUTPUT ${result}.cpp CONTENT "@mutant@" @ONLY)
  set(${result} ${CMAKE_CURRENT_BINARY_DIR}/${result}.cpp PARENT_SCOPE)
endfunction()

function(soak_test name)
  add_test(NAME ${name} COMMAND cairn-soak --seed 1 ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

soak_programs(sound)
soak_test(fault_slice)
set_tests_properties(fault_slice PROPERTIES LABELS server)
if(CAIRN_SANITIZE)
  return()
endif()

# The harness must catch each of these.
function(mutant_test variant complaint)
  soak_test(${variant} --variant ${variant} --faults 40 ${ARGN})
  set_tests_properties(${variant} PROPERTIES PASS_REGULAR_EXPRESSION "BROKEN: [^\n]*(${complaint})" LABELS mutant)
endfunction()

mutate(unsynced trail/writer.cpp "if (!has_unsynced_frames()) return;\n  segment_->sync();" "if (!has_unsynced_frames()) return;")
soak_programs(without_fsync ${unsynced})
mutant_test(without_fsync "CAIRN-(2001|2004|4002)|not in trail" --only power-loss --phase streaming)

mutate(unfenced replicat/postgres/checkpoint.cpp "and epoch = {} and" "and {} > 0 and")
soak_programs(without_epoch ${unfenced})
mutant_test(without_epoch "after it was fenced" --only second-replicat --phase streaming)

mutate(unordered replicat/workers.cpp "if (worker.predecessor) session.wait_for(*worker.predecessor);" "")
mutate(unchained replicat/postgres/checkpoint.cpp "and transaction = $1::int8" "and $1::int8 >= 0")
soak_programs(without_commit_order ${unordered} ${unchained})
mutant_test(without_commit_order "the books" --only kill-replicat --phase streaming)
