# shellcheck shell=bash
# The emulators, for scripts that source this file. tests/support/servers.py starts them.

readonly DYNALITE_VERSION=4.0.0 MOTO_VERSION=5.1.22
SERVERS=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)/build/servers

# Each install leaves a mark last, so one that was cut short is done again.
install_dynalite() {
    local folder=$SERVERS/dynalite
    [[ -e $folder/installed-$DYNALITE_VERSION ]] && return
    rm -rf "$folder" && mkdir -p "$folder" &&
        npm install --prefix "$folder" --no-package-lock --ignore-scripts --no-audit --no-fund \
            --loglevel error "dynalite@$DYNALITE_VERSION" >&2 &&
        touch "$folder/installed-$DYNALITE_VERSION"
}

install_moto() {
    local folder=$SERVERS/moto
    [[ -e $folder/installed-$MOTO_VERSION ]] && return
    rm -rf "$folder"
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$folder" --channel conda-forge \
            "moto=$MOTO_VERSION" flask flask-cors >&2
    else
        python3 -m venv "$folder" &&
            "$folder/bin/pip" install --quiet "moto[server]==$MOTO_VERSION" >&2
    fi && touch "$folder/installed-$MOTO_VERSION"
}

# Unlike moto, it checks checksums, and is fast enough for a benchmark.
install_minio() {
    local folder=$SERVERS/minio
    [[ -e $folder/installed ]] && return
    command -v micromamba >/dev/null || die "MinIO comes from conda-forge, which takes micromamba"
    rm -rf "$folder"
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge minio-server >&2 &&
        touch "$folder/installed"
}

install_test_servers() {
    install_dynalite && install_moto
}
