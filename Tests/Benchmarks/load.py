"""Request rates by wrk, and nginx as the measure of what this machine can answer."""

import json
import os
import re
import shutil
import socket
import statistics
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from polling import wait_for
from processes import running
from server import Reply

SECONDS = 5
ROUNDS = 3
MANY_CONNECTIONS = 256
# Half the cores make the load, and half serve it, which is also how many loops Belfry runs.
THREADS = max(1, (os.cpu_count() or 2) // 2)
WRITTEN_BY_NGINX = {"date", "content-length", "content-type"}


@dataclass(frozen=True)
class Answered:
    """Requests that succeeded. Up to one on each connection was still under way at the end, and is not counted."""

    count: int
    per_second: float


@dataclass(frozen=True)
class Load:
    path: str
    headers: dict[str, str]
    lua_script: str
    folder: Path
    connections: int = 64
    seconds: int = SECONDS
    timeout_seconds: int = 2

    def rate(self, port: int) -> float:
        """Requests a second, all of which must succeed."""
        return self.send([port]).per_second

    def send(self, ports: list[int]) -> Answered:
        """Loads all these servers at once, each with its share of the connections."""
        script = self.folder / "load.lua"
        script.write_text(self.lua_script)
        with ThreadPoolExecutor(len(ports)) as pool:
            shares = list(pool.map(partial(self._run_wrk, script, self.connections // len(ports)), ports))
        return Answered(sum(share.count for share in shares), sum(share.per_second for share in shares))

    def _run_wrk(self, script: Path, connections: int, port: int) -> Answered:
        options = [f"--threads={THREADS}", f"--connections={connections}", f"--duration={self.seconds}s"]
        options += [f"--timeout={self.timeout_seconds}s", f"--script={script}"]
        options += [f"--header={name}: {value}" for name, value in self.headers.items()]
        command = ["wrk", *options, f"http://127.0.0.1:{port}{self.path}"]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        found = re.search(r"(\d+) requests in .*Requests/sec:\s*([\d.]+)", output, re.DOTALL)
        if not found or "Non-2xx" in output or "Socket errors" in output:
            raise RuntimeError(f"Some requests failed:\n{output}")
        return Answered(int(found[1]), float(found[2]))


def cycling_script(folder: Path, requests: list[tuple[str, object]]) -> str:
    """A script that takes these in turn: each an installation id or "", and a body to post or None."""
    listing = folder / "requests.txt"
    lines = (f"{sender} {'' if body is None else json.dumps(body, separators=(',', ':'))}" for sender, body in requests)
    listing.write_text("\n".join(lines))
    return f"""
        local requests, position = {{}}, 0
        init = function()
          for line in io.lines([[{listing}]]) do
            local sender, body = line:match("(%S*) (.*)")
            wrk.headers["X-Parse-Installation-Id"] = sender ~= "" and sender or nil
            requests[#requests + 1] = body == "" and wrk.format() or wrk.format("POST", nil, nil, body)
          end
        end
        request = function()
          position = position % #requests + 1
          return requests[position]
        end"""


def alternating_rates(load: Load, *ports: int) -> list[float]:
    """Each server's median. The runs alternate, so that changes in the machine's speed affect all servers alike."""
    rounds = [[load.rate(port) for port in ports] for _ in range(ROUNDS)]
    return [statistics.median(rates) for rates in zip(*rounds, strict=True)]


@contextmanager
def start_nginx(folder: Path, reply: Reply) -> Iterator[int]:
    """Answers every request with the headers and body of `reply`, from memory. Returns its port."""
    port = free_port()
    kept = [(name, value) for name, value in reply.headers.items() if name.lower() not in WRITTEN_BY_NGINX]
    headers = " ".join(f"add_header {name} '{value}';" for name, value in kept)
    body = json.dumps(reply.json, separators=(",", ":"))
    server = f"""
        access_log off; default_type '{reply.headers["Content-Type"]}';
        server {{ listen 127.0.0.1:{port}; {headers} return 200 '{body}'; }}"""
    with run_nginx(folder, port, server):
        yield port


@contextmanager
def run_nginx(folder: Path, port: int, directives: str) -> Iterator[None]:
    """`directives` go into its `http` block, and make it listen on `port`."""
    folder.mkdir()
    temporary = " ".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; pid nginx.pid; worker_processes {THREADS};
        events {{}}
        http {{ keepalive_requests 1000000000; {temporary} {directives} }}""")
    nginx = shutil.which("nginx") or "/usr/sbin/nginx"
    with running([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]):
        wait_for("nginx to listen", lambda: is_listening(port), interval=0.02)
        yield


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
