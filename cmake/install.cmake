# Installs the headers, the CMake package and the pkg-config file. Every installed file locates the others
# by relative paths, so the tree can be moved or archived.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/roughly")
set(pkgconfig_dir "${CMAKE_INSTALL_DATADIR}/pkgconfig")

install(DIRECTORY include/roughly TYPE INCLUDE FILES_MATCHING PATTERN "*.hpp")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/roughly")

install(TARGETS roughly EXPORT roughly INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT roughly NAMESPACE roughly:: FILE roughly-targets.cmake DESTINATION "${package_dir}")
# Before 1.0, a new minor version may change the interface.
write_basic_package_version_file("${PROJECT_BINARY_DIR}/roughly-config-version.cmake"
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES
  cmake/roughly-config.cmake
  cmake/FindRoughlyXXHash.cmake
  "${PROJECT_BINARY_DIR}/roughly-config-version.cmake"
  DESTINATION "${package_dir}")

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" OUTPUT_VARIABLE include_dir_from_pkgconfig)
configure_file(cmake/roughly.pc.in roughly.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/roughly.pc" DESTINATION "${pkgconfig_dir}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ ZIP)
  set(CPACK_PACKAGE_FILE_NAME "roughly-${PROJECT_VERSION}")
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "^${PROJECT_SOURCE_DIR}/build/")
  include(CPack)
endif()
