"""Indexes, seen through `explain`: which one a find uses, and how many rows it reads."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from data_harness import NUMBER, Table
from deployment import CLUSTER, psql
from harness import ANY, date, point, user
from polling import wait_for

POSTS = "/classes/Post"
ROWS = 600
INSTALLATIONS = "/classes/_Installation"


def store(t, path, rows):
    for start in range(0, len(rows), 300):
        requests = [{"method": "POST", "path": f"/parse{path}", "body": row} for row in rows[start : start + 300]]
        assert all("success" in item for item in t.master.post("/batch", {"requests": requests}).ok(ANY))


def explain(t, path, where=None, **params):
    (explanation,) = t.master.get(path, where=where or {}, explain=True, **params).ok(ANY)["results"]
    return explanation


def values(client, path, field, where=None, **params):
    return [row.get(field) for row in client.get(path, where=where or {}, **params).ok(ANY)["results"]]


def index(t, class_name, **indexes):
    t.master.put(f"/schemas/{class_name}", {"indexes": indexes}).ok(ANY)


@pytest.fixture(scope="module")
def posts(server):
    """Posts by 40 authors, along a line from the South Pole across the date line to the North Pole."""
    t = server.t
    rows = [
        {
            "n": n,
            "author": user(f"u{n % 40}"),
            "score": n * 7 % ROWS,
            "state": ["draft", "live", "gone"][n % 3],
            "tags": [f"t{n % 50}", f"t{n % 7}"],
            "place": point(n * 180 / (ROWS - 1) - 90, 179.9 if n % 2 else -179.9),
        }
        for n in range(ROWS)
    ]
    store(t, POSTS, rows)
    index(t, "Post", byScore={"score": 1}, byState={"state": 1, "n": -1}, byTag={"tags": 1}, sync={"updatedAt": 1})
    store(t, "/classes/Follow", [{"from": user("u0"), "to": user(f"u{n}")} for n in range(1, 11)])
    return t


FOLLOWED = {"$select": {"query": {"className": "Follow", "where": {"from": user("u0")}}, "key": "to"}}
TIMELINE = {"$or": [{"author": FOLLOWED}, {"author": user("u0")}]}
LONG_AGO = date("2001-01-01T00:00:00.000Z")


@pytest.mark.parametrize(
    ("where", "order", "name"),
    [
        ({}, "-createdAt", "createdAt"),
        ({}, "objectId", "objectId"),
        ({}, "-score", "byScore"),
        ({"score": {"$gte": 100, "$lt": 500}}, "score", "byScore"),
        ({"score": {"$gt": 100}}, "", "byScore"),
        ({"state": "live"}, "-n", "byState"),
        ({"state": {"$in": ["live", "draft"]}, "n": {"$gt": 50}}, "n", "byState"),
        ({"tags": "t3"}, "-createdAt", "byTag"),
        ({"updatedAt": {"$gt": LONG_AGO}}, "updatedAt", "sync"),
        ({"author": user("u3")}, "", "author"),
        (TIMELINE, "-createdAt", "author"),
        ({**TIMELINE, "createdAt": {"$gt": LONG_AGO}}, "-createdAt", "author"),
        ({"place": {"$nearSphere": point(90, 0)}}, "", "place"),
        ({"place": {"$nearSphere": point(3, 180), "$maxDistanceInKilometers": 2000}}, "", "place"),
        ({"place": {"$within": {"$box": [point(-60, 170), point(60, 180)]}}}, "", "place"),
        ({"place": {"$geoWithin": {"$centerSphere": [point(-90, 0), 0.5]}}}, "", "place"),
    ],
)
def test_a_small_find_reads_only_the_rows_that_it_returns_in_one_transaction(posts, where, order, name):
    explanation = explain(posts, POSTS, where, order=order, limit=10)
    assert explanation["plan"]["indexes"] == [name]
    assert explanation["plan"]["givesOrder"]
    assert (explanation["rowsFound"], explanation["rowsRead"], explanation["transactions"]) == (10, 10, 1)


def test_a_timeline_merges_one_range_for_each_author(posts):
    assert explain(posts, POSTS, TIMELINE, order="-createdAt", limit=20) == {
        "className": "Post",
        "plan": {"method": "range", "indexes": ["author"], "fields": ["author"], "ranges": 11, "givesOrder": True},
        "otherPlans": [],
        "order": ["-createdAt"],
        "rowsRead": 20,
        "rowsFound": 20,
        "transactions": 1,
    }
    newest = [n for n in reversed(range(ROWS)) if n % 40 <= 10]
    assert values(posts.client, POSTS, "n", TIMELINE, order="-createdAt", limit=20, skip=5) == newest[5:25]


def test_the_nearest_places_lie_on_both_sides_of_the_date_line(posts):
    near = {"place": {"$nearSphere": point(0.1, 180)}}
    assert values(posts.client, POSTS, "n", near, limit=4) == [300, 299, 301, 298]


def test_a_find_that_no_index_serves_is_a_scan(posts):
    explanation = explain(posts, POSTS, {"n": {"$ne": 5}}, order="n", limit=1)
    assert (explanation["plan"]["method"], explanation["rowsRead"]) == ("scan", ROWS)
    assert explanation["transactions"] > 1


def test_a_narrow_index_wins_over_one_that_gives_the_order(posts):
    explanation = explain(posts, POSTS, {"score": {"$lt": 3}}, order="-createdAt", limit=20)
    assert (explanation["plan"]["indexes"], explanation["rowsRead"]) == (["byScore"], 3)
    assert [plan["indexes"] for plan in explanation["otherPlans"]] == [["createdAt"]]


def test_a_count_uses_an_index(posts):
    explanation = explain(posts, POSTS, {"author": user("u3")}, count=1, limit=0)
    assert (explanation["plan"]["indexes"], explanation["rowsRead"], explanation["rowsFound"]) == (["author"], 15, 15)


@pytest.mark.parametrize(("where", "order"), [({"score": {"$gt": 300}}, ""), ({}, "state"), ({}, "-state")])
def test_pages_join_up_whatever_the_limit(posts, where, order):
    whole = values(posts.client, POSTS, "n", where, order=order, limit=ROWS)
    pages = [values(posts.client, POSTS, "n", where, order=order, limit=70, skip=skip) for skip in range(0, ROWS, 70)]
    assert [n for page in pages for n in page] == whole
    assert len(set(whole)) == len(whole) >= 299


def test_explain_is_for_masters_and_a_hint_changes_nothing(posts):
    posts.client.get(POSTS, explain=True).error(119)
    assert len(values(posts.client, POSTS, "n", explain=False, limit=2)) == 2
    assert explain(posts, POSTS, {"tags": "t3"}, hint="byScore") == explain(posts, POSTS, {"tags": "t3"})


@pytest.mark.parametrize(
    ("class_name", "field"),
    [("_User", "username"), ("_User", "email"), ("_Role", "name"), ("_Product", "productIdentifier")],
)
def test_built_in_names_are_found_by_an_index(t, class_name, field):
    assert explain(t, f"/classes/{class_name}", {field: "x"})["plan"]["indexes"] == [field]


def test_rows_that_are_older_than_a_pointer_column_are_still_found_by_null(t):
    table = Table(t)
    table.add("a")
    table.add("b", {"owner": user("ann")})
    table.finds({"owner": None}, "a")
    table.finds({"owner": {"$in": [None, user("ann")]}}, "ab")
    table.finds({"owner": user("ann")}, "b")
    assert explain(t, table.path, {"owner": user("ann")})["plan"]["indexes"] == ["owner"]


def test_an_index_does_not_give_away_the_order_of_a_protected_field(t):
    table = Table(t, {"team": NUMBER, "salary": NUMBER}, protectedFields={"*": ["salary"]})
    index(t, table.name, byTeam={"team": 1, "salary": 1})
    for label, salary in zip("abc", (3, 1, 2), strict=True):
        table.add(label, {"team": 1, "salary": salary})
    table.lists({"team": 1}, "abc")


def test_a_direction_must_be_one_or_minus_one(t):
    table = Table(t, {"score": NUMBER})
    t.master.put(table.schema, {"indexes": {"byScore": {"score": "desc"}}}).error(102)


def test_large_rows_all_come_in_order(t):
    table = Table(t)
    for label in "abcde":
        table.add(label, {"text": "x" * 600_000})
    table.lists({}, "dcba", order="-label", skip=1, keys="label")


def test_an_index_that_is_built_beside_writes_on_another_replica_misses_no_row(deployment):
    builder, writer = deployment.start().t, deployment.start().t
    store(builder, POSTS, [{"score": 1} for _ in range(1100)])
    ids = values(builder.master, POSTS, "objectId", limit=1100)[::40]

    def write(object_id):
        writer.master.put(f"{POSTS}/{object_id}", {"score": 2}).ok(ANY)
        writer.master.post(POSTS, {"score": 2}).expect(201)

    with ThreadPoolExecutor(4) as pool:
        writes = pool.map(write, ids)
        index(builder, "Post", byScore={"score": 1})
        list(writes)
    explanation = explain(writer, POSTS, {"score": 2})
    assert (explanation["plan"]["indexes"], explanation["rowsFound"]) == (["byScore"], 2 * len(ids))
    assert deployment.sql("SELECT count(*) FROM index_entry") == str(1100 + len(ids))


def test_a_build_that_a_crash_has_cut_short_is_finished_after_a_start(deployment):
    server = deployment.start()
    store(server.t, POSTS, [{"score": n} for n in range(30)])
    index(server.t, "Post", byScore={"score": 1})
    server.kill()
    deployment.sql("DELETE FROM index_entry")
    deployment.sql("UPDATE index_state SET state = 1, built_through = 0")
    server.restart()
    wait_for("the index", lambda: explain(server.t, POSTS, order="score")["plan"]["indexes"] == ["byScore"])
    assert values(server.t.master, POSTS, "score", order="-score", limit=3) == [29, 28, 27]


def test_installations_that_an_older_release_writes_are_found_and_then_indexed(deployment):
    server = deployment.start()
    t = server.t
    store(t, "/installations", [{"deviceType": "ios", "installationId": f"i{n}", "badge": n} for n in range(20)])
    index(t, "_Installation", byBadge={"badge": -1})
    t.master.post("/installations", {"deviceType": "ios", "installationId": "new", "badge": 50}).expect(201)
    top = {"where": {"badge": {"$gt": 10}}, "order": "-badge", "limit": 2}
    explanation = explain(t, INSTALLATIONS, **top)
    assert (explanation["plan"]["indexes"], explanation["rowsRead"]) == (["byBadge"], 2)

    statement = "UPDATE installation SET body = {} WHERE id = 1"
    if CLUSTER:
        psql(deployment.database, "SET search_path = belfry_push; " + statement.format("""'{"badge":99}'"""))
    else:
        with closing(sqlite3.connect(f"{deployment.database}/push.sqlite", isolation_level=None)) as connection:
            connection.execute(statement.format("?"), [b'{"badge":99}'])
    assert values(t.master, INSTALLATIONS, "badge", **top) == [99, 50]
    assert explain(t, INSTALLATIONS, **top)["plan"]["method"] == "scan"

    server.restart()
    wait_for("the index", lambda: explain(t, INSTALLATIONS, **top)["plan"]["indexes"] == ["byBadge"])
    assert values(t.master, INSTALLATIONS, "badge", **top) == [99, 50]
