#!/usr/bin/env bash
# Installs what the benchmarks need, builds for release and runs them. `--help` lists the names and options.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

peers=.build/benchmark-peers

install_peers() {
    # The copy is made last, so that an interrupted installation is done again.
    cmp --silent Tests/Benchmarks/requirements.txt "$peers/requirements.txt" && return
    python3 -m venv --clear "$peers"
    "$peers/bin/pip" install --quiet --disable-pip-version-check --requirement Tests/Benchmarks/requirements.txt
    cp Tests/Benchmarks/requirements.txt "$peers/requirements.txt"
}

Deploy/require-swift.sh
mapfile -t packages <Deploy/packages.txt
Deploy/install-packages.sh "${packages[@]}" python3 python3-venv
install_peers >&2

swift build --configuration release >&2
exec "$peers/bin/python" Tests/Benchmarks/main.py "$@"
