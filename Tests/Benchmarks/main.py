"""Measures Belfry's release build on loopback, and exits with 1 if a target is missed."""

import argparse
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import broadcast
import config_read
import events
import imports
import match_night
import postgres
from figures import Figure, table
from processes import BUILD_FOLDER

# A benchmark is given an empty folder, and the size that was asked for, if any.
BENCHMARKS: dict[str, Callable[[Path, int | None], list[Figure]]] = {
    "broadcast": broadcast.run,
    "match-night": match_night.run,
    "config": config_read.run,
    "events": events.run_ingest,
    "reports": events.run_reports,
    "import": imports.run,
    "postgres": postgres.run,
}
FEWEST_DEVICES = 1000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="Tests/Benchmarks/run.sh", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} (all)")
    sizes = f"broadcast {broadcast.DEVICES:,}, match-night {match_night.DEVICES:,}, import {imports.ROWS:,}"
    parser.add_argument("--devices", type=int, metavar="N", help=f"devices in a broadcast or an import ({sizes})")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if arguments.devices is not None and arguments.devices < FEWEST_DEVICES:
        parser.error(f"--devices must be at least {FEWEST_DEVICES}")
    return arguments


def run(name: str, devices: int | None) -> list[Figure]:
    # Not in /tmp, which is often in memory, where a durable write would cost nothing.
    with tempfile.TemporaryDirectory(prefix="benchmark-run-", dir=BUILD_FOLDER) as folder:
        figures = BENCHMARKS[name](Path(folder), devices)
    print(f"\n{table(name, figures)}\n", flush=True)
    return figures


def main() -> int:
    arguments = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))  # Unwinding stops the processes.
    figures = [figure for name in arguments.names or BENCHMARKS for figure in run(name, arguments.devices)]
    missed = sum(not figure.is_met for figure in figures)
    print(f"Targets missed: {missed}." if missed else "Every target is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
