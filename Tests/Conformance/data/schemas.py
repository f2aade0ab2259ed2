"""Declaring, changing and dropping classes."""

from data_harness import (
    EVERYONE,
    NUMBER,
    OPERATIONS,
    STRING,
    USER_POINTER,
    Table,
    make_role,
    relate,
    related_to,
    sign_up,
)
from harness import ABSENT, CREATED, DELETE, UPDATED, Context, contains, has

BUILT_IN = {"objectId": STRING, "createdAt": {"type": "Date"}, "updatedAt": {"type": "Date"}, "ACL": {"type": "ACL"}}
OPEN = {**dict.fromkeys(OPERATIONS, EVERYONE), "protectedFields": {"*": []}}


def case_declare_a_class(t: Context) -> None:
    boats = Table(t)
    fields = {"skipper": USER_POINTER, "crew": {"type": "Relation", "targetClass": "_User"}, "photo": {"type": "File"}}
    schema = has({"className": boats.name, "fields": {**BUILT_IN, **fields}, "classLevelPermissions": OPEN})
    t.client.post(boats.schema, {"fields": fields}).forbidden()
    t.master.post("/schemas", {"className": boats.name, "fields": fields}).ok(schema)
    t.master.get("/schemas").ok({"results": contains(schema)})
    t.master.post(boats.schema, {}).error(103)
    t.master.post("/schemas/9Lives", {}).error(103)


def case_a_first_write_declares_an_open_class(t: Context) -> None:
    boats = Table(t)
    boats.add("a", {"size": 7}, by=t.client)
    fields = {**BUILT_IN, "label": STRING, "size": NUMBER}
    t.master.get(boats.schema).ok(has({"fields": fields, "classLevelPermissions": OPEN}))


def case_system_classes(t: Context) -> None:
    make_role(t, sign_up(t))
    for name, fields in {
        "_User": {"username": STRING, "password": STRING, "email": STRING, "authData": {"type": "Object"}},
        "_Session": {"user": USER_POINTER, "sessionToken": STRING, "expiresAt": {"type": "Date"}},
        "_Role": {"name": STRING, "users": {"type": "Relation", "targetClass": "_User"}},
    }.items():
        t.master.get(f"/schemas/{name}").ok(has({"fields": has({**BUILT_IN, **fields})}))
    t.master.put("/schemas/_User", {"fields": {"email": DELETE}}).error(136)


def case_permissions_are_replaced_whole(t: Context) -> None:
    boats = Table(t, {})
    stored = {**{operation: {} for operation in OPERATIONS}, "find": EVERYONE, "protectedFields": {}}
    t.master.put(boats.schema, {"classLevelPermissions": {"find": EVERYONE}}).ok(has({"classLevelPermissions": stored}))
    t.master.put(boats.schema, {"fields": {"size": NUMBER}}).ok(has({"classLevelPermissions": stored}))
    t.client.post(boats.path, {"label": "a"}).error(119)


def case_bad_permissions_are_refused(t: Context) -> None:
    boats = Table(t, {})
    for permissions in (
        {"sail": EVERYONE},
        {"find": {"*": False}},
        {"find": {"not a key": True}},
        {"readUserFields": ["label"]},
        {"get": {"pointerFields": ["missing"]}},
        {"protectedFields": {"*": ["missing"]}},
        {"protectedFields": {"*": ["createdAt"]}},
    ):
        t.master.put(boats.schema, {"classLevelPermissions": permissions}).error(107)
    boats.finds({}, "")


def case_required_fields_and_defaults(t: Context) -> None:
    boats = Table(t, {"name": {**STRING, "required": True}, "size": {**NUMBER, "defaultValue": 6}})
    t.client.post(boats.path, {"size": 9}).error(142)
    created = t.client.post(boats.path, {"name": "Petrel"}).expect(201, {**CREATED, "size": 6})
    path = f"{boats.path}/{created['objectId']}"
    t.client.put(path, {"name": DELETE}).error(142)
    t.client.put(path, {"size": DELETE}).ok(UPDATED)
    t.stored(path, {"name": "Petrel", "size": ABSENT})


def case_indexes(t: Context) -> None:
    boats, index = Table(t, {"size": NUMBER}), {"by_size": {"size": -1, "label": 1}}
    t.master.put(boats.schema, {"indexes": index}).ok(has({"indexes": has(index)}))
    t.master.put(boats.schema, {"indexes": index}).error(102)
    t.master.put(boats.schema, {"indexes": {"by_colour": {"colour": 1}}}).error(102)
    t.master.put(boats.schema, {"indexes": {"by_size": DELETE}}).ok(has({}))
    t.master.put(boats.schema, {"indexes": {"by_size": DELETE}}).error(102)


def case_dropping_a_relation_field_forgets_its_members(t: Context) -> None:
    books, shelves = Table(t), Table(t)
    old, new = books.add("a"), books.add("b")
    shelf = shelves.add("x", {"books": relate(old)})
    t.master.put(shelves.schema, {"fields": {"books": DELETE}}).ok(has({"fields": has({"books": ABSENT})}))
    t.stored(shelf.path, {"books": ABSENT})
    t.master.put(shelf.path, {"books": relate(new)}).ok(UPDATED)
    books.finds(related_to(shelf, "books"), "b")


def case_purge_then_drop(t: Context) -> None:
    boats = Table(t)
    boats.add("a", {"size": 7})
    t.master.delete(boats.schema).error(255)
    t.client.delete(f"/purge/{boats.name}").forbidden()
    t.master.delete(f"/purge/{boats.name}").ok({})
    t.master.post(boats.path, {"size": "long"}).error(111)
    t.master.delete(boats.schema).ok({})
    t.master.get(boats.schema).error(103)
    boats.add("b", {"size": "long"})
    boats.finds({}, "b")
