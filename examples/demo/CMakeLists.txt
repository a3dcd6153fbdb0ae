file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(roughly_demo ${sources})
target_link_libraries(roughly_demo PRIVATE roughly_strict)
