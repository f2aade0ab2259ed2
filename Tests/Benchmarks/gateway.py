"""The simulated APNs that every sender is pointed at."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from processes import EXECUTABLES, ask, read_line, running

# How a token starts decides what the gateway does with it.
ORDINARY_TOKEN = "00000000"
DEAD_TOKEN = "dead0410"
WATCHED_TOKEN = "feedface"

TOPIC = "com.example.belfry"


class Gateway:
    """Its times are comparable with those of `time.monotonic`."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        self.push_settings: dict[str, Any] = json.loads(read_line(process))

    def statistics(self) -> dict[str, int]:
        return dict(self._ask("statistics"))

    def broadcast_arrivals(self) -> dict[str, float]:
        """The `count` of accepted pushes to tokens that are not watched, and when the `first` and `last` came."""
        return dict(self._ask("broadcast"))

    def watched_arrivals(self) -> dict[str, float]:
        """When each watched token got its first push."""
        return dict(self._ask("watched"))

    def last_payload(self) -> dict[str, Any]:
        return dict(self._ask("payload"))

    def reset(self) -> None:
        self._ask("reset")

    def _ask(self, command: str) -> Any:
        return json.loads(ask(self._process, command))


@contextmanager
def start_gateway(folder: Path, latency_ms: int = 0) -> Iterator[Gateway]:
    with running([EXECUTABLES / "benchmark-gateway", folder / "keys", str(latency_ms), WATCHED_TOKEN]) as process:
        yield Gateway(process)
