# shellcheck shell=bash
# Installing and building, for the scripts that source this file.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Debian's and Ubuntu's names.
readonly BUILD_PACKAGES=(
    gcc libc6-dev cmake ninja-build pkg-config libcsv-dev libcurl4-openssl-dev libpopt-dev
    libjansson-dev libpcre2-dev libsimde-dev libssl-dev libunistring-dev libxxhash-dev libyaml-dev
    libarchive-dev libexpat1-dev libisal-dev libzstd-dev zlib1g-dev
)
# shellcheck disable=SC2034 # read by the scripts that build the tests
readonly UNIT_TEST_PACKAGES=(libcmocka-dev liblmdb-dev uuid-dev)

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# Installs those of the packages that are missing. Without apt it can only name them.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "${0##*/}: this needs your system's equivalents of these Debian packages: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *" installed"* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "ask root to install these packages: ${missing[*]}"
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Node.js often comes from somewhere other than apt, whose packages would then conflict with it.
need_server_packages() {
    command -v npm >/dev/null || need_packages nodejs npm
    need_packages python3 python3-venv ca-certificates
}

# build PRESET [CMAKE_OPTION]...: builds in build/PRESET, and says nothing unless that fails.
build() {
    local log
    echo "Building $1" >&2
    log=$(cd "$ROOT" && cmake --preset "$@" 2>&1 && cmake --build --preset "$1" 2>&1) ||
        die "the build failed:"$'\n'"$log"
}

# The release build in build/release, with no need of what only the tests use.
build_program() {
    need_packages "${BUILD_PACKAGES[@]}"
    build release -DBUILD_TESTING=OFF
}
