#!/usr/bin/env bash
# Writes the sample of the Swift client's newest store format anew. StoreTests opens it.
#
# Usage: make.sh FOLDER    The folder has the executables belfry and ClientDriver.
set -euo pipefail

executables=$(readlink -f "$1")
sample=$(dirname "$(readlink -f "$0")")/1
work=$(mktemp --directory)
cd "$work"

echo '{"appId": "app", "masterKey": "the-master-key", "port": 0, "database": "data", "appData": true,
    "allowClientClassCreation": true}' >settings.json
"$executables/belfry" serve --config settings.json >log 2>&1 &
server=$!
trap 'kill -KILL "$server"; rm -rf "$work"' EXIT
until url=$(grep --only-matching --perl-regexp '(?<=listening at )\S+(?=,)' log); do
    kill -0 "$server"
    sleep 0.1
done

# Runs the commands on standard input, on 1 January 2026.
drive() { cat <(echo '{"setClock":{"seconds":1767225600}}') - | "$executables/ClientDriver" "$url" store; }

# A pinned object with an alias and an index entry, a cached query, and a user.
drive <<'END'
{"index":{}}
{"create":{"name":"saved","edits":[{"increment":{"by":1}}]}}
{"drain":{}}
{"find":{"from":"networkElseCache"}}
{"signUp":{"name":"ana"}}
END

# From here on the server answers nothing. The device queues objects, a file, operators and an event.
kill -STOP "$server"
mv store/session session
drive <<'END'
{"create":{"name":"child","edits":[{"setNewParent":{"name":"new parent"}},{"attach":{"text":"A queued file"}}]}}
{"update":{"name":"child","edits":[{"increment":{"by":3}}]}}
{"track":{"event":"Paid"}}
{"update":{"name":"saved","edits":[{"increment":{"by":5}}]}}
END

# The user queues an object too.
mv session store/session
drive <<<'{"create":{"name":"hers","edits":[]}}'

rm -rf "$sample"
cp --recursive store "$sample"
