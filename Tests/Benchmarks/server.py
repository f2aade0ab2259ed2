"""A running `belfry serve`, and requests to it."""

import http.client
import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polling import wait_for
from processes import EXECUTABLES, running

APP_ID = "benchmark"
MASTER_KEY = "benchmark-master"
MOUNT = "/parse"


class UnavailableError(RuntimeError):
    """A reply of 503, after which a write may or may not have been stored."""


@dataclass(frozen=True)
class Reply:
    headers: http.client.HTTPMessage
    json: Any


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    # The token of the user who makes the calls, if any.
    session: str = ""

    def call(self, method: str, path: str, body: object = None, *, master: bool = False, device: str = "") -> Reply:
        headers, content = self.call_for_bytes(method, path, body, master=master, device=device)
        return Reply(headers, json.loads(content))

    def call_for_bytes(
        self, method: str, path: str, body: object = None, *, master: bool = False, device: str = ""
    ) -> tuple[http.client.HTTPMessage, bytes]:
        """Each request has its own connection, so that any thread may make one. Bytes go as they are."""
        payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"X-Parse-Application-Id": APP_ID, "Content-Type": "application/json"}
        if master:
            headers["X-Parse-Master-Key"] = MASTER_KEY
        if self.session:
            headers["X-Parse-Session-Token"] = self.session
        if device:
            headers["X-Parse-Installation-Id"] = device
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, MOUNT + path, payload, headers)
            response = connection.getresponse()
            content = response.read()
        if response.status >= 300:
            error = UnavailableError if response.status == 503 else RuntimeError
            raise error(f"{method} {path} was answered with {response.status}: {content.decode()}")
        return response.headers, content

    def metrics(self) -> list[str]:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {MASTER_KEY}"})
            return connection.getresponse().read().decode().splitlines()

    def is_done_pushing(self) -> bool:
        return not self.call("GET", "/push?state=running&limit=1", master=True).json["results"]


@contextmanager
def start_server(folder: Path, **settings: object) -> Iterator[Server]:
    """Serves the data in `folder`, with the default settings but for those given."""
    folder.mkdir(exist_ok=True)
    config = folder / "settings.json"
    log_path = folder / "server.log"
    config.write_text(json.dumps({"appId": APP_ID, "masterKey": MASTER_KEY, "port": 0, "database": "data", **settings}))
    with log_path.open("w") as log, running([EXECUTABLES / "belfry", "serve", "--config", config], log) as process:
        try:
            yield Server(process.pid, wait_for("Belfry to listen", lambda: port_of(process, log_path), interval=0.02))
        except Exception as error:
            raise RuntimeError(f"{error}\nBelfry's log ends:\n{log_path.read_text()[-2000:]}") from error


def port_of(process: subprocess.Popen[str], log_path: Path) -> int | None:
    if process.poll() is not None:
        raise RuntimeError(f"Belfry ended with status {process.returncode}.")
    found = re.search(r"listening at http://127\.0\.0\.1:(\d+)/", log_path.read_text())
    return int(found[1]) if found else None
