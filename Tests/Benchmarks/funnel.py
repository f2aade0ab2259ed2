"""A funnel over ten million events beside DuckDB's, and a sum beside a count."""

import itertools
import json
import statistics
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import duckdb
from campaign import HEAP_LIMIT_MB, HEAP_SAMPLES_PER_SECOND, TIMEOUT
from cluster import start_cluster
from events import ZONES
from figures import Figure, at_most, equal, plain, progress, under
from pacing import in_background
from polling import wait_for
from processes import cpu_seconds, heap_megabytes
from server import Server, start_server

DEVICES = 1_000_000
EVENTS_PER_DEVICE = 10
DAYS = 30
BULK = 10_000
STEPS = ["ProductViewed", "CartAdded", "Paid"]
WINDOW_MILLISECONDS = 14 * 86_400_000
FUNNEL_ROUNDS = 5
SERIES_ROUNDS = 51
IDLE_CPU_SHARE = 0.05

# Evenly spread in time, each from a random device. Of every twenty, twelve are steps of the funnel.
EVENTS = """
    CREATE TABLE event AS SELECT
        $start + number * $milliseconds // $count AS time,
        (hash(number) % $devices)::INTEGER AS device,
        (CASE WHEN number % 20 < 8 THEN 'AppOpened' WHEN number % 20 < 17 THEN 'ProductViewed'
            WHEN number % 20 < 19 THEN 'CartAdded' ELSE 'Paid' END
        )::ENUM('AppOpened', 'ProductViewed', 'CartAdded', 'Paid') AS name,
        ['boots', 'hats', 'socks', 'coats'][1 + (hash(number + $count) % 4)::INTEGER] AS category,
        CASE WHEN name = 'Paid' THEN (hash(-number) % 100000)::DECIMAL(9, 0) * 0.01 END AS amount
    FROM range($count) numbers(number)
"""
BULK_BODY = """
    SELECT json_object('events', list(json_object(
        'name', name, 'at', time, 'installationId', 'device-' || device,
        'dimensions', CASE WHEN amount IS NULL THEN json_object('category', category)
            ELSE json_object('category', category, 'amount', amount::VARCHAR) END)))
    FROM event WHERE rowid >= $first AND rowid < $first + $count
"""
# DuckDB gets numbers for devices and names, and has the table in memory. Plain joins are quicker here than ASOF joins.
FUNNEL = """
    WITH viewed AS NOT MATERIALIZED (SELECT device, time FROM event WHERE name = 'ProductViewed'),
    added AS (
        SELECT viewed.device, viewed.time AS viewed_at, min(cart.time) AS added_at
        FROM viewed JOIN event cart ON cart.name = 'CartAdded' AND cart.device = viewed.device
            AND cart.time BETWEEN viewed.time AND viewed.time + $window
        GROUP BY ALL),
    paid AS (
        SELECT added.device, viewed_at, added_at, min(payment.time) AS paid_at
        FROM added JOIN event payment ON payment.name = 'Paid' AND payment.device = added.device
            AND payment.time BETWEEN added_at AND viewed_at + $window
        GROUP BY ALL),
    furthest AS (
        SELECT arg_min(added_at - viewed_at, rank) AS to_add, arg_min(paid_at - added_at, rank) AS to_pay
        FROM (SELECT *, viewed_at AS rank FROM paid UNION ALL SELECT *, NULL, viewed_at + (1::BIGINT << 50) FROM added)
        GROUP BY device)
    SELECT (SELECT count(DISTINCT device) FROM viewed), NULL,
        count(to_add), median(to_add) / 1000, count(to_pay), median(to_pay) / 1000
    FROM furthest
"""


def run(folder: Path, devices: int | None) -> list[Figure]:
    return measure(folder, devices or DEVICES, "data")


def run_on_postgres(folder: Path, devices: int | None) -> list[Figure]:
    with start_cluster() as cluster:
        return measure(folder, devices or DEVICES, cluster.url("postgres"))


def measure(folder: Path, devices: int, database: str) -> list[Figure]:
    start = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS)
    days = {"from": f"{start:%Y-%m-%d}", "to": f"{start + timedelta(days=DAYS):%Y-%m-%d}"}
    peer = make_events(start, devices)
    with start_server(folder, database=database) as belfry:
        store(peer, belfry, devices * EVENTS_PER_DEVICE)
    # A new process, so that the heap is that of the reports.
    with (
        start_server(folder, database=database) as belfry,
        in_background(heap_megabytes, itertools.repeat(belfry.pid), HEAP_SAMPLES_PER_SECOND) as heap,
    ):
        wait_for("the check for damage to end", lambda: is_idle(belfry), TIMEOUT)
        figures = funnel_figures(peer, belfry, days) + sum_figures(peer, belfry, days) + other_figures(belfry, days)
    return [*figures, under("Peak heap", max(heap.result()), HEAP_LIMIT_MB, "MB")]


