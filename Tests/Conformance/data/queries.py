"""Queries that cross classes, full-text search and aggregates. The plain grammar is in ../cases/queries.py."""

import json

from data_harness import Row, Table, search
from harness import ABSENT, STORED, Context, any_order, between, has, point


def fleet(t: Context) -> tuple[Table, Table, Table, dict[str, Row]]:
    """Boats a and b lie in port p, c in port q, and d nowhere. Trips x, y and z are by a, c and d."""
    ports, boats, trips = Table(t), Table(t), Table(t)
    rows = {"p": ports.add("p", {"depth": 4}), "q": ports.add("q", {"depth": 9})}
    for label, port, size in (("a", "p", 7), ("b", "p", 12), ("c", "q", 20)):
        rows[label] = boats.add(label, {"port": rows[port].pointer, "size": size})
    rows["d"] = boats.add("d", {"size": 5})
    for label, boat, miles in (("x", "a", 7), ("y", "c", 30), ("z", "d", 12)):
        rows[label] = trips.add(label, {"boat": rows[boat].pointer, "miles": miles})
    return ports, boats, trips, rows


def notices(t: Context) -> Table:
    table = Table(t)
    texts = {
        "a": "Ferry delayed",
        "b": "Harbour ferry cancelled",
        "c": "Café opens by the harbour",
        "d": "Ferryman wanted",
    }
    for label, text in texts.items():
        table.add(label, {"text": text, "urgent": label in "bd"})
    return table


# Pointers.


def case_pointer_constraints(t: Context) -> None:
    _, boats, _, rows = fleet(t)
    boats.finds({"port": rows["p"].pointer}, "ab")
    boats.finds({"port": {"$ne": rows["p"].pointer}}, "cd")
    boats.finds({"port": {"$in": [rows["q"].pointer]}}, "c")
    boats.finds({"port": {"$exists": False}}, "d")


def case_arrays_of_pointers(t: Context) -> None:
    _, _, _, rows = fleet(t)
    races, (a, b, c) = Table(t), (rows[label].pointer for label in "abc")
    races.add("r", {"boats": [a, b]})
    races.add("s", {"boats": [b, c]})
    races.finds({"boats": b}, "rs")
    races.finds({"boats": {"$all": [c, b]}}, "s")
    races.finds({"boats": {"$nin": [c]}}, "r")


# Include.


def case_include_on_get_and_find(t: Context) -> None:
    _, boats, _, rows = fleet(t)
    port = {**STORED, **rows["p"].pointer, "__type": "Object", "label": "p", "depth": 4}
    t.client.get(rows["a"].path, include="port").ok({**STORED, "label": "a", "size": 7, "port": port})
    reply = t.client.get(boats.path, where={"size": {"$lt": 15}}, order="size", include="port")
    reply.ok({"results": [has({"port": ABSENT}), has({"port": port}), has({"port": port})]})


def case_include_follows_a_path(t: Context) -> None:
    _, _, _, rows = fleet(t)
    t.client.get(rows["y"].path, include="boat").ok(has({"boat": rows["c"].included({"port": rows["q"].pointer})}))
    deep = rows["c"].included({"port": rows["q"].included({"depth": 9})})
    t.client.get(rows["y"].path, include="boat.port").ok(has({"boat": deep}))


def case_include_keeps_the_order_of_an_array(t: Context) -> None:
    _, _, _, rows = fleet(t)
    race = Table(t).add("r", {"boats": [rows[label].pointer for label in "cac"]})
    t.client.get(race.path, include="boats").ok(has({"boats": [rows[x].included({"label": x}) for x in "cac"]}))


def case_include_drops_a_deleted_target(t: Context) -> None:
    _, _, _, rows = fleet(t)
    race = Table(t).add("r", {"winner": rows["a"].pointer, "boats": [rows["a"].pointer, rows["b"].pointer]})
    t.client.delete(rows["a"].path).ok({})
    t.client.get(race.path).ok(has({"winner": rows["a"].pointer}))
    t.client.get(race.path, include="winner,boats").ok(has({"winner": ABSENT, "boats": [rows["b"].included()]}))


def case_include_all_goes_one_level(t: Context) -> None:
    _, _, trips, rows = fleet(t)
    expected = {"results": [has({"boat": rows["a"].included({"port": rows["p"].pointer})})]}
    t.client.get(trips.path, where={"label": "x"}, include="*").ok(expected)
    t.client.get(trips.path, where={"label": "x"}, includeAll=True).ok(expected)


def case_keys_reach_into_included_rows(t: Context) -> None:
    _, _, _, rows = fleet(t)
    boat = rows["a"].included({"size": 7, "label": ABSENT, "port": ABSENT})
    t.client.get(rows["x"].path, keys="boat.size").ok({**STORED, "boat": boat})
    boat = rows["a"].included({"size": ABSENT, "label": "a"})
    t.client.get(rows["x"].path, include="boat", excludeKeys="boat.size,miles").ok(
        {**STORED, "label": "x", "boat": boat}
    )


