"""After `kill -9` under load, every acknowledged write is there, and no write is there in part."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

from data_harness import Table, relate, related_to, sign_up, transfer, upload
from deployment import APP_ID, CLUSTER
from harness import ANY, Failure, increment
from polling import wait_for

CRASHES = 4


class Writer:
    """Makes one kind of write again and again, and remembers the numbers of those that were acknowledged."""

    def __init__(self, t, client):
        self.t = t
        self.client = client
        self.numbers = itertools.count()
        self.acknowledged = set()

    def write_until_the_crash(self):
        for number in self.numbers:
            try:
                self.write(number)
            except Failure as failure:
                # A reply that is wrong has no cause, unlike a connection that has broken.
                if failure.__cause__ is None:
                    raise
                return
            self.acknowledged.add(number)

    def rows(self, table, **parameters):
        return self.t.master.get(table.path, limit=1_000_000, **parameters).ok(ANY)["results"]


class Creator(Writer):
    def __init__(self, t, client):
        super().__init__(t, client)
        self.notes = Table(t, {})
        t.master.put(self.notes.schema, {"indexes": {"by_label": {"label": 1}}}).ok(ANY)

    def write(self, number):
        self.notes.add("a", {"number": number}, by=self.client)

    def check(self):
        numbers = [row["number"] for row in self.rows(self.notes)]
        assert len(numbers) == len(set(numbers))
        assert self.acknowledged <= set(numbers)
        # This find goes through the index, which must have the same rows.
        self.notes.counts({"label": "a"}, len(numbers))


class Relater(Writer):
    """Each update adds a member to a relation, and counts it in a field of the same row."""

    def __init__(self, t, client):
        super().__init__(t, client)
        self.books = Table(t)
        self.shelf = Table(t).add("x", {"size": 0})

    def write(self, number):
        book = self.books.add("a", {"number": number}, by=self.client)
        self.client.put(self.shelf.path, {"books": relate(book), "size": increment(1)}).ok(ANY)

    def check(self):
        numbers = {row["number"] for row in self.rows(self.books, where=related_to(self.shelf, "books"))}
        assert self.acknowledged <= numbers
        self.t.stored(self.shelf.path, {"size": len(numbers)})


class Payer(Writer):
    """Each transaction moves one coin between two accounts, and records that in another class."""

    def __init__(self, t, client):
        super().__init__(t, client)
        accounts = Table(t)
        self.payer = accounts.add("a", {"coins": 0})
        self.payee = accounts.add("b", {"coins": 0})
        self.payments = Table(t)

    def write(self, number):
        writes = [
            ("PUT", self.payer.path, {"coins": increment(-1)}),
            ("POST", self.payments.path, {"number": number, "parties": relate(self.payer, self.payee)}),
            ("PUT", self.payee.path, {"coins": increment(1)}),
        ]
        items = [{"method": method, "path": self.t.mount + path, "body": body} for method, path, body in writes]
        self.client.post("/batch", {"requests": items, "transaction": True}).ok([{"success": ANY}] * 3)

    def check(self):
        numbers = {row["number"] for row in self.rows(self.payments)}
        assert self.acknowledged <= numbers
        self.t.stored(self.payer.path, {"coins": -len(numbers)})
        self.t.stored(self.payee.path, {"coins": len(numbers)})
        self.payments.counts({"parties": self.payee.pointer}, len(numbers))


class Uploader(Writer):
    """Each file is large enough to be stored in several transactions."""

    def __init__(self, t, client):
        super().__init__(t, client)
        self.files = {}

    def write(self, number):
        self.files[number] = upload(self.client, f"{number}.bin", file_content(number)).expect(201)

    def check(self):
        for number, file in self.files.items():
            assert is_whole(self.t, file["name"], number), file


def file_content(number):
    return random.Random(number).randbytes(2_500_000)


def is_whole(t, name, number):
    return transfer(t.bare, "GET", f"/files/{APP_ID}/{name}").body == file_content(number)


def stored_file_names(deployment):
    """No route lists files, and the name of one whose upload got no reply is known to nobody."""
    name = "convert_from(name, 'UTF8')" if CLUSTER else "CAST(name AS TEXT)"
    count = int(deployment.sql("SELECT count(*) FROM file"))
    return [deployment.sql(f"SELECT {name} FROM file ORDER BY 1 LIMIT 1 OFFSET {n}") for n in range(count)]


def have_reached(writers, goals, runs):
    """A writer that has stopped before the crash has an error to report, which ends the wait too."""
    has_stopped = any(run.done() for run in runs)
    return has_stopped or all(len(writer.acknowledged) >= goal for writer, goal in zip(writers, goals, strict=True))


def test_no_acknowledged_write_is_lost_and_none_is_half_applied(deployment):
    server = deployment.start(limits={"transactionMilliseconds": 30_000})
    t = server.t
    client = sign_up(t).client
    writers = [kind(t, client) for kind in (Creator, Creator, Relater, Relater, Payer, Payer, Uploader, Uploader)]
    for _ in range(CRASHES):
        goals = [len(writer.acknowledged) + 2 for writer in writers]
        with ThreadPoolExecutor(len(writers)) as pool:
            runs = [pool.submit(writer.write_until_the_crash) for writer in writers]
            try:
                wait_for("writes of every kind", partial(have_reached, writers, goals, runs), interval=0.01)
            finally:
                server.kill()
        for run in runs:
            run.result()
        server.restart()
        for writer, goal in zip(writers, goals, strict=True):
            assert len(writer.acknowledged) >= goal
            writer.check()

    for name in stored_file_names(deployment):
        assert is_whole(t, name, int(name.partition("_")[2].removesuffix(".bin"))), name


def test_an_upload_that_a_crash_cuts_short_leaves_no_file(deployment):
    server = deployment.start(fileUpload={"enableForPublic": True})
    content = file_content(0) * 4
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        headers = {**server.t.client.headers, "Content-Length": str(len(content))}
        connection.request("POST", f"{server.t.mount}/files/0.bin", content[:-1], headers)
        wait_for("a part to be stored", lambda: deployment.sql("SELECT count(*) FROM file_chunk") != "0")
        server.kill()
    server.restart()
    assert stored_file_names(deployment) == []
