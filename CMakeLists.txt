cmake_minimum_required(VERSION 3.21...3.31)

include(cmake/version.cmake)
project(roughly
  VERSION ${roughly_version}
  DESCRIPTION "Header-only C++20 probabilistic data structures"
  LANGUAGES CXX)

option(ROUGHLY_BUILD_TESTS "Build the tests (Catch2)" ${PROJECT_IS_TOP_LEVEL})
option(ROUGHLY_BUILD_EXAMPLES "Build the examples and the demo" ${PROJECT_IS_TOP_LEVEL})
option(ROUGHLY_BUILD_BENCHMARKS "Build the benchmarks (Google Benchmark)" OFF)
option(ROUGHLY_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(cmake/dependencies.cmake)
roughly_need_xxhash()

add_library(roughly INTERFACE)
add_library(roughly::roughly ALIAS roughly)
target_compile_features(roughly INTERFACE cxx_std_20)
target_include_directories(roughly INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_include_directories(roughly SYSTEM INTERFACE "$<BUILD_INTERFACE:${ROUGHLY_XXHASH_INCLUDE_DIR}>")

if(ROUGHLY_INSTALL)
  include(cmake/install.cmake)
endif()

if(ROUGHLY_BUILD_TESTS OR ROUGHLY_BUILD_EXAMPLES OR ROUGHLY_BUILD_BENCHMARKS)
  include(cmake/development.cmake)
  enable_testing()
endif()
if(ROUGHLY_BUILD_TESTS)
  roughly_need_catch2()
  add_subdirectory(tests)
endif()
if(ROUGHLY_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(ROUGHLY_BUILD_BENCHMARKS)
  roughly_need_benchmark()
  add_subdirectory(bench)
endif()
