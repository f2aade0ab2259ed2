"""Belfry's executables with app data on, on SQLite or on the cluster that BELFRY_TEST_POSTGRES names."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import uuid
from contextlib import closing
from pathlib import Path

from harness import Context, Target
from polling import wait_for

ROOT = Path(__file__).resolve().parents[2]
EXECUTABLES = Path(os.environ.get("BELFRY_TEST_EXECUTABLES", ROOT / ".build/release"))
CLUSTER = os.environ.get("BELFRY_TEST_POSTGRES")
APP_ID = "app"
MASTER_KEY = "the-master-key"
READ_ONLY_KEY = "the-read-only-key"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def psql(url, statement):
    command = ["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--command", statement, url]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class Server:
    """One process. `t` calls it as the conformance cases do."""

    def __init__(self, deployment, command):
        self.command = [EXECUTABLES / command[0], *command[1:]]
        self.deployment = deployment
        self.log = deployment.folder / f"{uuid.uuid4().hex}.log"
        self.start()

    def start(self, *options):
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*self.command, *options], stdout=log, stderr=log, cwd=self.log.parent)
        self.url = wait_for("Belfry to listen", self._announced_url, interval=0.01)
        self.origin, self.port = re.match(r"(http://[^/]+:(\d+))", self.url).groups()
        self.t = Context(Target(self.url, APP_ID, MASTER_KEY, READ_ONLY_KEY))

    def _announced_url(self):
        found = re.search(r"listening at (\S+),", self.log.read_text())
        if not found and self.process.poll() is not None:
            raise RuntimeError(f"Belfry has exited: {self.log.read_text()}")
        return found and found[1]

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """Starts it again on the same port, after a stop if it is still running."""
        self.stop()
        self.start("--port", self.port)


class Deployment:
    """One database, and the processes on it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.servers = []
        self.name = f"test_{uuid.uuid4().hex}"
        self.database = f"{CLUSTER}/{self.name}" if CLUSTER else str(self.folder / "data")
        if CLUSTER:
            psql(f"{CLUSTER}/postgres", f"CREATE DATABASE {self.name}")

    def settings_file(self, settings):
        """Writes the settings over the usual ones. One that is given as None is left out."""
        usual = {
            "appId": APP_ID,
            "masterKey": MASTER_KEY,
            "readOnlyMasterKey": READ_ONLY_KEY,
            "port": 0,
            "database": self.database,
            "appData": True,
            "allowClientClassCreation": True,
        }
        path = self.folder / f"{uuid.uuid4().hex}.json"
        path.write_text(json.dumps({name: value for name, value in (usual | settings).items() if value is not None}))
        return path

    def start(self, command=("belfry", "serve"), **settings):
        self.servers.append(Server(self, [*command, "--config", self.settings_file(settings)]))
        return self.servers[-1]

    def start_dev(self):
        """`belfry dev`, which reads no settings file and always keeps its data in a folder."""
        keys = ["--app-id", APP_ID, "--master-key", MASTER_KEY]
        self.servers.append(Server(self, ["belfry", "dev", "--port", "0", *keys]))
        return self.servers[-1]

    def run(self, *arguments, **settings):
        """Runs a command of `belfry` to its end."""
        command = [EXECUTABLES / "belfry", *arguments, "--config", self.settings_file(settings)]
        return subprocess.run(command, capture_output=True, text=True, cwd=self.folder, timeout=300, check=False)

    def sql(self, statement):
        """Runs a statement on app data behind Belfry's back, and returns its first value as text."""
        if CLUSTER:
            return psql(self.database, f"SET search_path = belfry_data; {statement}").split("\n")[0].split("|")[0]
        with closing(sqlite3.connect(f"{self.database}/data.sqlite", isolation_level=None)) as connection:
            row = connection.execute(statement).fetchone()
        return str(row[0]) if row else ""

    def close(self):
        for server in self.servers:
            server.kill()
        if CLUSTER:
            psql(f"{CLUSTER}/postgres", f"DROP DATABASE {self.name} (FORCE)")
