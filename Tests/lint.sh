#!/usr/bin/env bash
# Lints all Swift, Python, shell and JavaScript, and the deployment files. Every linter runs, even after one has failed.
set -euo pipefail
shopt -s globstar nullglob
cd "$(dirname "$(readlink -f "$0")")/.."

linters=.build/linters
console=Services/Console
push=Services/Push
status=0

check() {
    echo "== $1 $2"
    "$@" || status=1
}

# systemd-analyze insists that the programs exist, and only warns of a misspelt directive, so any output is an error.
# shellcheck disable=SC2317,SC2329 # `check` calls it.
verify_units() {
    local copies=.build/units unit errors
    rm -rf "$copies" && mkdir -p "$copies"
    for unit in "$@"; do sed 's/^ExecStart=[^ ]*/ExecStart=true/' "$unit" >"$copies/${unit##*/}"; done
    errors=$(systemd-analyze verify "$copies"/* 2>&1) && [[ -z $errors ]] && return
    echo "$errors"
    return 1
}

Deploy/require-swift.sh
Deploy/install-packages.sh systemd
Tests/install-python-tools.sh "$linters" Tests/lint-requirements.txt
export PATH="$PWD/$linters/bin:$PATH" DENO_DIR="$PWD/.build/deno" DENO_NO_UPDATE_CHECK=1

check swift format lint --strict --recursive --parallel Package.swift Services Shared Tests docs/examples
check ruff check .
# What the benchmarks compare Belfry with is not installed here.
type_check=(mypy --strict --ignore-missing-imports --cache-dir .build/mypy)
check "${type_check[@]}" Tests/Benchmarks/*.py Tests/Fuzz/*.py Tests/Support/Faults/postgres_relay.py Deploy/*.py \
    Tests/Support/MockGateways/decrypt.py
# Runs of their own, since mypy refuses two files that are both named polling.py.
check "${type_check[@]}" Tests/Formats/*.py
# pytest is not installed here either, so its decorators have no types.
check "${type_check[@]}" --allow-untyped-decorators Tests/Postgres/*.py
check shellcheck .ci/run Deploy/debian/p* ./**/*.sh
check deno lint --no-config Tests/Support/MockGateways
check deno fmt --check --quiet --config "$console/deno.json" "$console/Embedded"
check deno lint --config "$console/deno.json" "$console/Embedded"
check deno check --config "$console/deno.json" "$console/Embedded/main.js"
check deno fmt --check --quiet --config "$push/deno.json" "$push/Embedded"
check deno lint --config "$push/deno.json" "$push/Embedded"
# One at a time, since a page's types and a worker's contradict each other.
for script in "$push"/Embedded/*.js; do check deno check --config "$push/deno.json" "$script"; done
check hadolint Deploy/Dockerfile
check kubernetes-validate --strict --quiet Deploy/kubernetes*.yaml
check verify_units Deploy/systemd/*
exit "$status"
