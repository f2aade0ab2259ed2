"""A person's export and erasure, named by their user."""

from data_harness import Table, download, make_role, relate, related_to, sign_up, upload
from harness import ABSENT, any_order, has, unique

SETTINGS = {"apiKeys": [{"name": "devices", "key": "the-devices-key", "scopes": ["installations", "analytics"]}]}


class Member:
    """A user with a phone, a post, a file and a role."""

    def __init__(self, t, posts):
        self.phone = unique("phone")
        self.account = sign_up(t, {"email": f"{unique()}@example.com"}, by=t.as_device(self.phone))
        installation = {"installationId": self.phone, "deviceType": "ios", "user": self.account.pointer}
        self.account.client.post("/installations", installation).expect(201)
        t.as_device(self.phone).post("/events/opened", {}).ok({})
        self.post = posts.add("p", {"author": self.account.pointer}, by=self.account.client)
        self.file = upload(self.account.client, "note.txt", b"mine").expect(201)
        self.role = make_role(t, self.account)


def test_an_export_has_all_of_one_user_and_no_credential(t):
    posts = Table(t)
    ana = Member(t, posts)
    bo = Member(t, posts)
    mention = posts.add("m", {"author": bo.account.pointer, "about": ana.account.pointer})

    reply = t.read_only.post("/privacy/export", {"userId": ana.account.id})
    reply.ok({
        "results": [has({"installationId": ana.phone, "events": [has({})]})],
        "user": has({"username": ana.account.username, "password": ABSENT}),
        "sessions": [has({"installationId": ana.phone, "sessionToken": ABSENT})],
        "roles": [ana.role.name],
        "rows": any_order([has({"className": posts.name, "objectId": row.id}) for row in (ana.post, mention)]),
        "files": [{**ana.file, "size": 4}],
    })  # fmt: skip
    assert ana.account.token not in str(reply.body)


def test_an_erasure_deletes_the_account_and_only_the_rows_and_files_that_it_names(t):
    posts = Table(t)
    ana = Member(t, posts)
    bo = Member(t, posts)
    mention = posts.add("m", {"about": ana.account.pointer, "likes": relate(ana.account, bo.account)})
    left = {f"{posts.name}.about": 1}

    first = t.master.post("/privacy/erase", {"userId": ana.account.id})
    first.ok(has({"users": 1, "installations": 1, "events": 1, "rows": 0, "files": 0, "remainingFiles": 1}))
    first.ok(has({"remainingRows": {**left, f"{posts.name}.author": 1}}))
    ana.account.client.get("/users/me").error(209)
    t.master.get("/users", where=related_to(mention, "likes")).ok({"results": [has({"objectId": bo.account.id})]})
    download(t, ana.file).ok(b"mine")

    body = {"userId": ana.account.id, "deleteRows": [f"{posts.name}.author"], "deleteFiles": True}
    t.master.post("/privacy/erase", body).ok(has({"users": 0, "rows": 1, "files": 1, "remainingRows": left}))
    t.gone(ana.post.path)
    download(t, ana.file).expect(404)
    posts.finds({}, "pm")
    download(t, bo.file).ok(b"mine")
    bo.account.client.get("/users/me").ok(has({}))


def test_a_faulty_erasure_removes_nothing(t):
    ana = sign_up(t)
    for body in (
        {"userId": ana.id, "deleteRows": ["Post.athor"]},
        {"userId": ana.id, "deleteFiles": "yes"},
        {"userId": ana.id, "installationIds": ["phone"]},
        {"installationIds": ["phone"], "deleteFiles": True},
        {"userId": ""},
    ):
        t.master.post("/privacy/erase", body).error(102)
    without_scope = t.client.with_headers({"X-Parse-Master-Key": "the-devices-key"})
    without_scope.post("/privacy/erase", {"userId": ana.id}).expect(403, has({"code": 119}))
    ana.client.get("/users/me").ok(has({}))
