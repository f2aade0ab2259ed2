"""Whether the Swift client's pins and indexed local queries cost the same in a large store as in a small one."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import median

from figures import Figure, at_most, labelled, plain, progress
from processes import EXECUTABLES

SMALL = 1000
LARGE = 100_000
ROUNDS = 500
MAX_RATIO = 2
CALLS = {
    "pin": "pinning ten objects",
    "unpin": "unpinning them",
    "equality": "finding ten by an indexed value",
    "range": "finding ten by an indexed range",
}


def run(folder: Path, rows: int | None) -> list[Figure]:
    large = rows or LARGE
    progress(f"Pinning {SMALL:,} and {large:,} objects, then timing {ROUNDS} rounds on each store.")
    command = [EXECUTABLES / "benchmark-client", folder, ROUNDS, SMALL, large]
    output = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout
    times: defaultdict[tuple[str, int], list[float]] = defaultdict(list)
    for sample in map(json.loads, output.splitlines()):
        times[sample["call"], sample["size"]].append(sample["milliseconds"])

    figures = []
    for call, label in CALLS.items():
        beside_few = median(times[call, SMALL])
        beside_many = median(times[call, large])
        comparison = [
            plain(f"median beside {SMALL:,}", beside_few, "ms"),
            plain(f"median beside {large:,}", beside_many, "ms"),
            at_most("ratio", beside_many / beside_few, MAX_RATIO),
        ]
        figures += labelled(label, comparison)
    return figures
