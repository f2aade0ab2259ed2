"""ACLs, class-level permissions, pointer permissions and protected fields."""

from data_harness import (
    ARRAY,
    NUMBER,
    OPERATIONS,
    SIGNED_IN,
    STRING,
    USER_POINTER,
    Table,
    acl,
    make_role,
    sign_up,
    sign_up_anonymously,
)
from harness import ABSENT, CREATED, UPDATED, Context, has

CLOSED = {operation: {} for operation in OPERATIONS}

# ACLs.


def case_acl_decides_who_reads(t: Context) -> None:
    notes, ana, bo = Table(t), sign_up(t), sign_up(t)
    notes.add("o")
    notes.add("p", acl(["*"]))
    notes.add("m", {"ACL": {}})
    private = notes.add("a", acl([ana.id]))
    for client, labels in ((t.client, "op"), (bo.client, "op"), (ana.client, "opa"), (t.master, "opma")):
        notes.finds({}, labels, by=client)
        notes.counts({}, len(labels), by=client)
    bo.client.get(private.path).error(101)
    ana.client.get(private.path).ok(has(acl([ana.id])))


def case_acl_decides_who_writes(t: Context) -> None:
    ana, bo = sign_up(t), sign_up(t)
    row = Table(t).add("a", acl(["*"], [ana.id]))
    for client in (t.client, bo.client):
        client.put(row.path, {"label": "b"}).error(101)
        client.delete(row.path).error(101)
    t.stored(row.path, {"label": "a"})
    ana.client.put(row.path, {"label": "c"}).ok(UPDATED)
    ana.client.delete(row.path).ok({})


def case_write_does_not_imply_read(t: Context) -> None:
    ana = sign_up(t)
    row = Table(t).add("a", acl(write=[ana.id]))
    ana.client.get(row.path).error(101)
    ana.client.put(row.path, {"label": "b"}).ok(UPDATED)
    t.stored(row.path, {"label": "b"})


def case_a_new_acl_replaces_the_old(t: Context) -> None:
    ana, bo = sign_up(t), sign_up(t)
    row = Table(t).add("a", acl([ana.id], [ana.id]), by=ana.client)
    ana.client.put(row.path, {"ACL": {bo.id: {"read": True, "write": False}}}).ok(UPDATED)
    ana.client.get(row.path).error(101)
    bo.client.get(row.path).ok(has(acl([bo.id])))


def case_hidden_rows_do_not_use_up_a_page(t: Context) -> None:
    notes = Table(t)
    for label in "abcdef":
        notes.add(label, {"ACL": {}} if label in "acd" else {})
    notes.lists({}, "be", order="label", limit=2)
    notes.lists({}, "f", order="label", skip=2)


def case_include_and_subqueries_obey_acls(t: Context) -> None:
    notes, links, ana = Table(t), Table(t), sign_up(t)
    private = notes.add("a", acl([ana.id]))
    link = links.add("x", {"note": private.pointer})
    t.client.get(link.path, include="note").ok(has({"note": ABSENT}))
    ana.client.get(link.path, include="note").ok(has({"note": private.included()}))
    links.finds({"note": {"$inQuery": notes.query()}}, "")
    links.finds({"note": {"$inQuery": notes.query()}}, "x", by=ana.client)


# Class-level permissions.


def case_each_operation_has_its_own_permission(t: Context) -> None:
    notes = Table(t, {})
    row = notes.add("a")
    calls = {
        "find": lambda: t.client.get(notes.path),
        "count": lambda: t.client.get(notes.path, count=1, limit=0),
        "get": lambda: t.client.get(row.path),
        "create": lambda: t.client.post(notes.path, {"label": "b"}),
        "update": lambda: t.client.put(row.path, {"label": "c"}),
        "delete": lambda: t.client.delete(row.path),
    }
    for allowed in calls:
        notes.permit(**{operation: {} for operation in OPERATIONS if operation != allowed})
        for operation, call in calls.items():
            if operation == allowed:
                call().expect(201 if operation == "create" else 200)
            else:
                call().error(119)


def case_add_field(t: Context) -> None:
    notes = Table(t, addField={})
    row = notes.add("a", acl(["*"], ["*"]), by=t.client)
    t.client.post(notes.path, {"extra": 1}).error(119)
    t.client.put(row.path, {"extra": 1}).error(119)
    t.master.put(row.path, {"extra": 1}).ok(UPDATED)
    t.client.put(row.path, {"extra": 2}).ok(UPDATED)


def case_granted_to_a_user_or_a_role(t: Context) -> None:
    ana, bo, cy = sign_up(t), sign_up(t), sign_up(t)
    notes = Table(t, find={ana.id: True, make_role(t, bo).key: True})
    notes.add("a")
    for client in (ana.client, bo.client, t.master):
        notes.finds({}, "a", by=client)
    for client in (cy.client, t.client):
        client.get(notes.path).error(119)


