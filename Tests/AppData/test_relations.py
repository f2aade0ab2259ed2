"""Relations: bad requests, emptying one, and what becomes of its members when a row, a field or a class goes."""

import pytest
from data_harness import Table, relate, related_to, unrelate
from harness import ANY, DELETE, STORED, UPDATED, array_op, has


class Library:
    """The shelf x holds the books a and b. The book c is on no shelf."""

    def __init__(self, t):
        self.books = Table(t)
        self.shelves = Table(t)
        self.a, self.b, self.c = (self.books.add(label) for label in "abc")
        self.shelf = self.shelves.add("x", {"books": relate(self.a, self.b)})

    def holds(self, labels):
        self.books.finds(related_to(self.shelf, "books"), labels)


@pytest.fixture
def library(t):
    return Library(t)


def test_a_malformed_relatedTo_is_refused(t, library):
    owner = library.shelf.pointer
    for operand in (
        None,
        "books",
        [],
        {},
        {"object": owner},
        {"key": "books"},
        {"object": owner, "key": 5},
        {"object": library.shelf.id, "key": "books"},
        {"object": {"__type": "Pointer", "className": library.shelves.name}, "key": "books"},
    ):
        t.client.get(library.books.path, where={"$relatedTo": operand}).error(102)


@pytest.mark.parametrize("operator", ["AddRelation", "RemoveRelation"])
def test_a_change_without_objects_does_nothing(t, library, operator):
    t.client.put(library.shelf.path, {"books": array_op(operator), "others": array_op(operator)}).ok(UPDATED)
    t.client.get(library.shelf.path).ok({**STORED, "label": "x", "books": ANY})
    library.shelves.add("y", {"books": array_op(operator)}, by=t.client)
    library.holds("ab")


def test_a_change_takes_only_pointers_of_one_class(t, library):
    for objects in ([library.c.id], [None], [{"objectId": library.c.id}], [library.c.pointer, library.shelf.pointer]):
        reply = t.client.put(library.shelf.path, {"books": array_op("AddRelation", *objects)})
        assert reply.body.get("code") in (107, 111), reply
    library.holds("ab")


def test_delete_empties_the_relation_of_that_row_alone(t, library):
    other = library.shelves.add("y", {"books": relate(library.a)})
    t.client.put(library.shelf.path, {"books": DELETE}).ok(UPDATED)
    library.holds("")
    library.books.finds(related_to(other, "books"), "a")
    t.client.put(library.shelf.path, {"books": relate(library.c)}).ok(UPDATED)
    library.holds("c")


def test_the_operators_of_a_batch_apply_in_order(t, library):
    change = {"__op": "Batch", "ops": [relate(library.c), unrelate(library.c, library.a), relate(library.a)]}
    t.client.put(library.shelf.path, {"books": change}).ok(UPDATED)
    library.holds("ab")


def test_all_and_exists_are_refused_on_a_relation(t, library):
    for constraint in ({"$all": [library.a.pointer]}, {"$exists": True}, {"$exists": False}):
        t.client.get(library.shelves.path, where={"books": constraint}).error(102)


def test_a_row_that_was_read_can_be_saved_again_with_its_stub(t, library):
    stub = t.client.get(library.shelf.path).ok(ANY)["books"]
    t.client.put(library.shelf.path, {"books": stub, "label": "y"}).ok(UPDATED)
    library.holds("ab")


def test_a_refused_write_leaves_the_relation_as_it_was(t, library):
    t.client.put(library.shelf.path, {"books": relate(library.c), "label": 5}).error(111)
    t.client.put(library.shelf.path, {"books": unrelate(library.a), "label": array_op("Add", 1)}).error(111)
    library.holds("ab")


def test_a_deleted_member_does_not_count(t, library):
    t.client.delete(library.a.path).ok({})
    library.holds("b")
    library.books.counts(related_to(library.shelf, "books"), 1)


def test_a_dropped_field_forgets_its_members(t, library):
    t.master.put(library.shelves.schema, {"fields": {"books": DELETE}}).ok(ANY)
    t.client.put(library.shelf.path, {"books": relate(library.c)}).ok(UPDATED)
    library.holds("c")


def test_a_relation_works_inside_or_and_inside_a_subquery(t, library):
    members = related_to(library.shelf, "books")
    library.books.finds({"$or": [{**members, "label": "a"}, {"label": "c"}]}, "ac")
    library.books.finds({"$nor": [members]}, "c")
    reviews = Table(t)
    reviews.add("p", {"book": library.a.pointer})
    reviews.add("q", {"book": library.c.pointer})
    reviews.finds({"book": {"$inQuery": library.books.query(members)}}, "p")


@pytest.mark.parametrize("removal", ["delete", "purge"])
def test_members_go_with_their_owner(deployment, removal):
    t = deployment.start().t
    library = Library(t)
    assert deployment.sql("SELECT count(*) FROM relation") == "2"
    t.master.delete(library.shelf.path if removal == "delete" else f"/purge/{library.shelves.name}").ok({})
    assert deployment.sql("SELECT count(*) FROM relation") == "0"
    library.shelves.add("y")
    library.shelves.finds({"books": library.a.pointer}, "")
    t.client.get(library.a.path).ok(has({"label": "a"}))
