"""Other programs that do the same work, measured in the same run."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figures import progress
from gateway import Gateway
from installations import Device
from processes import ask, running

AIOAPNS_PUSHES = 10_000
# Few in flight cost it more system calls, and many a longer scan of the open streams for each push.
AIOAPNS_CONCURRENCIES = (8, 32, 128)


@dataclass(frozen=True)
class PeerRun:
    concurrency: int
    cpu_per_push_us: float
    pushes_per_second: float


def best_of_aioapns(gateway: Gateway, payload: dict[str, Any]) -> PeerRun:
    runs = [run_aioapns(gateway, payload, concurrency) for concurrency in AIOAPNS_CONCURRENCIES]
    return min(runs, key=lambda run: run.cpu_per_push_us)


def run_aioapns(gateway: Gateway, payload: dict[str, Any], concurrency: int) -> PeerRun:
    progress(f"Sending with aioapns, {concurrency} at a time.")
    warm_up, *tokens = [Device(number).token for number in range(AIOAPNS_PUSHES + 1)]
    job = {
        "settings": gateway.push_settings["ios"],
        "payload": payload,
        "warmUpToken": warm_up,
        "tokens": tokens,
        "concurrency": concurrency,
    }
    gateway.reset()
    with running([sys.executable, Path(__file__).with_name("aioapns_peer.py")]) as process:
        seconds = json.loads(ask(process, json.dumps(job)))
    if gateway.statistics()["accepted"] != len(tokens) + 1:
        raise RuntimeError(f"aioapns did not deliver each push once: {gateway.statistics()}")
    return PeerRun(concurrency, seconds["cpu"] / len(tokens) * 1e6, len(tokens) / seconds["elapsed"])
