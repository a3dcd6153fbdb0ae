# Each source file here is a program that checks its own claim, so CTest runs it without arguments.
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} "${source}")
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(example_${name} PRIVATE roughly_strict Threads::Threads)
  add_test(NAME example_${name} COMMAND example_${name})
endforeach()

add_subdirectory(demo)
