# Each NAME_bench.cpp is a program, bench/NAME, so that a filtered run compiles only what it measures.
include(peers.cmake)

add_library(bench_harness STATIC
  harness/compare.cpp harness/keys.cpp harness/main.cpp harness/memory.cpp
  harness/report.cpp harness/table.cpp harness/work.cpp harness/values.cpp)
target_include_directories(bench_harness PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(bench_harness PUBLIC roughly_strict benchmark::benchmark)

set(peers_of_accuracy bench_peer_folly bench_peer_arrow)
set(peers_of_bloom bench_peer_boost bench_peer_parquet)
set(peers_of_histogram bench_peer_hdr bench_peer_opentelemetry)
set(peers_of_parquet bench_peer_parquet)
set(peers_of_tdigest bench_peer_folly bench_peer_arrow)

add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foreach(source IN LISTS sources)
  get_filename_component(target "${source}" NAME_WE)
  string(REGEX REPLACE "_bench$" "" program "${target}")
  add_executable(${target} "${source}")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${program})
  target_link_libraries(${target} PRIVATE bench_harness ${peers_of_${program}})
  add_dependencies(benchmarks ${target})
endforeach()