def is_idle(belfry: Server) -> bool:
    before = cpu_seconds(belfry.pid)
    time.sleep(1)
    return cpu_seconds(belfry.pid) - before < IDLE_CPU_SHARE


def make_events(start: datetime, devices: int) -> duckdb.DuckDBPyConnection:
    peer = duckdb.connect()
    count = devices * EVENTS_PER_DEVICE
    times = {"start": int(start.timestamp() * 1000), "milliseconds": DAYS * 86_400_000}
    peer.execute(EVENTS, {"count": count, "devices": devices, **times})
    return peer


def store(peer: duckdb.DuckDBPyConnection, belfry: Server, count: int) -> None:
    progress(f"Storing {count:,} events.")
    for first in range(0, count, BULK):
        [(body,)] = peer.execute(BULK_BODY, {"first": first, "count": BULK}).fetchall()
        belfry.call("POST", "/events", body.encode(), master=True)


def report(belfry: Server, name: str, parameters: dict[str, str]) -> dict[str, Any]:
    _, content = belfry.call_for_bytes("GET", f"/analytics/{name}?{urlencode(parameters)}", master=True)
    reply: dict[str, Any] = json.loads(content, parse_float=Decimal)
    return reply


def median_seconds(rounds: int, *queries: Callable[[], object]) -> list[float]:
    """Runs the queries in turns, and gives the median time of each."""
    times: list[list[float]] = [[] for _ in queries]
    for _ in range(rounds):
        for query, taken in zip(queries, times, strict=True):
            began = time.monotonic()
            query()
            taken.append(time.monotonic() - began)
    return [statistics.median(taken) for taken in times]


def funnel_figures(peer: duckdb.DuckDBPyConnection, belfry: Server, days: dict[str, str]) -> list[Figure]:
    def ours() -> list[Any]:
        [result] = report(belfry, "funnel", {"steps": json.dumps(STEPS), **days})["results"]
        return [step[key] for step in result["steps"] for key in ("count", "medianSeconds")]

    def theirs() -> list[Any]:
        return list(peer.execute(FUNNEL, {"window": WINDOW_MILLISECONDS}).fetchall()[0])

    def shown(numbers: list[Any]) -> str:
        return " ".join(f"{number:.4f}".rstrip("0").rstrip(".") for number in numbers if number is not None)

    progress("Asking DuckDB and Belfry for the funnel, in turns.")
    duck_seconds, seconds = median_seconds(FUNNEL_ROUNDS, theirs, ours)
    return [
        plain("Funnel, DuckDB", duck_seconds, "s"),
        plain("Funnel, Belfry", seconds, "s"),
        at_most("  ratio", seconds / duck_seconds, 3),
        equal("  counts and medians", shown(ours()), shown(theirs())),
    ]


def sum_figures(peer: duckdb.DuckDBPyConnection, belfry: Server, days: dict[str, str]) -> list[Figure]:
    def total(**parameters: str) -> object:
        return report(belfry, "series", {"event": "Paid", **days, **parameters})["series"][0]["total"]

    figures = []
    for zone in ZONES:
        count, summed = partial(total, tz=zone), partial(total, tz=zone, measure="sum", of="amount")
        count_seconds, sum_seconds = median_seconds(SERIES_ROUNDS, count, summed)
        figures += [
            plain(f"30-day count in {zone}", count_seconds * 1000, "ms"),
            plain("  sum", sum_seconds * 1000, "ms"),
            at_most("  ratio", sum_seconds / count_seconds, 2),
        ]
    [(expected,)] = peer.execute("SELECT sum(amount) FROM event").fetchall()
    return [*figures, equal("The sum", f"{total(measure='sum', of='amount'):,.2f}", f"{expected:,.2f}")]


def other_figures(belfry: Server, days: dict[str, str]) -> list[Figure]:
    """The reports that hold the most in memory, once each."""
    reports = {
        "Funnel by category": ("funnel", {"steps": json.dumps(STEPS), "by": "category"}),
        "Funnel of all four events": ("funnel", {"steps": json.dumps(["AppOpened", *STEPS])}),
        "Sum by category": ("series", {"event": "Paid", "measure": "sum", "of": "amount", "by": "category"}),
        "Actives of one event": ("active", {"event": "ProductViewed"}),
        "Retention in a zone": ("retention", {"tz": "America/New_York"}),
    }
    figures = []
    for title, (name, parameters) in reports.items():
        began = time.monotonic()
        report(belfry, name, parameters | days)
        figures.append(plain(title, time.monotonic() - began, "s"))
    return figures
