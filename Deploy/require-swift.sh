#!/usr/bin/env bash
# Fails, saying what to do, unless a Swift that can build Belfry is on PATH.
set -euo pipefail

needed=6.2
found=$(swift --version 2>/dev/null | sed -n 's/.*Swift version \([0-9][0-9.]*\).*/\1/p') || true
if ! printf '%s\n' "$needed" "${found:-0}" | sort --version-sort --check=quiet; then
    echo "Belfry needs Swift $needed or later, but PATH has ${found:-none that runs}." >&2
    echo "See https://www.swift.org/install/linux/" >&2
    exit 1
fi
