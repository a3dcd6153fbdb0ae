# shellcheck shell=bash
# Installs what the project's scripts need. Source this file. Messages go to standard error and standard
# input is left unread, so a script that calls these functions can still sit in a pipeline.

# as_root COMMAND...: runs the command, through sudo unless this is root already.
as_root() {
  if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

apt_get() {
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" </dev/null >/dev/null
}

# need_debian PACKAGE...: installs those that are missing. Does nothing on a system without apt.
need_debian() {
  command -v apt-get >/dev/null || return 0
  local package missing=""
  for package in "$@"; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
      missing="$missing $package"
  done
  [ -n "$missing" ] || return 0

  echo "Installing missing Debian packages:$missing" >&2
  # shellcheck disable=SC2086  # one word per package
  set -- install -y --no-install-recommends $missing
  # The first try fails when the package lists are absent or stale.
  apt_get "$@" 2>/dev/null || { apt_get update && apt_get "$@"; } || {
    echo "Could not install them. As root, run: apt-get install$missing" >&2
    return 1
  }
}

# need_conda NAME SPEC...: prints the prefix of a conda-forge environment that holds the packages. It is
# created on first use, and again when the list of packages changes.
need_conda() {
  local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/roughly/${1:?need_conda needs a name}"
  shift
  if [ "$(cat "$prefix/.specs" 2>/dev/null)" != "$*" ]; then
    command -v micromamba >/dev/null || {
      echo "micromamba is needed to install from conda-forge: $*. Put it on PATH and run this again." >&2
      return 1
    }
    echo "Installing from conda-forge into $prefix: $*" >&2
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" \
      </dev/null >&2 || return 1
    echo "$*" >"$prefix/.specs"
  fi
  echo "$prefix"
}
