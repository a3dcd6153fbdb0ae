# Every *_test.cpp here goes into one program, and each file has its own CTest entry.
set(ROUGHLY_TEST_FILES "*" CACHE STRING "The test files to build, without _test.cpp: a list such as golden;hash")
set(ROUGHLY_TEST_FILTER "" CACHE STRING "Catch2 tags that narrow what CTest runs, such as ~[statistical]~[slow]")

list(TRANSFORM ROUGHLY_TEST_FILES APPEND _test.cpp OUTPUT_VARIABLE patterns)
set(sources "")
foreach(pattern IN LISTS patterns)
  file(GLOB matches CONFIGURE_DEPENDS "${pattern}")
  if(NOT matches)
    message(FATAL_ERROR "ROUGHLY_TEST_FILES: nothing matches tests/${pattern}")
  endif()
  list(APPEND sources ${matches})
endforeach()

if(NOT TARGET roughly_protozero)
  list(FILTER sources EXCLUDE REGEX "/interop_metrics_test.cpp$")
endif()

find_package(Threads REQUIRED)

# Catch2 v2's whole implementation compiles here, and several times faster without optimisation.
add_library(roughly_test_main OBJECT main.cpp)
target_link_libraries(roughly_test_main PUBLIC Catch2::Catch2)
target_compile_options(roughly_test_main PRIVATE $<$<NOT:$<BOOL:${MSVC}>>:-O0>)

# Compiling takes nearly all of the time. So only the tests of the kernels, of the saved bytes and of the stack
# are built at the build's own level, and the others at -O1. Those that run for next to no time are not
# optimised. The linker keeps the first copy of each function that they share, which is the most optimised.
string(JOIN "|" at_full_level [a-z_]*golden faults kernels laws simd text)
string(JOIN "|" slow_to_compile column_keys composed_allocator composed_calls every_type_prints filter_calls format1
  inspect interop_kll interop_metrics io kll_sketch pmr printing serialization small_counters)
set(optimised ${sources})
list(FILTER optimised INCLUDE REGEX "/(${at_full_level})_test.cpp$")
set(unoptimised ${sources})
list(FILTER unoptimised INCLUDE REGEX "/(${slow_to_compile})_test.cpp$")
set(lightly_optimised ${sources})
list(FILTER lightly_optimised EXCLUDE REGEX "/(${at_full_level}|${slow_to_compile})_test.cpp$")

include("${PROJECT_SOURCE_DIR}/cmake/join_sources.cmake")
foreach(group IN ITEMS optimised lightly_optimised unoptimised)
  roughly_join_sources(${group} ${group} ${${group}})
endforeach()
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
if(lightly_optimised AND NOT MSVC AND CMAKE_CXX_FLAGS_${build_type} MATCHES "-O[23]")
  set_source_files_properties(${lightly_optimised} PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
if(unoptimised AND NOT MSVC)
  set_source_files_properties(${unoptimised} PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endif()

add_executable(roughly_tests ${optimised} ${lightly_optimised} ${unoptimised})
target_link_libraries(roughly_tests PRIVATE roughly_strict roughly_test_main Threads::Threads)
# Only where it is needed, since its folder may also hold C headers that a cross compiler must not see.
if(sources MATCHES "/interop_metrics_test.cpp")
  target_link_libraries(roughly_tests PRIVATE roughly_protozero)
endif()
target_include_directories(roughly_tests PRIVATE .)
target_compile_definitions(roughly_tests PRIVATE
  ROUGHLY_ENABLE_ASSERTS ROUGHLY_GOLDEN_DIR="${CMAKE_CURRENT_SOURCE_DIR}/golden"
  ROUGHLY_FORMAT1_DIR="${CMAKE_CURRENT_SOURCE_DIR}/format1")
# The library's headers stay out of the precompiled one: GCC would treat them as system headers and hide
# their warnings.
target_precompile_headers(roughly_tests PRIVATE
  support/catch.hpp
  <algorithm> <atomic> <cmath> <filesystem> <fstream> <functional> <map> <memory_resource> <mutex> <random>
  <ranges> <set> <span> <sstream> <thread> <unordered_map> <unordered_set> <variant>)

function(roughly_add_test name file)
  add_test(NAME ${name} COMMAND roughly_tests --filenames-as-tags "[#${file}]~[.]${ROUGHLY_TEST_FILTER}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "No test cases matched" TIMEOUT 600)
endfunction()

foreach(source IN LISTS sources)
  cmake_path(GET source STEM file)
  string(REGEX REPLACE "_test$" "" name "${file}")
  if(name MATCHES "^(simd|kernels)$")
    # These have an entry for each vector level, so that one which the CPU lacks shows as skipped.
    foreach(level IN ITEMS baseline avx2 avx512)
      roughly_add_test(${name}-${level} ${file})
      set_property(TEST ${name}-${level} PROPERTY ENVIRONMENT ROUGHLY_TEST_LEVEL=${level})
      set_property(TEST ${name}-${level} APPEND PROPERTY SKIP_REGULAR_EXPRESSION "lacks ${level}")
    endforeach()
  else()
    roughly_add_test(${name} ${file})
  endif()
endforeach()