# Subqueries.


def case_in_query_and_its_complement(t: Context) -> None:
    ports, boats, _, _ = fleet(t)
    deep = ports.query({"depth": {"$gt": 5}})
    boats.finds({"port": {"$inQuery": deep}}, "c")
    boats.finds({"port": {"$notInQuery": deep}}, "abd")
    boats.finds({"port": {"$inQuery": ports.query({"depth": 0})}}, "")


def case_subqueries_nest(t: Context) -> None:
    ports, boats, trips, _ = fleet(t)
    trips.finds({"boat": {"$inQuery": boats.query({"port": {"$inQuery": ports.query({"depth": 4})}})}}, "x")


def case_select_and_its_complement(t: Context) -> None:
    _, boats, trips, _ = fleet(t)
    boats.finds({"size": {"$select": trips.select("miles")}}, "ab")
    boats.finds({"size": {"$dontSelect": trips.select("miles", {"miles": {"$lt": 10}})}}, "bcd")


def case_select_the_id_inside_a_pointer(t: Context) -> None:
    _, boats, trips, _ = fleet(t)
    boats.finds({"objectId": {"$select": trips.select("boat.objectId", {"miles": {"$gt": 10}})}}, "cd")


def case_malformed_subqueries(t: Context) -> None:
    ports, boats, _, _ = fleet(t)
    t.client.get(boats.path, where={"port": {"$inQuery": {"where": {}}}}).error(102)
    t.client.get(boats.path, where={"size": {"$select": {"query": ports.query()}}}).error(102)


# As the SDKs send them.


def case_android_sends_every_value_as_text(t: Context) -> None:
    ports, boats, _, rows = fleet(t)
    where = json.dumps({"port": {"$inQuery": ports.query()}})
    body = {"_method": "GET", "where": where, "include": "port", "order": "-size", "limit": "1", "skip": "1"}
    t.client.post(boats.path, body).ok({"results": [has({"label": "b", "port": rows["p"].included()})]})


def case_nearest_rows_with_include(t: Context) -> None:
    _, _, _, rows = fleet(t)
    buoys = Table(t)
    for label, latitude in (("c", 41), ("a", 40.01), ("b", 40.1)):
        buoys.add(label, {"at": point(latitude, -8), "boat": rows[label].pointer})
    where = {"at": {"$nearSphere": point(40, -8), "$maxDistanceInKilometers": 50}}
    t.client.get(buoys.path, where=where, include="boat").ok(
        {"results": [has({"boat": rows[x].included()}) for x in "ab"]}
    )


# Full text.


def case_text_matches_whole_words(t: Context) -> None:
    table = notices(t)
    table.finds({"text": search("FERRY")}, "ab")
    table.finds({"text": search("cafe")}, "c")
    table.finds({"text": search("harb")}, "")
    table.finds({"text": search("ferry"), "urgent": True}, "b")
    t.client.get(table.path, where={"text": search(5)}).error(107)


def case_text_terms_phrases_and_exclusions(t: Context) -> None:
    table = notices(t)
    table.finds({"text": search("delayed harbour")}, "abc")
    table.finds({"text": search('"harbour ferry"')}, "b")
    table.finds({"text": search("harbour -ferry")}, "c")


def case_text_score_puts_the_best_first(t: Context) -> None:
    table, score = notices(t), between(0, 1e9)
    reply = t.client.get(table.path, where={"text": search("harbour ferry")}, order="$score", keys="$score,label")
    results = reply.ok({"results": any_order([{**STORED, "label": x, "score": score} for x in "abc"])})["results"]
    reply.check("the best match", "b", results[0]["label"])
    scores = [row["score"] for row in results]
    reply.check("scores, falling", sorted(scores, reverse=True), scores)


# Aggregates.


def case_distinct_is_for_masters(t: Context) -> None:
    _, boats, _, rows = fleet(t)
    path = f"/aggregate/{boats.name}"
    t.client.get(path, distinct="size").forbidden()
    t.master.get(path, distinct="size", where={"size": {"$gt": 10}}).ok({"results": any_order([12, 20])})
    t.read_only.get(path, distinct="port").ok({"results": any_order([rows[x].pointer for x in "pq"])})


def case_a_pipeline_groups_and_counts(t: Context) -> None:
    _, boats, _, rows = fleet(t)
    path, large = f"/aggregate/{boats.name}", {"$match": {"size": {"$gt": 5}}}
    group = {"$group": {"_id": "$port", "boats": {"$sum": 1}, "mean": {"$avg": "$size"}}}
    t.master.get(path, pipeline=[large, group, {"$sort": {"boats": -1}}]).ok(
        {
            "results": [
                {"objectId": rows["p"].id, "boats": 2, "mean": 9.5},
                {"objectId": rows["q"].id, "boats": 1, "mean": 20},
            ]
        }
    )
    t.master.get(path, pipeline=[large, {"$count": "total"}]).ok({"results": [{"total": 3}]})
    t.master.get(path, pipeline=[{"match": {}}]).error(102)
