"""The data of a photo-sharing app, for the benchmarks of app data."""

import json
import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from figures import progress
from polling import wait_for
from processes import EXECUTABLES, cpu_seconds, environment
from server import APP_ID, MASTER_KEY, Server, start_server

USERS = 5000
FOLLOWED = 200
START = datetime(2024, 1, 1, tzinfo=UTC)
PASSWORD = "a long enough password"
READER = "user000000"
SIGNED_IN = {action: {"requiresAuthentication": True} for action in ("get", "find", "count", "create", "update")}
USER_POINTER = {"type": "Pointer", "targetClass": "_User"}
POST_SCHEMA = {
    "className": "Post",
    "fields": {
        "author": USER_POINTER,
        "caption": {"type": "String"},
        "likes": {"type": "Number"},
        "place": {"type": "GeoPoint"},
    },
    "classLevelPermissions": SIGNED_IN,
    "indexes": {"by_likes": {"likes": 1}},
}
FOLLOW_SCHEMA = {
    "className": "Follow",
    "fields": {"fromUser": USER_POINTER, "toUser": USER_POINTER},
    "classLevelPermissions": SIGNED_IN,
}
Row = dict[str, Any]


def user_id(number: int) -> str:
    return f"user{number:06}"


def post_id(number: int) -> str:
    return f"p{number * 2654435761 % 2**32:09x}"  # Real ids are in no order.


def pointer(user: str) -> Row:
    return {"__type": "Pointer", "className": "_User", "objectId": user}


def point(latitude: float, longitude: float) -> Row:
    return {"__type": "GeoPoint", "latitude": round(latitude, 6), "longitude": round(longitude, 6)}


def owned_by(user: str) -> Row:
    return {"*": {"read": True}, user: {"read": True, "write": True}}


def post(author: str, chance: random.Random) -> Row:
    return {
        "author": pointer(author),
        "caption": f"Low tide at the harbour, number {chance.randrange(10**6)}",
        "likes": chance.randrange(100_000),
        "place": point(chance.uniform(36, 60), chance.uniform(-10, 30)),
        "ACL": owned_by(author),
    }


def rows(posts: int) -> Iterator[Row]:
    chance = random.Random(1)
    yield POST_SCHEMA
    yield FOLLOW_SCHEMA
    for number in range(USERS):
        name = user_id(number)
        user = {"className": "_User", "objectId": name, "username": name, "ACL": owned_by(name)}
        yield user | ({"password": PASSWORD} if name == READER else {})
    for number in chance.sample(range(1, USERS), FOLLOWED):
        yield {"className": "Follow", "fromUser": pointer(READER), "toUser": pointer(user_id(number))}
    for number in range(posts):
        created = (START + timedelta(seconds=number)).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        identity = {"className": "Post", "objectId": post_id(number), "createdAt": created, "updatedAt": created}
        yield identity | post(user_id(chance.randrange(USERS)), chance)


@contextmanager
def start_photo_app(folder: Path, posts: int, **settings: object) -> Iterator[Server]:
    """Imports the app, and serves it. The server's calls have the session of a user who follows others."""
    progress(f"Importing {posts:,} posts.")
    folder.mkdir()
    with (folder / "Post.jsonl").open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows(posts))
    settings = {"appData": True, "database": "data", **settings}
    (folder / "import.json").write_text(json.dumps({"appId": APP_ID, "masterKey": MASTER_KEY, **settings}))
    command: list[str | Path] = [EXECUTABLES / "belfry", "import", "--config", "import.json", "Post.jsonl"]
    subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, env=environment())
    with start_server(folder, **settings) as server:
        wait_until_idle(server)
        token = server.call("POST", "/login", {"username": READER, "password": PASSWORD}).json["sessionToken"]
        yield Server(server.pid, server.port, session=token)


def wait_until_idle(server: Server) -> None:
    """A large folder is checked for damage after the start."""
    readings = [-1.0]

    def is_idle() -> bool:
        readings.append(cpu_seconds(server.pid))
        return readings[-1] - readings[-2] < 0.05

    wait_for("the check for damage", is_idle, timeout=600, interval=0.5)
