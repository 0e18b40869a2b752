# Sourced by tools/run and tools/test. All that it prints goes to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$root/build

# Each need is "Debian package:what shows that it is there", a program or a header.
build_needs=(g++:c++ cmake:cmake ninja-build:ninja libz3-dev:z3++.h libboost-dev:boost/version.hpp
  libfmt-dev:fmt/core.h libcli11-dev:CLI/CLI.hpp nlohmann-json3-dev:nlohmann/json.hpp
  libpugixml-dev:pugixml.hpp)

has() {
  local sign
  for sign in ${1//|/ }; do
    case $sign in
      *.h | *.hpp)
        printf '#if !__has_include(<%s>) && !__has_include(<z3/%s>)\n#error\n#endif\n' \
          "$sign" "$sign" | "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1 && return ;;
      *) command -v "$sign" >/dev/null && return ;;
    esac
  done
  return 1
}

apt_install() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "$@"
}

provide() {
  local need packages=() missing=()
  for need; do
    has "${need#*:}" && continue
    packages+=("${need%%:*}")
    missing+=("  ${need#*:} (${need%%:*} on Debian)")
  done
  [ ${#packages[@]} = 0 ] && return
  if command -v apt-get >/dev/null; then
    echo "Installing ${packages[*]}"
    apt_install "${packages[@]}" && return
  fi
  printf '%s\n' "layout-check cannot be built without:" "${missing[@]}"
  return 1
}

# configure TESTS NEED...: installs what is missing and runs CMake, unless that has been done.
configure() {
  local tests=$1
  shift
  [ -f "$build/build.ninja" ] &&
    grep -qE "^LAYOUTCHECK_TESTS:BOOL=(ON|$tests)" "$build/CMakeCache.txt" && return
  provide "${build_needs[@]}" "$@" &&
    cmake -S "$root" -B "$build" -G Ninja -DLAYOUTCHECK_TESTS="$tests" --log-level=WARNING
}

# Status 2 is "bad input or usage", so a failed build cannot pass for a verdict.
build_targets() {
  mkdir -p "$build"
  (
    flock 9
    configure "${@:2}" || exit
    # Ninja's own line about having nothing to do would end up in every run's output.
    ninja -C "$build" -j "$(nproc)" "$1" | { grep -v '^ninja: \(Entering\|no work\)\|globbed dir' || :; }
  ) 9>"$build/.lock" </dev/null >&2 || exit 2
}
