#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them. docs/testing.md describes the stages.
#
#   run.sh --quick      the unit and route tests, on a debug build
#   run.sh              those, the end-to-end and browser tests, and the tests that are about PostgreSQL
#   run.sh --extended   only what that leaves out: the stress suites, the other tests on PostgreSQL, failover, fuzzing,
#                       and the example app
#
# Further arguments go to Swift Testing, as in `--filter Simulator`. Python's tests and fuzzing are then left out.
# shellcheck disable=SC2317,SC2329 # `stage` calls the functions.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."

mode=plain
if [[ ${1-} == --quick || ${1-} == --extended ]]; then
    mode=${1#--}
    shift
fi
test_options=("$@")

# The tests that need PostgreSQL, or that are most likely to differ on it. The plain run takes these.
postgres_suites='EndToEndTests\.(Format|Locking|LostAnswer|LostDatabase|Partition|Postgres|Replica|Restore)Tests|RoutesTests\.ConcurrentIngestTests'
# The end-to-end suites that put a server under load or faults for long. The plain run leaves them out.
stress_suites='EndToEndTests\.(AnalyticsLoad|Chaos|Connection|FullDisk|Limit|ManyClients|Nginx|Replica)Tests'
# These never open a database, or only SQLite, so running them on PostgreSQL would only repeat them.
databaseless_modules='(Client|Config|HTTP|ParseCore|Platform|Push|Simulator)Tests\.'

# The tests' build has a folder of its own, so that it can run beside the release build.
test_build=.build/tests
logs=.build/test-logs
cluster=
declare -A background_logs=() # By process id.

# Usage: stage NAME COMMAND...
# Runs the command, and prints and records its time and whether it passed.
stage() {
    local name=$1 start=$SECONDS result=ok
    shift
    echo "== $name"
    "$@" || result=FAILED
    printf '%-6s %4d s  %s\n' "$result" $((SECONDS - start)) "$name" | tee --append "$logs/summary"
    [[ $result == ok ]]
}

# Runs a stage whose failure does not stop the later ones. The summary decides the exit status.
test_stage() { stage "$@" || true; }

# Starts a stage beside the following ones. Its output waits in a file until `finish_background`.
background_stage() {
    local log=$logs/${1//[^a-zA-Z]/-}.log
    # A process group of its own lets `clean_up` end all that the stage has started.
    set -m
    stage "$@" >"$log" 2>&1 </dev/null &
    set +m
    background_logs[$!]=$log
}

# Waits for the background stages, and prints their output.
finish_background() {
    local pid
    for pid in "${!background_logs[@]}"; do
        wait "$pid" || true
        cat "${background_logs[$pid]}"
        unset "background_logs[$pid]"
    done
}

has_failed() { grep --quiet ^FAILED "$logs/summary"; }

clean_up() {
    local pid
    for pid in "${!background_logs[@]}"; do kill -- "-$pid" 2>/dev/null || true; done
    if [[ $cluster ]]; then
        Tests/postgres.sh crash "$cluster" || true
        rm -rf "$cluster"
    fi
    echo "== Summary. Some stages overlap."
    cat "$logs/summary"
    printf '%-6s %4d s  %s\n' '' "$SECONDS" 'In all'
}

has_recent_node() {
    node -e 'process.exit(parseInt(process.versions.node) >= 18 ? 0 : 1)' 2>/dev/null
}

# Installs what the build and the unit tests need.
install_basics() {
    local packages
    mapfile -t packages <Deploy/packages.txt
    packages+=(openssl python3)
    has_recent_node || packages+=(nodejs)
    Deploy/require-swift.sh && Deploy/install-packages.sh "${packages[@]}" || return
    has_recent_node && return
    echo "The tests need Node 18 or later, but the first node on PATH is older." >&2
    return 1
}

install_tools() {
    Deploy/install-packages.sh chromium chromium-headless-shell dbus-daemon faketime git nginx-light postgresql &&
        Tests/install-python-tools.sh .build/test-tools Tests/requirements.txt
}

# Debug information would double the build's time. `nice` lets the release build, which more stages wait for, go first.
build_tests() { nice swift build --build-tests --scratch-path "$test_build" -debug-info-format none; }

# Installs the tools, and builds the tests and the release executables that the end-to-end tests start.
prepare_all() {
    if ((EUID == 0)); then
        background_stage "Test tools" install_tools
    else
        # sudo may ask for a password.
        stage "Test tools" install_tools
    fi
    background_stage "Debug build" build_tests
    stage "Release build" swift build --configuration release -debug-info-format none
    finish_background
    if has_failed; then exit 1; fi
    export BELFRY_TEST_EXECUTABLES=$PWD/.build/release
}

start_postgres() {
    cluster=$(mktemp --directory)
    # No test cuts the power, and what a killed process has written is safe without waiting for the disk.
    # Many tests run at once, each with connections of its own.
    postgres_url=$(Tests/postgres.sh create "$cluster" fsync=off max_connections=1200)
}

# Usage: swift_tests REGEX
# Runs the tests whose names start with a match. It calls the executable, since only one `swift test` can run at a time.
swift_tests() {
    local status=0 no_test_matches=69
    "$test_build/debug/BelfryPackageTests.xctest" --testing-library swift-testing --skip "^(?!$1)" \
        "${test_options[@]}" || status=$?
    ((status == 0 || (status == no_test_matches && ${#test_options[@]} > 0)))
}

on_postgres() { BELFRY_TEST_POSTGRES=$postgres_url "$@"; }

python_tests() { .build/test-tools/bin/pytest --quiet -p no:cacheprovider "$@"; }

is_unfiltered() { ((${#test_options[@]} == 0)); }

# Usage: unit_tests REGEX
# Hundreds of tests that open databases at once would starve each other past the product's timeouts.
unit_tests() { SWT_EXPERIMENTAL_MAXIMUM_PARALLELIZATION_WIDTH=16 swift_tests "$1"; }

run_unit_tests() {
    # These wait for real timeouts of a few seconds, so they get a process that no other test keeps busy.
    background_stage "HTTP tests" swift_tests 'HTTPTests\.'
    test_stage "Unit and route tests" unit_tests '(?!(Client|EndToEnd|HTTP)Tests\.)'
}

run_quick() {
    stage "Debug build" build_tests
    run_unit_tests
}

run_plain() {
    # A filter can pick a stress suite too.
    local end_to_end='EndToEndTests\.'
    prepare_all
    if is_unfiltered; then
        end_to_end="(?!$stress_suites)$end_to_end"
        background_stage "Browser tests" python_tests Tests/Browser
        background_stage "Links and imports" python_tests Tests/Repository
    fi
    run_unit_tests
    start_postgres
    BELFRY_TEST_WORKSPACES=2 background_stage "Tests about PostgreSQL" on_postgres swift_tests "$postgres_suites"
    test_stage "End-to-end tests" swift_tests "$end_to_end"
    test_stage "The Swift client" swift_tests 'ClientTests\.'
    if is_unfiltered; then test_stage "App data" python_tests Tests/AppData; fi
}

run_extended() {
    prepare_all
    if is_unfiltered; then background_stage "Fuzzing the parsers" nice Tests/Fuzz/run.sh --short; fi
    if is_unfiltered; then test_stage "The example app" python_tests Tests/Example; fi
    test_stage "Stress suites" swift_tests "$stress_suites"
    start_postgres
    # It has clusters of its own, and spends most of its time waiting for timeouts.
    if is_unfiltered; then background_stage "Failover" python_tests Tests/Postgres/test_failover.py; fi
    test_stage "Unit and route tests on PostgreSQL" on_postgres unit_tests "(?!EndToEndTests\.|$databaseless_modules)"
    if is_unfiltered; then background_stage "App data on PostgreSQL" on_postgres python_tests Tests/AppData; fi
    test_stage "End-to-end tests on PostgreSQL" on_postgres swift_tests "(?!$postgres_suites)EndToEndTests\."
    if is_unfiltered; then test_stage "Fuzzing the API" Tests/Fuzz/openapi.sh --seed 1 --max-examples 15; fi
}

rm -rf "$logs"
mkdir -p "$logs"
touch "$logs/summary"
trap clean_up EXIT
stage "Packages" install_basics
"run_$mode"
finish_background
if has_failed; then exit 1; fi
