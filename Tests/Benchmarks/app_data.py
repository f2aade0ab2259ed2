"""App data as a logged-in user: rates beside nginx, queries among ten times the rows, and a large file."""

import hashlib
import http.client
import json
import random
import statistics
import time
import urllib.parse
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from figures import Figure, at_least, at_most, equal, labelled, plain, progress, under
from load import MANY_CONNECTIONS, Load, alternating_rates, cycling_script, start_nginx
from photo_app import READER, Row, point, pointer, post, post_id, start_photo_app
from processes import cpu_seconds, heap_megabytes
from server import APP_ID, MOUNT, Server

POSTS = 1_000_000
PAGE = 20
QUERY_ROUNDS = 300
FILE_MEGABYTES = 200
MAX_GROWTH = 2
CYCLING_PATHS = """
local requests, position = {}, 0
init = function()
  for path in io.lines([[%s]]) do requests[#requests + 1] = wrk.format("GET", path) end
end
request = function()
  position = position %% #requests + 1
  return requests[position]
end
"""


def find_path(where: Row, **options: object) -> str:
    return "/classes/Post?" + urllib.parse.urlencode({"where": json.dumps(where), "limit": PAGE, **options})


def timeline(_: random.Random) -> str:
    followed = {"query": {"className": "Follow", "where": {"fromUser": pointer(READER)}}, "key": "toUser"}
    where = {"$or": [{"author": {"$select": followed}}, {"author": pointer(READER)}]}
    return find_path(where, order="-createdAt", include="author")


def indexed_range(chance: random.Random) -> str:
    least = chance.randrange(90_000)
    return find_path({"likes": {"$gte": least, "$lt": least + 10_000}}, order="likes")


def nearest_places(chance: random.Random) -> str:
    return find_path({"place": {"$nearSphere": point(chance.uniform(37, 59), chance.uniform(-9, 29))}})


QUERIES: dict[str, Callable[[random.Random], str]] = {
    "timeline": timeline,
    "indexed range": indexed_range,
    "20 nearest places": nearest_places,
}


def run(folder: Path, posts: int | None) -> list[Figure]:
    return run_scaling(folder, posts) + run_rates(folder, posts) + run_file(folder, posts)


def run_rates(folder: Path, posts: int | None) -> list[Figure]:
    count = (posts or POSTS) // 10
    chance = random.Random(2)
    with start_photo_app(folder / "rates", count) as belfry:
        headers = {"X-Parse-Application-Id": APP_ID, "X-Parse-Session-Token": belfry.session}
        paths = folder / "paths.txt"
        ids = (post_id(chance.randrange(count)) for _ in range(10_000))
        paths.write_text("\n".join(f"{MOUNT}/classes/Post/{object_id}" for object_id in ids))
        posting = cycling_script(folder, [("", post(READER, chance)) for _ in range(10_000)])
        loads = [
            ("get by id", Load(MOUNT, headers, CYCLING_PATHS % paths, folder), 0.25),
            (
                "20 sorted rows with include",
                Load(MOUNT + find_path({}, order="-createdAt", include="author"), headers, "", folder),
                0.03,
            ),
            ("create", Load(f"{MOUNT}/classes/Post", headers, posting, folder, MANY_CONNECTIONS), 0.07),
        ]
        figures = []
        with start_nginx(folder / "nginx", belfry.call("GET", f"/classes/Post/{post_id(0)}")) as nginx_port:
            for name, load, share in loads:
                progress(f"{name}: nginx and Belfry, in turns.")
                figures += labelled(name, compare_with_nginx(load, nginx_port, belfry, share))
    return figures


def compare_with_nginx(load: Load, nginx_port: int, belfry: Server, share: float) -> list[Figure]:
    nginx, rate = alternating_rates(load, nginx_port, belfry.port)
    cpu_before = cpu_seconds(belfry.pid)
    answered = load.send([belfry.port])
    cpu = (cpu_seconds(belfry.pid) - cpu_before) / answered.count
    return [
        plain("nginx", nginx, "/s"),
        plain("Belfry", rate, "/s"),
        at_least("Belfry / nginx", rate / nginx, share),
        plain("CPU for each", cpu * 1e6, "µs"),
    ]


def run_scaling(folder: Path, posts: int | None) -> list[Figure]:
    many = posts or POSTS
    few = many // 10
    figures = []
    with start_photo_app(folder / "few", few) as small, start_photo_app(folder / "many", many) as large:
        for name, make_path in QUERIES.items():
            chance = random.Random(3)
            paths = [make_path(chance) for _ in range(QUERY_ROUNDS)]
            rounds = [(milliseconds_of(small, path), milliseconds_of(large, path)) for path in paths]
            among_few, among_many = (statistics.median(times) for times in zip(*rounds, strict=True))
            figures += [
                plain(f"{name}: among {few:,}", among_few, "ms"),
                plain(f"{name}: among {many:,}", among_many, "ms"),
                at_most(f"{name}: ratio of the two", among_many / among_few, MAX_GROWTH),
            ]
    return figures


def milliseconds_of(server: Server, path: str) -> float:
    start = time.perf_counter()
    content = server.call_for_bytes("GET", path)[1]
    elapsed = time.perf_counter() - start
    if len(json.loads(content)["results"]) != PAGE:
        raise RuntimeError(f"{path} did not find {PAGE} rows.")
    return elapsed * 1000


def run_file(folder: Path, _posts: int | None) -> list[Figure]:
    sent = hashlib.sha256()
    received = hashlib.sha256()
    with (
        start_photo_app(folder / "file", 0, maxUploadSize=f"{FILE_MEGABYTES}mb") as belfry,
        closing(http.client.HTTPConnection("127.0.0.1", belfry.port, timeout=60)) as connection,
    ):
        heaps = [heap_megabytes(belfry.pid)]

        def pieces() -> Iterator[bytes]:
            for number in range(FILE_MEGABYTES):
                piece = random.Random(number).randbytes(10**6)
                sent.update(piece)
                heaps.append(heap_megabytes(belfry.pid))
                yield piece

        headers = {"X-Parse-Application-Id": APP_ID, "X-Parse-Session-Token": belfry.session}
        length = {"Content-Length": str(FILE_MEGABYTES * 10**6)}
        connection.request("POST", f"{MOUNT}/files/film.mp4", pieces(), headers | length)
        url = json.load(connection.getresponse())["url"]
        connection.request("GET", urllib.parse.urlsplit(url).path)
        response = connection.getresponse()
        while piece := response.read(10**6):
            received.update(piece)
            heaps.append(heap_megabytes(belfry.pid))
    return [
        equal(f"a file of {FILE_MEGABYTES} MB: its hash", received.hexdigest()[:8], sent.hexdigest()[:8]),
        under(f"a file of {FILE_MEGABYTES} MB: growth of the heap", max(heaps) - heaps[0], 40, "MB"),
    ]
