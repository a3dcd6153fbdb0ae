# As a subproject, roughly gives its one target and changes nothing else.
function(expect what actual expected)
  if(NOT "${actual}" STREQUAL "${expected}")
    message(FATAL_ERROR "roughly changed ${what}: '${actual}' instead of '${expected}'")
  endif()
endfunction()

get_directory_property(targets DIRECTORY "${roughly_SOURCE_DIR}" BUILDSYSTEM_TARGETS)
expect("the targets" "${targets}" roughly)

foreach(property IN ITEMS SUBDIRECTORIES TESTS)
  get_directory_property(value DIRECTORY "${roughly_SOURCE_DIR}" ${property})
  expect(${property} "${value}" "")
endforeach()

foreach(kind IN ITEMS COMPILE_OPTIONS COMPILE_DEFINITIONS LINK_OPTIONS LINK_LIBRARIES)
  get_property(value TARGET roughly PROPERTY INTERFACE_${kind})
  expect(${kind} "${value}" "")
endforeach()

foreach(variable IN ITEMS CMAKE_BUILD_TYPE CMAKE_CXX_STANDARD CMAKE_MODULE_PATH CPACK_GENERATOR)
  expect(${variable} "${${variable}}" "")
endforeach()
