cairn_folder(tools
  admin/check.cpp
  admin/cutover.cpp
  admin/cutover_record.cpp
  admin/deadline.cpp
  admin/discards.cpp
  admin/feed.cpp
  admin/findings.cpp
  admin/flows.cpp
  admin/groups.cpp
  admin/health.cpp
  admin/load_task.cpp
  admin/loads.cpp
  admin/mappings.cpp
  admin/name_checks.cpp
  admin/positions.cpp
  admin/processes.cpp
  admin/recovery.cpp
  admin/reverse.cpp
  admin/sources.cpp
  admin/verify.cpp
  admin/wait.cpp
  admin/postgres/carry.cpp
  admin/postgres/checks.cpp
  admin/postgres/compare.cpp
  admin/postgres/contents.cpp
  admin/postgres/fence.cpp
  admin/postgres/mapped_rows.cpp
  admin/postgres/notices.cpp
  admin/postgres/roles.cpp
  admin/postgres/row_hashes.cpp
  admin/postgres/schema_plan.cpp
  cli/cutover.cpp
  cli/discards.cpp
  cli/start.cpp
  cli/status.cpp
  cli/verify.cpp
  logdump/dump.cpp
  logdump/print.cpp
  logdump/segment_view.cpp
  logdump/session.cpp
  shell/commands.cpp
  shell/control.cpp
  shell/define.cpp
  shell/info.cpp
  shell/prompt.cpp
  shell/shell.cpp
  shell/statistics.cpp)
target_link_libraries(cairn_tools PUBLIC cairn_extract cairn_replicat PRIVATE PkgConfig::libedit)

add_executable(cairn cli/main.cpp)
target_link_libraries(cairn PRIVATE cairn_tools CLI11::CLI11)
add_dependencies(cairn cairn-extract cairn-replicat)

add_executable(cairn-logdump logdump/main.cpp)
target_link_libraries(cairn-logdump PRIVATE cairn_tools CLI11::CLI11)

if(CAIRN_TESTS)
  add_library(cairn_sandbox STATIC
    sandbox/child.cpp
    sandbox/cluster.cpp
    sandbox/database.cpp
    sandbox/home.cpp
    sandbox/relay.cpp)
  target_link_libraries(cairn_sandbox PUBLIC cairn_tools)
  add_dependencies(cairn_sandbox cairn cairn-logdump)

  add_executable(cairn-bench
    bench/contenders.cpp
    bench/limits.cpp
    bench/main.cpp
    bench/migration.cpp
    bench/scenarios.cpp
    bench/schema.cpp
    bench/workloads.cpp)
  target_link_libraries(cairn-bench PRIVATE cairn_sandbox CLI11::CLI11)

  add_executable(cairn-demo demo/main.cpp)
  target_link_libraries(cairn-demo PRIVATE cairn_sandbox)
endif()
