#!/usr/bin/env bash
# Installs those of the named Debian or Ubuntu packages that are missing.
set -euo pipefail

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

is_installed() {
    # A package has one line for each architecture, and stays listed after it is removed.
    dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
}

(($# > 0)) || fail "Usage: $0 PACKAGE..."
if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    fail "Packages can only be installed for you on Debian and Ubuntu." \
        "Install this system's equivalents of: $*" \
        "Then use 'swift build' and 'swift test' directly."
fi

missing=()
for package in "$@"; do
    is_installed "$package" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

# The lock timeout outlasts the automatic updates with which a fresh machine often starts.
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "Some packages are missing, and there is no sudo. As root, run:" \
        "  apt-get update && apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
fi

echo "Installing missing packages: ${missing[*]}" >&2
# One unreachable source fails the update, though the others may have all that is needed.
"${apt[@]}" update >&2 || echo "Could not update every package list; trying with those at hand." >&2
"${apt[@]}" install --yes --no-install-recommends --no-remove "${missing[@]}" >&2 ||
    fail "Could not install: ${missing[*]}"
