"""Relation fields: many-to-many links kept beside the rows."""

from data_harness import Row, Table, acl, relate, related_to, sign_up, unrelate
from harness import STORED, UPDATED, Context, has


def library(t: Context) -> tuple[Table, Table, dict[str, Row]]:
    """Shelf x holds books a and b, shelf y holds b and c, shelf z and book d are on their own."""
    books, shelves = Table(t), Table(t)
    rows = {label: books.add(label, {"pages": 100 * n}) for n, label in enumerate("abcd", 1)}
    rows["x"] = shelves.add("x", {"books": relate(rows["a"], rows["b"])})
    rows["y"] = shelves.add("y", {"books": relate(rows["b"], rows["c"])})
    rows["z"] = shelves.add("z")
    return books, shelves, rows


def case_every_row_shows_a_stub(t: Context) -> None:
    books, shelves, rows = library(t)
    stub = {"__type": "Relation", "className": books.name}
    t.client.get(rows["x"].path).ok({**STORED, "label": "x", "books": stub})
    t.client.get(rows["z"].path).ok({**STORED, "label": "z", "books": stub})
    field = {"type": "Relation", "targetClass": books.name}
    t.master.get(shelves.schema).ok(has({"fields": has({"books": field})}))


def case_members(t: Context) -> None:
    books, _, rows = library(t)
    books.finds(related_to(rows["x"], "books"), "ab")
    books.finds(related_to(rows["z"], "books"), "")
    books.counts(related_to(rows["y"], "books"), 2)


def case_add_and_remove_are_set_operations(t: Context) -> None:
    books, _, rows = library(t)
    t.client.put(rows["x"].path, {"books": relate(rows["b"], rows["d"])}).ok(UPDATED)
    books.finds(related_to(rows["x"], "books"), "abd")
    t.client.put(rows["x"].path, {"books": unrelate(rows["b"], rows["c"])}).ok(UPDATED)
    books.finds(related_to(rows["x"], "books"), "ad")
    books.finds(related_to(rows["y"], "books"), "bc")


def case_batch_operator_adds_and_removes(t: Context) -> None:
    books, _, rows = library(t)
    change = {"__op": "Batch", "ops": [relate(rows["d"]), unrelate(rows["a"])]}
    t.client.put(rows["x"].path, {"books": change, "label": "w"}).ok(UPDATED)
    books.finds(related_to(rows["x"], "books"), "bd")
    t.stored(rows["x"].path, {"label": "w"})


def case_members_can_be_filtered_sorted_and_paged(t: Context) -> None:
    books, _, rows = library(t)
    t.client.put(rows["x"].path, {"books": relate(rows["d"])}).ok(UPDATED)
    members = related_to(rows["x"], "books")
    books.finds({**members, "pages": {"$gt": 100}}, "bd")
    books.lists(members, "ba", order="-pages", skip=1, limit=2)


def case_owners_of_a_member(t: Context) -> None:
    _, shelves, rows = library(t)
    shelves.finds({"books": rows["b"].pointer}, "xy")
    shelves.finds({"books": {"$in": [rows["a"].pointer, rows["d"].pointer]}}, "x")
    shelves.finds({"books": {"$ne": rows["a"].pointer}}, "yz")
    shelves.finds({"books": {"$nin": [rows["a"].pointer, rows["c"].pointer]}}, "z")


def case_owners_by_subquery(t: Context) -> None:
    books, shelves, _ = library(t)
    shelves.finds({"books": {"$inQuery": books.query({"pages": {"$gte": 300}})}}, "y")


def case_the_target_class_is_locked(t: Context) -> None:
    books, _, rows = library(t)
    t.client.put(rows["x"].path, {"books": relate(rows["y"])}).error(111)
    t.client.put(rows["x"].path, {"books": [rows["c"].pointer]}).error(111)
    t.client.put(rows["x"].path, {"label": relate(rows["c"])}).error(111)
    books.finds(related_to(rows["x"], "books"), "ab")


def case_redirect_finds_the_target_class(t: Context) -> None:
    books, shelves, rows = library(t)
    where = related_to(rows["x"], "books")
    reply = t.client.get(shelves.path, where=where, redirectClassNameForKey="books", order="pages")
    reply.ok(has({"results": [has({"className": books.name, "label": label}) for label in "ab"]}))


def case_acls_guard_the_owner_and_the_members(t: Context) -> None:
    books, shelves, ana = Table(t), Table(t), sign_up(t)
    shared, private, other = books.add("a"), books.add("b", acl([ana.id])), books.add("c")
    shelf = shelves.add("x", {"books": relate(shared, private), **acl(["*"], [ana.id])})
    t.client.put(shelf.path, {"books": relate(other)}).error(101)
    books.finds(related_to(shelf, "books"), "a")
    books.finds(related_to(shelf, "books"), "ab", by=ana.client)
