"""_Role and the hierarchy of roles."""

from data_harness import Table, acl, make_role, relate, related_to, sign_up, unrelate
from harness import STORED, UPDATED, Context, has, unique


def case_a_client_creates_a_role(t: Context) -> None:
    ana = sign_up(t)
    role = make_role(t, ana, by=ana.client)
    expected = {
        **STORED,
        "name": role.name,
        **acl(["*"]),
        "users": {"__type": "Relation", "className": "_User"},
        "roles": {"__type": "Relation", "className": "_Role"},
    }
    t.client.get(f"/roles/{role.id}").ok(expected)
    t.client.get("/classes/_Role", where={"name": role.name}).ok({"results": [expected]})


def case_a_role_needs_an_acl_and_a_free_name(t: Context) -> None:
    t.master.post("/roles", {"name": unique("Role")}).error(111)
    t.master.post("/roles", acl(["*"])).error(111)
    t.master.post("/roles", {"name": make_role(t).name, **acl(["*"])}).error(137)


def case_members_get_the_rights_of_the_role(t: Context) -> None:
    ana, bo = sign_up(t), sign_up(t)
    role = make_role(t, ana)
    row = Table(t).add("a", acl([role.key], [role.key]))
    ana.client.put(row.path, {"label": "b"}).ok(UPDATED)
    ana.client.get(row.path).ok(has({"label": "b"}))
    bo.client.get(row.path).error(101)


def case_joining_and_leaving_apply_at_once(t: Context) -> None:
    notes, ana, role = Table(t), sign_up(t), make_role(t)
    notes.add("a", acl([role.key]))
    notes.finds({}, "", by=ana.client)
    t.master.put(role.path, {"users": relate(ana)}).ok(UPDATED)
    notes.finds({}, "a", by=ana.client)
    t.master.put(role.path, {"users": unrelate(ana)}).ok(UPDATED)
    notes.finds({}, "", by=ana.client)


def case_rights_flow_to_the_roles_that_a_role_holds(t: Context) -> None:
    notes, ana, bo, cy = Table(t), sign_up(t), sign_up(t), sign_up(t)
    admins = make_role(t, ana)
    moderators = make_role(t, bo, admins)
    members = make_role(t, cy, moderators)
    for label, role in (("a", admins), ("b", moderators), ("c", members)):
        notes.add(label, acl([role.key]))
    for account, labels in ((ana, "abc"), (bo, "bc"), (cy, "c")):
        notes.finds({}, labels, by=account.client)


def case_the_acl_of_a_role_guards_its_members(t: Context) -> None:
    ana, bo = sign_up(t), sign_up(t)
    role = make_role(t, fields=acl(["*"], [ana.id]))
    bo.client.put(role.path, {"users": relate(bo)}).error(101)
    t.master.get("/users", where=related_to(role, "users")).ok({"results": []})
    ana.client.put(role.path, {"users": relate(bo)}).ok(UPDATED)
    t.master.get("/users", where=related_to(role, "users")).ok({"results": [has({"objectId": bo.id})]})


def case_the_roles_of_a_user_are_the_direct_ones(t: Context) -> None:
    ana = sign_up(t)
    inner = make_role(t, ana)
    outer = make_role(t, inner)
    ana.client.get("/roles", where={"users": ana.pointer}).ok({"results": [has({"name": inner.name})]})
    ana.client.get("/roles", where={"roles": inner.pointer}).ok({"results": [has({"name": outer.name})]})
