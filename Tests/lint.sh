#!/usr/bin/env bash
# Lints all Swift, Python, shell and JavaScript. Every linter runs, even after one has failed.
set -euo pipefail
shopt -s globstar nullglob
cd "$(dirname "$(readlink -f "$0")")/.."

linters=.build/linters
status=0

check() {
    echo "== $1 $2"
    "$@" || status=1
}

Deploy/require-swift.sh
Tests/install-python-tools.sh "$linters" Tests/lint-requirements.txt
export PATH="$PWD/$linters/bin:$PATH" DENO_DIR="$PWD/.build/deno" DENO_NO_UPDATE_CHECK=1

check swift format lint --strict --recursive --parallel Package.swift Services Shared Tests
check ruff check .
# What the benchmarks compare Belfry with is not installed here.
check mypy --strict --ignore-missing-imports --cache-dir .build/mypy Tests/Benchmarks/*.py Deploy/*.py
check shellcheck .ci/run ./**/*.sh
check deno lint --no-config Tests/MockGateways
exit "$status"
