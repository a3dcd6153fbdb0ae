# shellcheck shell=bash
# Sourced by the measurements that time nothing, and so need no benchmark library. Moves to the root of the
# checkout. ROUGHLY_BUILD_DIR replaces build/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source cmake/setup.sh
need_debian g++ libxxhash-dev

build_root=${ROUGHLY_BUILD_DIR:-$PWD/build}

# build_program NAME: compiles bench/NAME/NAME.cpp, and sets `build` to its folder and `program` to the result.
build_program() {
  build=$build_root/$1
  program=$build/$1
  mkdir -p "$build"
  "${CXX:-c++}" -std=c++20 -O2 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Iinclude \
    "bench/$1/$1.cpp" -o "$program"
}
