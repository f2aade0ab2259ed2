"""A broadcast to browsers, beside pywebpush. The push service is nginx, since the peer speaks only HTTP/1.1."""

import base64
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from campaign import GOAL, POLL_INTERVAL, TIMEOUT, final_report
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from figures import Figure, at_most, equal, plain, progress
from gateway import start_gateway
from installations import BROADCAST_CHANNEL, Device, register
from load import free_port, run_nginx
from polling import wait_for
from processes import ask, cpu_seconds, running
from server import start_server

BROWSERS = 100_000
PEER_PUSHES = 5000
# One at a time goes through requests, and more through aiohttp.
PEER_IN_FLIGHT = (1, 8, 32)
MAX_SHARE_OF_PEER = 0.25


@dataclass(frozen=True)
class Browser(Device):
    origin: str = ""

    @property
    def subscription(self) -> str:
        point = ec.generate_private_key(ec.SECP256R1()).public_key()
        keys = {"p256dh": point.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint), "auth": os.urandom(16)}
        encoded = {name: base64.urlsafe_b64encode(key).decode().rstrip("=") for name, key in keys.items()}
        return json.dumps({"endpoint": f"{self.origin}/push/{self.token * 2}", "keys": encoded})

    @property
    def installation(self) -> dict[str, object]:
        return super().installation | {"deviceType": "web", "deviceToken": self.subscription}


@contextmanager
def start_push_service(folder: Path, keys: Path) -> Iterator[int]:
    """Accepts every push, over HTTP/2 or HTTP/1.1, and logs a line for each. Returns its port."""
    port = free_port()
    server = f"""
        log_format status '$status'; access_log pushes.log status buffer=64k flush=100ms;
        ssl_certificate {keys}/certificate.pem; ssl_certificate_key {keys}/certificate-key.pem;
        server {{ listen 127.0.0.1:{port} ssl http2; return 201; }}"""
    with run_nginx(folder, port, server):
        yield port


def run(folder: Path, devices: int | None) -> list[Figure]:
    count = devices or BROWSERS
    # The simulator only makes the keys.
    with start_gateway(folder) as gateway, start_push_service(folder / "nginx", folder / "keys") as port:
        settings = gateway.push_settings["web"] | {"hosts": [f"127.0.0.1:{port}"]}
        browsers = [Browser(number, origin=f"https://127.0.0.1:{port}") for number in range(count)]
        register(folder, browsers)
        cpu, seconds, report = broadcast(folder, settings)
        log = folder / "nginx" / "pushes.log"
        wait_for("nginx to log the pushes", lambda: log.read_text().count("201") >= report["sent"])
        totals = f"{report['sent']:,} sent, {log.read_text().count('201'):,} arrived"
        peer = {in_flight: run_peer(settings, browsers[:PEER_PUSHES], in_flight) for in_flight in PEER_IN_FLIGHT}
    return [
        plain("pushes a second", count / seconds),
        plain("CPU per push", cpu / count * 1e6, "µs"),
        equal("totals", totals, f"{count:,} sent, {count:,} arrived"),
        *(plain(f"pywebpush, {number} in flight: CPU per push", each * 1e6, "µs") for number, each in peer.items()),
        plain("CPU, Belfry / pywebpush with 1 in flight", cpu / count / peer[1]),
        at_most("CPU, Belfry / pywebpush at its best", cpu / count / min(peer.values()), MAX_SHARE_OF_PEER),
    ]


def broadcast(folder: Path, settings: dict[str, Any]) -> tuple[float, float, dict[str, Any]]:
    """Returns the CPU seconds and the seconds that it took, and the report."""
    progress("Sending with Belfry.")
    with start_server(folder, push={"web": settings}) as server:
        cpu_before = cpu_seconds(server.pid)
        start = time.monotonic()
        reply = server.call("POST", "/push", {"channels": [BROADCAST_CHANNEL], "data": GOAL}, master=True)
        push_id = reply.headers["X-Parse-Push-Status-Id"]
        report = wait_for("the push to end", lambda: final_report(server, push_id), TIMEOUT, POLL_INTERVAL)
        return cpu_seconds(server.pid) - cpu_before, time.monotonic() - start, report


def run_peer(settings: dict[str, Any], browsers: list[Browser], in_flight: int) -> float:
    """Returns the CPU seconds for each push."""
    progress(f"Sending with pywebpush, {in_flight} at a time.")
    job = settings | {
        "origin": browsers[0].origin,
        "subscriptions": [browser.subscription for browser in browsers],
        "text": json.dumps(GOAL | {"push_hash": "0123456789"}, separators=(",", ":")),
        "inFlight": in_flight,
    }
    with running([sys.executable, Path(__file__).with_name("pywebpush_peer.py")]) as process:
        return float(ask(process, json.dumps(job))) / len(browsers)
