# Sets roughly_version from include/roughly/version.hpp, the one place where the version is written.
set(roughly_version_header "${CMAKE_CURRENT_LIST_DIR}/../include/roughly/version.hpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${roughly_version_header}")

file(STRINGS "${roughly_version_header}" roughly_version REGEX "^#define ROUGHLY_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" roughly_version "${roughly_version}")
list(JOIN roughly_version "." roughly_version)
