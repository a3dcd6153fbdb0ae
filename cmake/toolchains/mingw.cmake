# 64-bit Windows, with Debian's g++-mingw-w64-x86-64-posix and wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
# An unoptimised test file has more sections than an ordinary object file can hold.
set(CMAKE_CXX_FLAGS_INIT -Wa,-mbig-obj)
