"""What a goal costs a broadcast, and how fast its events are counted, also beside thousands of single pushes."""

import time
from pathlib import Path
from typing import Any

from campaign import GOAL, HEAP_LIMIT_MB, deployment, send_broadcast, send_to_channel
from events import BULK
from figures import Figure, at_least, equal, plain, progress, under
from installations import Device, seed
from polling import wait_for
from server import Server

DEVICES = 1_000_000
HOLDOUT_PERCENT = 10
SINGLE_PUSHES = 5000
SHARE_OF_RATE = 0.5
PAID = {"event": "Paid", "withinSeconds": 86_400, "sum": "amount"}


def run(folder: Path, devices: int | None) -> list[Figure]:
    devices = devices or DEVICES
    seed(folder, devices)
    progress("Broadcasting without a goal, and with.")
    with deployment(folder) as (server, gateway):
        without = send_broadcast(server, gateway)
    with deployment(folder) as (server, gateway):
        push = {"data": GOAL, "goal": PAID, "holdout_percent": HOLDOUT_PERCENT}
        measured = send_to_channel(server, gateway, push)
        push_id = measured.report["objectId"]
        alone = counting_rate(server, push_id, range(0, devices, 10))
        progress("Sending single pushes with the same goal.")
        for number in range(0, devices, max(devices // SINGLE_PUSHES, 1)):
            single = {"where": {"installationId": Device(number).installation_id}, "data": GOAL, "goal": PAID}
            server.call("POST", "/push", single, master=True)
        beside = counting_rate(server, push_id, range(5, devices, 10))
        start = time.monotonic()
        goal = goal_of(server, push_id)
        report_ms = (time.monotonic() - start) * 1000
    return [
        plain("devices", devices),
        plain("Pushes a second, without a goal", devices / without.seconds),
        plain("  with a goal and a holdout", measured.report["sent"] / measured.seconds),
        under("  peak heap", measured.peak_heap_mb, HEAP_LIMIT_MB, "MB"),
        equal("  devices in both groups", f"{total(goal, 'devices'):,}", f"{devices:,}"),
        plain("  reading its report", report_ms, "ms"),
        plain("Goal events, sent and counted", alone, "/s"),
        plain(f"  beside {min(SINGLE_PUSHES, devices):,} single pushes", beside, "/s"),
        at_least("  share", beside / alone, SHARE_OF_RATE),
    ]


def goal_of(server: Server, push_id: str) -> dict[str, Any]:
    return dict(server.call("GET", f"/push/{push_id}", master=True).json["goal"])


def total(goal: dict[str, Any], field: str) -> int:
    return int(goal["targeted"][field] + goal["holdout"][field])


def counting_rate(server: Server, push_id: str, buyers: range) -> float:
    """Events a second, until the report shows the last of them. None of the buyers may have converted before."""
    expected = total(goal_of(server, push_id), "converted") + len(buyers)
    start = time.monotonic()
    for first in range(0, len(buyers), BULK):
        ids = (Device(number).installation_id for number in buyers[first : first + BULK])
        events = [{"name": "Paid", "installationId": id_, "dimensions": {"amount": "19.99"}} for id_ in ids]
        server.call("POST", "/events", {"events": events}, master=True)
    wait_for(
        "the conversions", lambda: total(goal_of(server, push_id), "converted") == expected, timeout=600, interval=0.02
    )
    return len(buyers) / (time.monotonic() - start)
