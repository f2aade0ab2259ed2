"""A `mongoexport` of a small app on Parse Server 7.4, and all that must hold once it has been imported.

Its people, passwords and tokens are made up.
"""

import json
from pathlib import Path

from data_harness import download, with_session
from harness import ANY, has, user

SOURCE = Path(__file__).with_name("sample-app")
SETTINGS = {"allowClientClassCreation": False}
ANA, BO, CY, DEE, GUEST = "hVbVKR0xOf", "gxB4HEIOwu", "Fb6pd4dTjS", "TX3CcnQr0K", "72sThPqPDt"
OPEN_DAY, MODERATORS_ONLY, NO_ACL, MASTER_ONLY = "PJEjJqHPPo", "HkPFROFBAF", "SOeSVDfUJc", "dehBwxPKCG"
ANA_TOKEN = "r:5a09895300759fa194fe749a47d3e0d6"
BO_TOKEN = "r:8be6fbd6056502aaab49ed3e63649303"
GUEST_TOKEN = "r:2bfc169850a647cc5a45dceb31f8f329"
GUEST_ID = "22222222-2222-4222-8222-222222222222"
ATTACHMENT = "188530b41b5fb557c99fc9f58324ce2e_tides.txt"
# The start of every password's hash, and the two mailed tokens.
SECRETS = ["$2a$", "05zjcY7PFEEP5OAz1itSdcD2t", "PuFfPGq2Gn1P0gv0SaUSHyrAA", "lUgIDG8hE5WSH66kabs8HejAN"]


def unpack(parent):
    """Copies it into a new folder. Not every file system takes colons, so three files get theirs only here."""
    folder = Path(parent) / "mongoexport"
    folder.mkdir()
    for file in SOURCE.iterdir():
        (folder / file.name.replace("-", ":")).write_bytes(file.read_bytes())
    return folder


def rows(client, class_name, **parameters):
    return client.get(f"/classes/{class_name}", **parameters).ok(ANY)["results"]


def by_id(found):
    return {row["objectId"]: row for row in found}


def log_in(t, username, password):
    reply = t.client.post("/login", {"username": username, "password": password}).ok(ANY)
    assert not [key for key in reply if key.startswith("_") or key == "password"]
    return with_session(t, reply["sessionToken"])


def likes(t):
    post = {"__type": "Pointer", "className": "Post", "objectId": OPEN_DAY}
    return set(by_id(rows(t.master, "_User", where={"$relatedTo": {"object": post, "key": "likes"}})))


def check(t, sessions=True):
    """Asserts all of it. It changes the app, so it can be called once for each database."""
    check_rows_and_schemas(t)
    check_file_and_relations(t)
    people = check_log_ins(t, sessions)
    check_what_each_finds(people)
    check_what_each_may_write(people)


def check_rows_and_schemas(t):
    text = SOURCE.with_name("sample-app-as-master.json").read_text()
    expected = json.loads(text.replace("http://127.0.0.1:1337/parse/files/test", f"{t.target.url}/files/app"))
    for schema in expected.pop("schemas"):
        assert t.master.get(f"/schemas/{schema['className']}").ok(ANY) == schema
    for class_name, wanted in expected.items():
        assert by_id(rows(t.master, class_name)) == by_id(wanted)
    served = [row for name in ["_User", "_Session"] for row in rows(t.master, name)]
    assert not [key for row in served for key in row if key.startswith("_")]
    assert not [secret for secret in SECRETS if secret in json.dumps(served)]


def check_file_and_relations(t):
    post = t.client.get(f"/classes/Post/{OPEN_DAY}").ok(ANY)
    download(t, post["attachment"]).ok(b"High water 06:12\nLow water 12:31\n")
    assert likes(t) == {BO, GUEST}
    comments = {row["text"]: row for row in rows(t.client, "Comment", include="post")}
    assert comments["See you there"]["post"]["title"] == "Open day"
    assert "post" not in comments["Orphan"]


def check_log_ins(t, sessions):
    people = {
        "nobody": t.client,
        "ana": log_in(t, "ana", "high tide"),
        "bo": log_in(t, "bo", "maré baixa 🌊"),
        "cy": log_in(t, "cy", "slack water"),
    }
    people["cy"].get("/users/me").ok(has({"authData": {"apple": {"id": "001234.made.up", "token": "made-up"}}}))
    t.client.post("/login", {"username": "dee", "password": "spring tide"}).error(101)
    with_session(t, BO_TOKEN).get("/users/me").error(209)
    if sessions:
        people["ana by token"] = with_session(t, ANA_TOKEN)
        people["guest by token"] = with_session(t, GUEST_TOKEN)
        people["ana by token"].get("/users/me").ok(has({"objectId": ANA}))
        people["guest by token"].get("/users/me").ok(has({"objectId": GUEST}))
    guest = t.client.post("/users", {"authData": {"anonymous": {"id": GUEST_ID}}}).ok(has({"objectId": GUEST}))
    return people | {"guest": with_session(t, guest["sessionToken"])}


def check_what_each_finds(people):
    extra = {"ana": {"Moderators only"}, "bo": {"Moderators only"}, "guest": {"Guest draft"}}
    for label, client in people.items():
        name = label.split()[0]
        posts = {row["title"]: row for row in rows(client, "Post")}
        assert set(posts) == {"Open day", "No ACL"} | extra.get(name, set()), label
        assert ("note" in posts["Open day"]) == (name in ("ana", "bo")), label


def check_what_each_may_write(people):
    people["ana"].put(f"/classes/Post/{MODERATORS_ONLY}", {"views": 1}).ok(ANY)
    people["bo"].put(f"/classes/Post/{MODERATORS_ONLY}", {"views": 2}).error(101)
    people["ana"].put(f"/classes/Post/{MASTER_ONLY}", {"views": 1}).error(101)
    people["nobody"].put(f"/classes/Post/{NO_ACL}", {"views": 1}).ok(ANY)
    people["nobody"].post("/classes/Post", {"title": "New"}).error(101)
    people["cy"].post("/classes/Post", {"author": user(CY)}).error(142)
    people["cy"].post("/classes/Post", {"title": "New"}).expect(201, has({"views": 0}))
    for name in ["nobody", "bo"]:
        people[name].put("/classes/Comment/EIDpNyNLXX", {"text": "Mine"}).error(101)
    people["ana"].put("/classes/Comment/EIDpNyNLXX", {"text": "Mine"}).ok(ANY)
