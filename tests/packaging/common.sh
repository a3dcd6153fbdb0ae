# shellcheck shell=bash
# Sourced by each check. It works on a copy of this folder, outside the checkout.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$checkout/tests/packaging/." "$work"
cd "$work"

# shellcheck disable=SC2034  # used by the checks
compile_flags=(-std=c++20 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -I"$checkout/include")

fail() {
  echo "$*" >&2
  exit 1
}

# Configures the checkout in $work/roughly, ready to install or package.
configure_roughly() {
  cmake -S "$checkout" --preset install -B "$work/roughly"
}

# run_cmake_consumer FOLDER CMAKE_OPTION...: builds the consumer there and runs it.
run_cmake_consumer() {
  cmake -S consumer -B "$@"
  cmake --build "$1" --parallel 1
  "$1/consumer"
}
