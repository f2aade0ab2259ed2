#!/usr/bin/env bash
# Checks an installed `belfry` for what linking and packaging can break. It needs only curl.
# Usage: packaged.sh [--needs-swift] BELFRY   (the flag is for an ordinary build, which loads the toolchain's runtime)
set -euo pipefail

fail() {
    echo "FAIL $1" >&2
    exit 1
}

# Usage: await WHAT COMMAND...
await() {
    for _ in {1..300}; do
        "${@:2}" && return
        sleep 0.1
    done
    cat output >&2
    fail "Timed out waiting for $1."
}

push() {
    curl --silent --show-error --fail --noproxy '*' --output /dev/null "$url/push" --data "$1" \
        --header 'X-Parse-Application-Id: dev' --header 'X-Parse-Master-Key: dev-master'
}

has_arrived() { [[ $(grep --count "→.*$1" output) == "$2" ]]; }

(($# > 0)) || fail "Usage: $0 [--needs-swift] BELFRY"
belfry=$(command -v "${!#}") || fail "There is no ${!#}."
belfry=$(readlink -f "$belfry")

if [[ $1 != --needs-swift ]]; then
    libraries=$(ldd "$belfry")
    ! grep --extended-regexp 'swift|Foundation|dispatch|BlocksRuntime|not found' <<<"$libraries" ||
        fail "It needs the libraries above."
    echo "ok   it needs nothing of the toolchain"
    for library in libcctz libicui18n libicuuc libicudata libstemmer libwslay; do
        grep --quiet "$library.* => .*/lib/belfry/" <<<"$libraries" || fail "It needs the system's $library."
    done
    echo "ok   it brings its own cctz, ICU, libstemmer and wslay"
fi

bindings=$(LD_BIND_NOW=1 LD_DEBUG=bindings "$belfry" --version 2>&1) || fail "It does not start."
grep --quiet "libcurl.* to $belfry .*nghttp2_submit_rst_stream" <<<"$bindings" || fail "libcurl bypasses the reset guard."
echo "ok   libcurl's resets go through the guard"

folder=$(mktemp --directory)
cd "$folder"
touch output
"$belfry" dev --port 0 >output 2>&1 &
server=$!
trap 'kill $server && wait $server; rm -rf "$folder"' EXIT
await "belfry dev to start" grep --quiet 'Paste this' output
url=$(sed -n 's/^ *Server URL *//p' output)

console=$(sed -n 's/^ *Console *//p' output)
page=$(curl --silent --show-error --fail --noproxy '*' "$console")
[[ $page == *"<script"* ]] || fail "$console is not the console's page."
echo "ok   the console is inside it"

push '{"channels":["news"],"data":{"alert":"at once"}}'
await "a push to the three sample devices in news" has_arrived 'at once' 3
echo "ok   belfry dev delivers a push"

# Tokyo is always nine hours ahead. Without its zone, the one sample device there would wait that long.
tokyo=$(date --utc --date '9 hours 2 seconds' +%FT%T)
push '{"where":{},"push_time":"'"$tokyo"'","data":{"alert":"in Tokyo"}}'
await "a local-time push to Tokyo alone" has_arrived 'in Tokyo' 1
echo "ok   a local-time push finds its zone"

data() {
    curl --silent --show-error --fail --noproxy '*' "$url$1" --header 'X-Parse-Application-Id: dev' "${@:2}"
}

[[ $(data /users --data '{"username":"packaged","password":"open sesame"}') == *sessionToken* ]] || fail "A sign-up fails."
data /classes/Recipe --output /dev/null --data '{"title":"Baked apples"}'
# shellcheck disable=SC2016 # These are the query's operators.
found=$(data /classes/Recipe --get --data-urlencode 'where={"title":{"$text":{"$search":{"$term":"baking"}}}}')
[[ $found == *Baked* ]] || fail "A text search does not find a word by its stem."
echo "ok   it hashes a password, and finds a word by its stem"
