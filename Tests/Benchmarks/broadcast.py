"""A push to a channel, from the database to the gateway: beside aioapns, and then under harder conditions."""

import itertools
import time
from functools import partial
from pathlib import Path

from campaign import deployment, send_broadcast
from figures import Figure, at_most, labelled, plain, progress, under
from gateway import DEAD_TOKEN
from installations import OTHER_CHANNEL, PATH, Device, seed
from pacing import meanwhile
from peers import best_of_aioapns
from server import Server

DEVICES = 100_000
MOST_CONNECTIONS = 4
SHARE_OF_AIOAPNS_CPU = 0.25
LATENCY_MS = 50
DEAD_EVERY = 10
SAVES_PER_SECOND = 10
SLOWEST_SAVE_MS = 1000


def run(folder: Path, devices: int | None) -> list[Figure]:
    devices = devices or DEVICES
    seed(folder, devices, Device)
    return [
        plain("devices", devices),
        *beside_aioapns(folder, devices),
        *labelled(f"{LATENCY_MS} ms latency", with_latency(folder, devices)),
        *labelled("badge Increment", with_badges(folder, devices)),
        *labelled("dead tokens", with_dead_tokens_and_saves(folder / "dead-tokens", devices)),
    ]


def beside_aioapns(folder: Path, devices: int) -> list[Figure]:
    progress("Broadcasting.")
    with deployment(folder) as (server, gateway):
        campaign = send_broadcast(server, gateway)
        peer = best_of_aioapns(gateway, gateway.last_payload())
    return [
        *campaign.figures(devices),
        plain("first push, with connecting", campaign.first_push_ms, "ms"),
        at_most("connections", campaign.statistics["connections"], MOST_CONNECTIONS),
        plain("aioapns: best concurrency", peer.concurrency),
        plain("aioapns: pushes a second", peer.pushes_per_second),
        plain("aioapns: CPU per push", peer.cpu_per_push_us, "µs"),
        at_most("CPU per push ÷ aioapns's", campaign.cpu_per_push_us / peer.cpu_per_push_us, SHARE_OF_AIOAPNS_CPU),
    ]


def with_latency(folder: Path, devices: int) -> list[Figure]:
    progress("Broadcasting to a slow gateway.")
    with deployment(folder, LATENCY_MS) as (server, gateway):
        return send_broadcast(server, gateway).figures(devices)


def with_badges(folder: Path, devices: int) -> list[Figure]:
    progress("Broadcasting with badges.")
    with deployment(folder) as (server, gateway):
        return send_broadcast(server, gateway, badge="Increment").figures(devices)


def with_dead_tokens_and_saves(folder: Path, devices: int) -> list[Figure]:
    """Removing dead tokens keeps the database's writer busy, which must not lock out devices that register."""
    dead = range(0, devices, DEAD_EVERY)
    seed(folder, devices, lambda number: Device(number, token_prefix=DEAD_TOKEN) if number in dead else Device(number))
    progress("Broadcasting with dead tokens, while devices register.")
    newcomers = (Device(number, OTHER_CHANNEL) for number in itertools.count(devices))
    with (
        deployment(folder) as (server, gateway),
        meanwhile(partial(timed_save_ms, server), newcomers, SAVES_PER_SECOND) as saves,
    ):
        campaign = send_broadcast(server, gateway)
    return [
        *campaign.figures(devices, dead=len(dead)),
        plain("saves meanwhile", len(saves.result())),
        under("slowest save", max(saves.result()), SLOWEST_SAVE_MS, "ms"),
    ]


def timed_save_ms(server: Server, device: Device) -> float:
    start = time.monotonic()
    server.call("POST", PATH, device.installation)
    return (time.monotonic() - start) * 1000
