"""Measures Belfry's release build on loopback, and exits with 1 if a target is missed."""

import argparse
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import app_data
import automations
import behaviour
import broadcast
import client
import config_read
import events
import funnel
import goals
import growth
import idle
import imports
import match_night
import postgres
import registration
import replicas
import soak
import user_pushes
import web_push
from figures import Figure, table
from processes import RUN_FOLDER

# A benchmark is given an empty folder, and the size that was asked for, if any.
BENCHMARKS: dict[str, Callable[[Path, int | None], list[Figure]]] = {
    "broadcast": broadcast.run,
    "web-push": web_push.run,
    "behaviour": behaviour.run,
    "behaviour:postgres": behaviour.run_on_postgres,
    "match-night": match_night.run,
    "user-pushes": user_pushes.run,
    "installations": registration.run,
    "config": config_read.run,
    "events": events.run_ingest,
    "automations": automations.run,
    "goals": goals.run,
    "app-data": app_data.run,
    "app-data:rates": app_data.run_rates,
    "app-data:scaling": app_data.run_scaling,
    "app-data:file": app_data.run_file,
    "client": client.run,
    "idle": idle.run,
    "reports": events.run_reports,
    "funnel": funnel.run,
    "funnel:postgres": funnel.run_on_postgres,
    "growth": growth.run,
    "import": imports.run,
    "postgres": postgres.run,
    "replicas": replicas.run,
    **{f"replicas:{name}": partial(replicas.run, only=name) for name in replicas.SCENARIOS},
    "soak": soak.run,
}
# A name with a colon is one part of another benchmark.
BY_DEFAULT = [name for name in BENCHMARKS if name != "soak" and ":" not in name]
MIN_DEVICES = 1000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="Tests/Benchmarks/run.sh", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(BENCHMARKS)} (all but soak)")
    parser.add_argument("--devices", type=int, metavar="N", help="in place of a million devices or rows")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(BENCHMARKS)}")
    if arguments.devices is not None and arguments.devices < MIN_DEVICES:
        parser.error(f"--devices must be at least {MIN_DEVICES}")
    return arguments


def run(name: str, devices: int | None) -> list[Figure]:
    with tempfile.TemporaryDirectory(dir=RUN_FOLDER) as folder:
        figures = BENCHMARKS[name](Path(folder), devices)
    print(f"\n{table(name, figures)}\n", flush=True)
    return figures


def main() -> int:
    arguments = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))  # Unwinding stops the processes.
    RUN_FOLDER.mkdir(parents=True)
    try:
        figures = [figure for name in arguments.names or BY_DEFAULT for figure in run(name, arguments.devices)]
    finally:
        shutil.rmtree(RUN_FOLDER)
    missed = sum(not figure.is_met for figure in figures)
    print(f"Targets missed: {missed}." if missed else "Every target is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
