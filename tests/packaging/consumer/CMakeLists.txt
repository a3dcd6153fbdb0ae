# A user's project. It fetches roughly when given a git URL, and otherwise finds an installed one. It sets no
# C++ standard: the target must bring that.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
enable_testing()

if(DEFINED GIT_URL)
  include(FetchContent)
  FetchContent_Declare(roughly GIT_REPOSITORY "${GIT_URL}" GIT_TAG "${GIT_COMMIT}")
  FetchContent_MakeAvailable(roughly)
  include(nothing_added.cmake)
else()
  find_package(roughly CONFIG REQUIRED)
  # A second search, as another dependency would make, and one for the exact version.
  find_package(roughly ${roughly_VERSION} EXACT CONFIG REQUIRED)
  cmake_path(IS_PREFIX EXPECTED_PREFIX "${roughly_DIR}" found_the_right_one)
  if(NOT EXPECTED_PREFIX OR NOT found_the_right_one)
    message(FATAL_ERROR "roughly was found in ${roughly_DIR}, not under ${EXPECTED_PREFIX}")
  endif()
  add_compile_definitions(PACKAGE_VERSION="${roughly_VERSION}")
endif()

add_executable(consumer main.cpp visitors.cpp)
target_link_libraries(consumer PRIVATE roughly::roughly)
