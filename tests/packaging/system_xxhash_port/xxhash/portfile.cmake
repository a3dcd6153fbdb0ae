file(INSTALL /usr/include/xxhash.h DESTINATION "${CURRENT_PACKAGES_DIR}/include")
file(INSTALL /usr/share/doc/libxxhash-dev/copyright DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