def case_requires_authentication(t: Context) -> None:
    notes = Table(t, find=SIGNED_IN, create=SIGNED_IN)
    t.client.get(notes.path).error(101)
    t.client.post(notes.path, {"label": "x"}).error(101)
    notes.add("a", by=sign_up(t).client)
    notes.finds({}, "a", by=sign_up_anonymously(t).client)


def case_class_and_row_must_both_agree(t: Context) -> None:
    ana, bo = sign_up(t), sign_up(t)
    row = Table(t, get={ana.id: True}).add("a", acl([bo.id]))
    ana.client.get(row.path).error(101)
    bo.client.get(row.path).error(119)


def case_a_find_by_id_alone_is_a_get(t: Context) -> None:
    notes = Table(t, find={})
    row = notes.add("a")
    notes.finds({"objectId": row.id}, "a", limit=1)
    t.client.get(notes.path, where={"objectId": row.id, "label": "a"}).error(119)


def case_include_needs_get_and_a_subquery_needs_find(t: Context) -> None:
    notes, links = Table(t, find={}), Table(t)
    note = notes.add("a")
    link = links.add("x", {"note": note.pointer})
    t.client.get(link.path, include="note").ok(has({"note": note.included()}))
    t.client.get(links.path, where={"note": {"$inQuery": notes.query()}}).error(119)
    notes.permit(get={})
    t.client.get(link.path, include="note").error(119)
    links.finds({"note": {"$inQuery": notes.query()}}, "x")


# Pointer permissions.


def case_read_and_write_user_fields(t: Context) -> None:
    fields = {"sender": USER_POINTER, "readers": ARRAY}
    mail = Table(t, fields, **CLOSED, readUserFields=["sender", "readers"], writeUserFields=["sender"])
    ana, bo, cy = sign_up(t), sign_up(t), sign_up(t)
    row = mail.add("a", {"sender": ana.pointer, "readers": [bo.pointer]})
    for client, labels in ((ana.client, "a"), (bo.client, "a"), (cy.client, ""), (t.client, "")):
        mail.finds({}, labels, by=client)
    cy.client.get(row.path).error(101)
    bo.client.put(row.path, {"label": "b"}).error(101)
    ana.client.post(mail.path, {"sender": ana.pointer}).error(119)
    ana.client.put(row.path, {"label": "c"}).ok(UPDATED)
    ana.client.delete(row.path).ok({})


def case_pointer_fields_for_one_operation(t: Context) -> None:
    ana, bo = sign_up(t), sign_up(t)
    row = Table(t, {"owner": USER_POINTER}, delete={"pointerFields": ["owner"]}).add("a", {"owner": ana.pointer})
    bo.client.put(row.path, {"label": "b"}).ok(UPDATED)
    bo.client.delete(row.path).error(101)
    ana.client.delete(row.path).ok({})


# Protected fields.


def case_protected_fields_are_left_out_but_writable(t: Context) -> None:
    staff, links = Table(t, {"pay": NUMBER}, protectedFields={"*": ["pay"]}), Table(t)
    t.client.post(staff.path, {"label": "b", "pay": 1}).expect(201, CREATED)
    row = staff.add("a", {"pay": 40})
    t.client.get(row.path).ok(has({"label": "a", "pay": ABSENT}))
    t.client.get(staff.path, keys="pay").ok({"results": [has({"pay": ABSENT})] * 2})
    t.client.get(links.add("x", {"who": row.pointer}).path, include="who").ok(
        has({"who": row.included({"pay": ABSENT})})
    )
    t.client.get(staff.path, where={"pay": {"$gt": 10}}).error(119)
    t.client.put(row.path, {"pay": 41}).ok(UPDATED)
    t.stored(row.path, {"pay": 41})


def case_a_field_is_hidden_only_if_every_group_of_the_caller_hides_it(t: Context) -> None:
    ana, bo, cy = sign_up(t), sign_up(t), sign_up(t)
    fields = {"pay": NUMBER, "phone": STRING, "owner": USER_POINTER}
    groups = {"*": ["pay", "phone"], "authenticated": ["pay"], make_role(t, bo).key: [], "userField:owner": []}
    row = Table(t, fields, protectedFields=groups).add("a", {"pay": 40, "phone": "555", "owner": cy.pointer})
    t.client.get(row.path).ok(has({"pay": ABSENT, "phone": ABSENT}))
    ana.client.get(row.path).ok(has({"pay": ABSENT, "phone": "555"}))
    for client in (bo.client, cy.client):
        client.get(row.path).ok(has({"pay": 40, "phone": "555"}))
