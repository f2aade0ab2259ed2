"""Belfry, the mock gateways and a receiver of webhooks, on loopback and with a clock that is set back."""

import http.client
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from mock_gateways import push_settings
from polling import wait_for

TESTS = Path(__file__).resolve().parents[1]
MASTER_KEY = "the-master-key"


def request(port: int, method: str, path: str, body: object, headers: dict[str, str]) -> tuple[str, str]:
    """Returns the reply's text, and the id of the push that it names, if any."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read().decode()
    if response.status >= 300:
        raise RuntimeError(f"{method} {path} was answered with {response.status}: {text}")
    return text, response.getheader("X-Parse-Push-Status-Id", "")


@contextmanager
def running(
    command: list[str | Path], environment: dict[str, str], log: IO[str] | int | None = None
) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def clock_set_to(now: datetime, folder: Path) -> Iterator[dict[str, str]]:
    """The environment that `faketime` gives a command. It passes no signals on, so it does not start Belfry itself."""
    offset = f"{round(now.timestamp() - time.time()):+}"
    script = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"
    command = ["faketime", "-m", "--exclude-monotonic", "-f", offset, sys.executable, "-c", script]
    # Nothing else is inherited: a deployment's settings or a proxy could take the pushes off this host.
    bare = {"PATH": os.environ["PATH"]}
    real_timers = folder / "real-timers.so"
    subprocess.run(["clang", "-shared", "-fPIC", "-o", real_timers, TESTS / "Formats/real-timers.c"], check=True)
    with subprocess.Popen(command, env=bare, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        environment = first_line(process)
        yield environment | {"LD_PRELOAD": f"{real_timers}:{environment['LD_PRELOAD']}"}


def first_line(process: subprocess.Popen[str]) -> Any:
    assert process.stdout
    return json.loads(process.stdout.readline())


@dataclass(frozen=True)
class Belfry:
    process: subprocess.Popen[str]
    port: int
    data: Path

    def send(
        self, method: str, path: str, body: object = None, device: str | None = None, key: str | None = None
    ) -> tuple[str, str]:
        """As the device with that installation id, or else as the master. `key` is an idempotency key."""
        caller = {"X-Parse-Installation-Id": device} if device else {"X-Parse-Master-Key": MASTER_KEY}
        if key:
            caller["Idempotency-Key"] = key
        return request(self.port, method, f"/parse{path}", body, {"X-Parse-Application-Id": "app", **caller})

    def call(self, method: str, path: str, body: object = None) -> Any:
        return json.loads(self.send(method, path, body)[0])

    def lines(self, path: str, device: str | None = None) -> list[Any]:
        return [json.loads(line) for line in self.send("GET", path, device=device)[0].split("\n") if line]

    def push(self, **body: object) -> str:
        return self.send("POST", "/push", body)[1]

    def deliver(self, **body: object) -> str:
        push = self.push(**body)
        wait_for("the push to end", lambda: self.call("GET", f"/push/{push}").get("endedAt"))
        return push

    def report_open(self, number: int, push_hash: str) -> None:
        self.send("POST", "/events/AppOpened", {"push_hash": push_hash}, f"device-{number}")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@dataclass(frozen=True)
class Rig:
    executables: Path
    folder: Path
    environment: dict[str, str]
    mock: Any
    receiver_port: int

    @staticmethod
    @contextmanager
    def started(executables: Path, folder: Path, now: datetime) -> Iterator["Rig"]:
        folder.mkdir()
        with (
            clock_set_to(now, folder) as environment,
            running(["node", TESTS / "Support/MockGateways/mock.js", "--dir", folder], environment) as mock,
            # It would complain of the connections that a killed server leaves.
            running([sys.executable, TESTS / "Support/MockUpstream/upstream.py"], {}, subprocess.DEVNULL) as receiver,
        ):
            yield Rig(executables, folder, environment, first_line(mock), first_line(receiver))

    @contextmanager
    def belfry(self, data: Path, executable: str = "belfry", **settings: object) -> Iterator[Belfry]:
        config = self.folder / "settings.json"
        log_path = self.folder / "server.log"
        standard = {"appId": "app", "masterKey": MASTER_KEY, "port": 0, "database": str(data), "push": self.gateways()}
        config.write_text(json.dumps(standard | settings))
        words = ["serve"] if executable == "belfry" else []
        with (
            log_path.open("w") as log,
            running([self.executables / executable, *words, "--config", config], self.environment, log) as process,
        ):
            try:
                start_line = re.compile(r"listening at http://[^:]+:(\d+)/")
                found = wait_for("Belfry to listen", lambda: start_line.search(log_path.read_text()))
                yield Belfry(process, int(found[1]), data)
            except Exception as error:
                raise RuntimeError(f"{error}\nBelfry's log:\n{log_path.read_text()}") from error

    def gateways(self) -> object:
        return push_settings(self.mock)

    def run(self, *words: str | Path) -> None:
        subprocess.run([self.executables / "belfry", *words], env=self.environment, cwd=self.folder, check=True)

    def import_rows(self, data: Path, rows: list[Any]) -> None:
        (self.folder / "rows.json").write_text(json.dumps(rows))
        self.run("import", "--database", data, "rows.json")

    def take_deliveries(self) -> list[Any]:
        """What the gateways have accepted since the last call."""
        text, _ = request(self.mock["controlPort"], "GET", "/deliveries?limit=1000", None, {})
        request(self.mock["controlPort"], "POST", "/reset", {}, {})
        return list(json.loads(text)["deliveries"])

    def inject(self, **faults: object) -> None:
        request(self.mock["controlPort"], "POST", "/faults", faults, {})

    def hook(self, path: str) -> str:
        return f"http://127.0.0.1:{self.receiver_port}{path}"

    def fail_webhooks(self, prefix: str) -> None:
        request(self.receiver_port, "POST", "/_set", {"scripts": {prefix: [{"status": 500}]}}, {})
