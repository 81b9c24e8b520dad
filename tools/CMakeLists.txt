cairn_folder(tools
  admin/alarms.cpp
  admin/audit.cpp
  admin/check.cpp
  admin/connections.cpp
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
  admin/manager.cpp
  admin/mappings.cpp
  admin/master_keys.cpp
  admin/name_checks.cpp
  admin/overview.cpp
  admin/overview_json.cpp
  admin/paths.cpp
  admin/positions.cpp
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
  admin/processes.cpp
  admin/recovery.cpp
  admin/remote_parameters.cpp
  admin/reverse.cpp
  admin/sources.cpp
  admin/users.cpp
  admin/verify.cpp
  admin/wait.cpp
  cli/cutover.cpp
  cli/discards.cpp
  cli/service.cpp
  cli/start.cpp
  cli/status.cpp
  cli/verify.cpp
  cli/watch.cpp
  logdump/dump.cpp
  logdump/print.cpp
  logdump/segment_view.cpp
  logdump/session.cpp
  service/commands.cpp
  service/console.cpp
  service/dispatch.cpp
  service/flows.cpp
  service/gate.cpp
  service/groups.cpp
  service/lookout.cpp
  service/metrics.cpp
  service/openapi.cpp
  service/peers.cpp
  service/restarts.cpp
  service/routes.cpp
  service/server.cpp
  service/tokens.cpp
  service/views.cpp
  shell/commands.cpp
  shell/control.cpp
  shell/define.cpp
  shell/heartbeats.cpp
  shell/info.cpp
  shell/paths.cpp
  shell/prompt.cpp
  shell/secrets.cpp
  shell/service.cpp
  shell/shell.cpp
  shell/statistics.cpp)
target_link_libraries(cairn_tools PUBLIC cairn_extract cairn_replicat PRIVATE OpenSSL::Crypto PkgConfig::libedit PkgConfig::libjwt)
if(CAIRN_SANITIZE)
  target_compile_options(cairn_tools PRIVATE -O0)
endif()

file(GLOB console RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  service/console/*.css service/console/*.html service/console/*.js service/console/*.svg)
foreach(file IN LISTS console)
  cairn_embed(cairn_tools ${file})
  cmake_path(GET file FILENAME name)
  string(APPEND console_files "{\"${name}\",\n#include \"${name}.inc\"\n},\n")
endforeach()
file(CONFIGURE OUTPUT embedded/console_files.inc CONTENT "${console_files}" @ONLY)

add_executable(cairn cli/main.cpp)
target_link_libraries(cairn PRIVATE cairn_tools CLI11::CLI11)
add_dependencies(cairn cairn-extract cairn-path cairn-replicat)

add_executable(cairn-logdump logdump/main.cpp)
target_link_libraries(cairn-logdump PRIVATE cairn_tools CLI11::CLI11)

if(CAIRN_TESTS)
  add_library(cairn_sandbox STATIC
    sandbox/child.cpp
    sandbox/cluster.cpp
    sandbox/database.cpp
    sandbox/home.cpp
    sandbox/relay.cpp
    sandbox/service.cpp)
  target_link_libraries(cairn_sandbox PUBLIC cairn_tools)
  add_dependencies(cairn_sandbox cairn cairn-logdump)

  add_executable(cairn-bench
    bench/contenders.cpp
    bench/limits.cpp
    bench/main.cpp
    bench/migration.cpp
    bench/paths.cpp
    bench/scenarios.cpp
    bench/schema.cpp
    bench/workloads.cpp)
  target_link_libraries(cairn-bench PRIVATE cairn_sandbox CLI11::CLI11)

  add_executable(cairn-demo demo/main.cpp)
  target_link_libraries(cairn-demo PRIVATE cairn_sandbox)
endif()
