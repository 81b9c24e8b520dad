cmake_minimum_required(VERSION 3.25)
project(cairn VERSION 0.1.0 LANGUAGES CXX)

option(CAIRN_WERROR "Treat compiler warnings as errors" OFF)
option(CAIRN_TESTS "Build the tests, the benchmark and the demo" ON)

option(CAIRN_FUZZ "Build the fuzzers, which needs Clang" OFF)
set(CAIRN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions stay on: a broken invariant must stop a process before it writes a wrong row.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${CAIRN_WERROR}>:-Werror>)
# GCC 12 reports false overlaps inside std::string (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
if(CAIRN_SANITIZE)
  # CI compiles these builds from cold, and only the fuzzers gain from optimizing.
  add_compile_options(-O$<BOOL:${CAIRN_FUZZ}> -fsanitize=${CAIRN_SANITIZE} -fno-sanitize-recover=all $<$<BOOL:${CAIRN_FUZZ}>:-fsanitize=fuzzer-no-link>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${CAIRN_SANITIZE})
endif()
add_compile_definitions(CAIRN_VERSION="${PROJECT_VERSION}")

find_package(Boost 1.81 REQUIRED COMPONENTS iostreams json url)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(libjwt REQUIRED IMPORTED_TARGET libjwt)
pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq>=14)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# Makes the current folder a library. Its headers are visible only to targets that link it,
# so a folder cannot include one that it may not use.
function(cairn_folder name)
  add_library(cairn_${name} STATIC ${ARGN})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/include/${name} SYMBOLIC)
  target_include_directories(cairn_${name} PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
  # Not in the usual build, where they would hide missing includes, and where clang-tidy could not read them.
  if(CAIRN_SANITIZE)
    target_precompile_headers(cairn_${name} PRIVATE <algorithm> <boost/describe.hpp> <boost/json/value.hpp>
      <boost/unordered/unordered_flat_map.hpp> <chrono> <filesystem> <fmt/format.h> <functional> <map> <mutex> <set> <thread>)
  endif()
endfunction()

include(common/embed.cmake)

add_subdirectory(common)
add_subdirectory(trail)
add_subdirectory(extract)
add_subdirectory(replicat)
add_subdirectory(tools)
if(CAIRN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
