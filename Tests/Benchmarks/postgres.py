"""The same work on SQLite and on PostgreSQL, which shares the machine and syncs every commit."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import events
from campaign import Campaign, deployment, send_broadcast
from figures import Figure, at_most, labelled, plain, progress
from installations import PATH, Device, seed
from load import Load
from processes import EXECUTABLES
from server import APP_ID, MOUNT, start_server

DEVICES = 100_000
ROUNDS = 3
MOST_TIMES_THE_CPU = 1.5
CLUSTER_SCRIPT = Path(__file__).resolve().parents[1] / "postgres.sh"
NEW_DEVICES = """
request = function()
  local id = string.format("%08x%08x", math.random(0, 2^31), math.random(0, 2^31))
  local body = '{"deviceType":"ios","channels":["news"],"installationId":"%s","deviceToken":"%s"}'
  return wrk.format("POST", nil, nil, body:format(id, id:rep(4)))
end
"""


def run(folder: Path, devices: int | None) -> list[Figure]:
    devices = devices or DEVICES
    seed(folder, devices, Device)
    with cluster() as url:
        figures = [plain("belfry copy: devices a second", devices / copy_seconds(folder / "data", url))]
        databases = {"SQLite": "data", "PostgreSQL": url}
        progress("Broadcasting from each database, in turns.")
        rounds = [[broadcast(folder, database) for database in databases.values()] for _ in range(ROUNDS)]
        medians = [median(campaigns) for campaigns in zip(*rounds, strict=True)]
        for (name, database), campaign in zip(databases.items(), medians, strict=True):
            figures += labelled(name, [*campaign.figures(devices), *write_rates(folder, database)])
    ratio = medians[1].cpu_per_push_us / medians[0].cpu_per_push_us
    return [*figures, at_most("CPU per push, PostgreSQL ÷ SQLite", ratio, MOST_TIMES_THE_CPU)]


@contextmanager
def cluster() -> Iterator[str]:
    # On a disk, and where the server's own user can reach it.
    with tempfile.TemporaryDirectory(prefix="belfry-benchmark-", dir="/var/tmp") as folder:
        created = subprocess.run([CLUSTER_SCRIPT, "create", folder], check=True, stdout=subprocess.PIPE, text=True)
        try:
            yield f"{created.stdout.strip()}/postgres"
        finally:
            subprocess.run([CLUSTER_SCRIPT, "crash", folder], check=True)


def copy_seconds(source: Path, url: str) -> float:
    start = time.monotonic()
    subprocess.run([EXECUTABLES / "belfry", "copy", "--database", source, "--to", url], check=True, capture_output=True)
    return time.monotonic() - start


def broadcast(folder: Path, database: str) -> Campaign:
    with deployment(folder, database=database) as (server, gateway):
        return send_broadcast(server, gateway)


def median(campaigns: tuple[Campaign, ...]) -> Campaign:
    return sorted(campaigns, key=lambda campaign: campaign.cpu_per_push_us)[len(campaigns) // 2]


def write_rates(folder: Path, database: str) -> list[Figure]:
    saves = Load(MOUNT + PATH, {"X-Parse-Application-Id": APP_ID}, NEW_DEVICES, folder, events.CONNECTIONS)
    ingest = events.sdk_load(folder)
    with start_server(folder, database=database) as server:
        return [
            plain("new installations", saves.rate(server.port), "/s"),
            plain("events", statistics.median(ingest.rate(server.port) for _ in range(ROUNDS)), "/s"),
        ]
