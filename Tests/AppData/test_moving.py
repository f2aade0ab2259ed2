"""A whole app: in from a `mongoexport`, out again, and through a backup or a copy."""

import json
import random
import stat

import pytest
import sample_app
from data_harness import download, upload, with_session
from deployment import Deployment
from harness import ANY, has, user
from sample_app import ANA, ANA_TOKEN, BO, GUEST, NO_ACL, OPEN_DAY, SECRETS, SETTINGS, log_in, rows

LATER = {"$date": "2090-01-01T00:00:00Z"}


@pytest.fixture
def export(tmp_path):
    return sample_app.unpack(tmp_path)


@pytest.fixture
def other(tmp_path):
    """A second database."""
    (tmp_path / "other").mkdir()
    deployment = Deployment(tmp_path / "other")
    yield deployment
    deployment.close()


def run(deployment, *arguments, **settings):
    """Runs a command that must succeed and print no secret, and returns all that it has printed."""
    result = deployment.run(*arguments, **(SETTINGS | settings))
    printed = result.stdout + result.stderr
    assert result.returncode == 0, printed
    assert not [secret for secret in [*SECRETS, ANA_TOKEN, sample_app.GUEST_ID] if secret in printed]
    return printed


def documents(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def rewrite(path, change):
    path.write_text("".join(json.dumps(document) + "\n" for document in change(documents(path))))


def test_a_folder_imports_once_or_twice(deployment, export):
    assert "26 rows read, 0 merged, 0 rejected: 26 new" in run(deployment, "import", export)
    again = run(deployment, "import", export)
    assert "0 new, 0 updated, 26 unchanged" in again and "Schema: unchanged" in again
    sample_app.check(deployment.start(**SETTINGS).t)


@pytest.mark.parametrize("order", ["schema last", "backwards", "shuffled"])
def test_files_import_one_at_a_time_in_any_order_beside_a_server(deployment, other, export, order):
    files = sorted(export.iterdir(), key=lambda file: (file.name == "_SCHEMA.json", file.name))
    if order == "backwards":
        files.reverse()
    if order == "shuffled":
        random.Random(7).shuffle(files)
    t = deployment.start(**SETTINGS).t
    for file in files:
        run(deployment, "import", file)
    run(other, "import", *files)
    assert t.master.get("/schemas").ok(ANY) == other.start(**SETTINGS).t.master.get("/schemas").ok(ANY)
    sample_app.check(t)


def test_a_class_is_closed_to_clients_until_its_schema_has_come(deployment, export):
    t = deployment.start().t
    printed = run(deployment, "import", export / "Post.json", export / "_User.json", export / "_Join:likes:Post.json")
    assert "Post is closed to clients" in printed and "Post.likes wait for _SCHEMA" in printed
    t.client.get("/classes/Post").error(119)
    t.client.get(f"/users/{ANA}").error(119)
    t.client.post("/classes/Post", {"title": "Early"}).error(119)
    assert len(rows(t.master, "Post")) == 5
    run(deployment, "import", export / "_SCHEMA.json")
    t.client.get(f"/users/{ANA}").ok(ANY)
    near = {"place": {"$nearSphere": {"__type": "GeoPoint", "latitude": 38, "longitude": -9}}}
    assert [row["title"] for row in rows(t.client, "Post", where=near)] == ["Open day"]


def test_a_file_is_not_served_until_it_is_whole(deployment, other, export):
    assert "chunks wait for fs.files: 1" in run(other, "import", export / "fs.chunks.json")
    t = deployment.start().t
    file = {"url": f"{t.target.url}/files/app/{sample_app.ATTACHMENT}"}
    assert "wait for their chunks" in run(deployment, "import", export / "fs.files.json")
    assert download(t, file).status == 404
    run(deployment, "import", export / "fs.chunks.json")
    assert download(t, file).status == 200


def test_a_second_import_undoes_nothing(deployment, export):
    run(deployment, "import", export)
    t = deployment.start(**SETTINGS).t
    with_session(t, ANA_TOKEN).post("/logout", {}).ok({})
    t.master.put(f"/users/{BO}", {"password": "neap tide"}).ok(ANY)
    t.master.delete(f"/users/{GUEST}").ok({})
    t.master.delete(f"/classes/Post/{NO_ACL}").ok({})
    t.master.delete(f"/files/{sample_app.ATTACHMENT}").expect(200)
    unlike = {"__op": "RemoveRelation", "objects": [user(BO)]}
    t.master.put(f"/classes/Post/{OPEN_DAY}", {"title": "Closed day", "likes": unlike}).ok(ANY)
    change = {"fields": {"digest": {"__op": "Delete"}}, "classLevelPermissions": {"get": {"*": True}}}
    t.master.put("/schemas/Post", change).ok(ANY)
    t.master.delete("/purge/Comment").ok({})
    t.master.delete("/schemas/Comment").ok({})

    def state():
        return [t.master.get("/schemas").body] + [rows(t.master, name) for name in ["Post", "_User", "_Session"]]

    before = state()
    assert "Left out, as deleted in Belfry" in run(deployment, "import", export)
    assert state() == before and sample_app.likes(t) == set()
    file = {"url": f"{t.target.url}/files/app/{sample_app.ATTACHMENT}"}
    assert download(t, file).status == 404
    log_in(t, "bo", "neap tide")

    run(deployment, "import", "--restore", export)
    t.master.get(f"/classes/Post/{NO_ACL}").ok(ANY)
    assert len(rows(t.client, "Comment")) == 2 and sample_app.likes(t) == {BO, GUEST}
    assert download(t, file).status == 200
    with_session(t, ANA_TOKEN).get("/users/me").error(209)


def test_a_newer_row_replaces_the_stored_one_but_never_drops_its_acl(deployment, export):
    run(deployment, "import", export)
    cut = {"_id": sample_app.MASTER_ONLY, "title": "Later", "_created_at": LATER, "_updated_at": LATER}
    rewrite(export / "Post.json", lambda _: [cut])
    assert "1 updated" in run(deployment, "import", export / "Post.json")
    post = deployment.start().t.master.get(f"/classes/Post/{sample_app.MASTER_ONLY}").ok(ANY)
    assert (post["title"], post["ACL"], post.get("views")) == ("Later", {}, None)


def test_a_password_that_has_changed_on_either_side_ends_older_sessions(deployment, export):
    run(deployment, "import", export / "_SCHEMA.json", export / "_User.json")
    t = deployment.start().t
    t.master.put(f"/users/{GUEST}", {"password": "neap tide"}).ok(ANY)
    old = {"_created_at": {"$date": "2020-01-01T00:00:00Z"}}
    rewrite(export / "_Session.json", lambda sessions: [session | old for session in sessions])
    run(deployment, "import", export / "_Session.json")
    with_session(t, sample_app.GUEST_TOKEN).get("/users/me").error(209)
    with_session(t, ANA_TOKEN).get("/users/me").ok(ANY)

    def give_ana_the_password_of_cy(users):
        return [users[0] | {"_hashed_password": users[2]["_hashed_password"], "_updated_at": LATER}]

    rewrite(export / "_User.json", give_ana_the_password_of_cy)
    run(deployment, "import", export / "_User.json")
    with_session(t, ANA_TOKEN).get("/users/me").error(209)
    log_in(t, "ana", "slack water")


@pytest.mark.parametrize("names", [["_User", "_Session"], ["_Session", "_User"]])
def test_a_disabled_users_session_does_not_come_along(deployment, export, names):
    rewrite(export / "_Session.json", lambda sessions: [sessions[0] | {"_p_user": f"_User${sample_app.DEE}"}])
    for name in names:
        run(deployment, "import", export / f"{name}.json")
    with_session(deployment.start().t, ANA_TOKEN).get("/users/me").error(209)


def test_a_deleted_role_passes_no_rights_on(deployment, export):
    rewrite(export / "_Role.json", lambda roles: [role for role in roles if role["name"] != "Admin"])
    run(deployment, "import", export)
    ana = with_session(deployment.start().t, ANA_TOKEN)
    ana.get(f"/classes/Post/{sample_app.MODERATORS_ONLY}").error(101)


def test_a_dry_run_counts_the_same_and_writes_nothing(deployment, export):
    t = deployment.start().t
    rewrite(export / "_User.json", lambda users: [*users, users[0] | {"_id": "secondAna0"}])
    result = deployment.run("import", "--dry-run", export)
    assert "27 rows read, 0 merged, 1 rejected: 26 new" in result.stdout
    assert rows(t.master, "Post") == rows(t.master, "_User") == []
    assert not list(deployment.folder.glob("*.rejects.*"))


def test_what_is_not_imported_is_reported(deployment, export):
    (export / "_Hooks.json").write_text('{"_id":"a","url":"https://example.com/hook"}\n')
    (export / "notes.md").write_text("Notes")
    twin = {"_id": "secondAna0"}
    rewrite(export / "_User.json", lambda users: [users[0] | {"_odd": "its value"}, *users[1:], users[0] | twin])
    result = deployment.run("import", export)
    assert result.returncode == 1
    for part in ["_Hooks.json: skipped", "notes.md: skipped", '"_odd" is not understood', "line 6: rejected"]:
        assert part in result.stderr
    assert "$2a$" not in result.stdout + result.stderr and "its value" not in result.stderr
    rejects = deployment.folder / "_User.rejects.json"
    assert [row["_id"] for row in documents(rejects)] == ["secondAna0"]
    assert stat.S_IMODE(rejects.stat().st_mode) == 0o600
    assert len(rows(deployment.start().t.master, "_User")) == 5


def test_without_app_data_its_collections_are_skipped(deployment, export):
    (export / "_Installation.json").write_text('{"_id":"device0001","installationId":"a","deviceType":"ios"}\n')
    printed = run(deployment, "import", export, appData=None)
    assert "1 row read" in printed
    assert "Post.json: skipped: It is app data, which needs the setting appData." in printed
    refused = deployment.run("import", "--class", "Post", export / "Post.json", appData=None)
    assert refused.returncode == 2 and "appData" in refused.stderr


def test_the_export_for_mongodb_is_what_parse_server_stored(deployment, export):
    run(deployment, "import", export)
    back = deployment.folder / "back"
    assert "Sessions are not exported" in run(deployment, "export", "--format", "mongo", "--output", back)
    assert {stat.S_IMODE(file.stat().st_mode) for file in back.iterdir()} == {0o600}
    assert not (back / "_Session.json").exists()

    def comparable(value, key=None):
        if key in ("_rperm", "_wperm"):
            return sorted(value)
        if key == "$date":
            return value.removesuffix("Z").removesuffix(".000").removesuffix("0")
        return {key: comparable(part, key) for key, part in value.items()} if isinstance(value, dict) else value

    def contents(file, left_out):
        kept = [{key: row[key] for key in row if key not in left_out} for row in documents(file)]
        return sorted(json.dumps(comparable(row), sort_keys=True) for row in kept)

    for file in export.iterdir():
        if file.stem not in ("_Session", "_SCHEMA"):
            has_own_ids = file.stem.startswith("_Join") or file.stem == "fs.chunks"
            left_out = ["_id"] if has_own_ids else ["_email_verify_token", "_perishable_token"]
            assert contents(back / file.name, left_out) == contents(file, left_out), file.name
    schemas = {schema["_id"]: schema for schema in documents(back / "_SCHEMA.json")}
    for original in documents(export / "_SCHEMA.json"):
        assert schemas[original["_id"]] | {"_metadata": {}} == original | {"_metadata": {}}


@pytest.mark.parametrize("format_name", ["mongo", "jsonl"])
def test_an_export_imports_as_the_same_app(deployment, other, export, format_name):
    run(deployment, "import", export)
    content = random.Random(1).randbytes(600_000)
    name = upload(deployment.start().t.master, "noise.bin", content).expect(201)["name"]
    output = deployment.folder / ("back" if format_name == "mongo" else "app.jsonl")
    run(deployment, "export", "--format", format_name, "--output", output)
    run(other, "import", output)
    t = other.start(**SETTINGS).t
    assert download(t, {"url": f"{t.target.url}/files/app/{name}"}).body == content
    sample_app.check(t, sessions=format_name == "jsonl")


def test_standard_output_gets_no_secrets(deployment, export):
    run(deployment, "import", export)
    printed = run(deployment, "export")
    assert "Open day" in printed and "Use --output to keep them" in printed


def test_a_backup_and_a_copy_hold_the_whole_app(deployment, other, export):
    """With PostgreSQL, the backup goes from there to SQLite, and the copy back again."""
    run(deployment, "import", export)
    backup = deployment.folder / "backup"
    run(deployment, "backup", backup)
    run(deployment, "copy", "--to", other.database, database=str(backup))
    sample_app.check(deployment.start(database=str(backup), **SETTINGS).t)
    t = other.start(**SETTINGS).t
    sample_app.check(t)
    t.master.delete(f"/classes/Post/{NO_ACL}").ok({})
    run(other, "import", export)
    t.master.get(f"/classes/Post/{NO_ACL}").error(101)


def test_a_copy_to_a_folder_holds_the_whole_app(deployment, export):
    run(deployment, "import", export)
    copy = deployment.folder / "copy"
    run(deployment, "copy", "--to", copy)
    t = deployment.start(database=str(copy), **SETTINGS).t
    t.master.get("/schemas/Post").ok(has({"indexes": {"by_views": {"views": -1}}}))
    sample_app.check(t)


def test_an_export_keeps_the_permissions_of_classes_that_only_sign_ups_have_filled(deployment, other):
    t = deployment.start(**SETTINGS).t
    token = t.client.post("/users", {"username": "eve", "password": "ebb"}).expect(201)["sessionToken"]
    output = deployment.folder / "app.jsonl"
    run(deployment, "export", "--output", output)
    assert "closed to clients" not in run(other, "import", output)
    moved = other.start(**SETTINGS).t
    assert moved.master.get("/schemas").ok(ANY) == t.master.get("/schemas").ok(ANY)
    assert len(rows(with_session(moved, token), "_Session")) == 1


@pytest.mark.parametrize("is_open", [False, True])
def test_permissions_that_the_operator_has_set_outlast_a_schema(deployment, export, is_open):
    """Also if they are those of a closed class, or those that a new class starts with."""
    t = deployment.start(**SETTINGS).t
    run(deployment, "import", export / "Post.json", export / "Comment.json")
    chosen = t.master.post("/schemas/Fresh", {}).ok(ANY)["classLevelPermissions"] if is_open else {}
    before = {
        name: t.master.put(f"/schemas/{name}", {"classLevelPermissions": chosen}).ok(ANY)["classLevelPermissions"]
        for name in ["Post", "Comment"]
    }
    rewrite(export / "_SCHEMA.json", lambda found: [s | {"_metadata": {}} if s["_id"] == "Post" else s for s in found])
    assert "Comment: Belfry keeps its own class-level permissions" in run(deployment, "import", export)
    assert {name: t.master.get(f"/schemas/{name}").ok(ANY)["classLevelPermissions"] for name in before} == before
    assert sample_app.likes(t) == {BO, GUEST}


def test_a_dropped_class_stays_dropped_though_the_export_has_a_new_row(deployment, export):
    run(deployment, "import", export)
    t = deployment.start(**SETTINGS).t
    t.master.delete("/purge/Comment").ok({})
    t.master.delete("/schemas/Comment").ok({})
    rewrite(export / "Comment.json", lambda found: [*found, found[0] | {"_id": "newComment", "_updated_at": LATER}])
    for _ in range(2):
        assert "Comment has been dropped" in run(deployment, "import", export)
        t.master.get("/schemas/Comment").error(103)

    (deployment.folder / "Comment.csv").write_text("text\nBy hand\n")
    run(deployment, "import", deployment.folder / "Comment.csv")
    run(deployment, "import", export)
    t.client.get("/classes/Comment").error(119)
    assert len(rows(t.master, "Comment")) == 1
    run(deployment, "import", "--restore", export)
    assert len(rows(t.client, "Comment")) == 4


def test_a_newer_row_does_not_bring_back_a_password_that_was_given_up(deployment, export):
    run(deployment, "import", export)
    t = deployment.start().t
    t.master.put(f"/users/{ANA}", {"password": "neap tide"}).ok(ANY)
    ana = log_in(t, "ana", "neap tide")
    rewrite(export / "_User.json", lambda users: [users[0] | {"nickname": "Later", "_updated_at": LATER}])
    assert "password has changed" in run(deployment, "import", export / "_User.json")
    ana.get("/users/me").ok(has({"nickname": "Later"}))
    t.client.post("/login", {"username": "ana", "password": "high tide"}).error(101)
    log_in(t, "ana", "neap tide")


def test_a_row_from_standard_output_leaves_a_guest_the_account(deployment, export):
    run(deployment, "import", export)
    output = deployment.folder / "guest.jsonl"
    output.write_text(deployment.run("export").stdout)
    later = {"updatedAt": "2090-01-01T00:00:00.000Z"}
    rewrite(output, lambda found: [row | later for row in found if row.get("objectId") == GUEST])
    assert "1 updated" in run(deployment, "import", output)
    guest = {"authData": {"anonymous": {"id": sample_app.GUEST_ID}}}
    deployment.start().t.client.post("/users", guest).ok(has({"objectId": GUEST}))


def test_a_role_that_anyone_can_join_is_warned_of(deployment, export):
    assert "The role" not in run(deployment, "import", export)

    def opened(roles):
        bare = {key: roles[0][key] for key in ["_created_at", "_updated_at"]} | {"_id": "bareRole00", "name": "Bare"}
        return [bare, roles[0] | {"_wperm": ["*"], "_updated_at": LATER}]

    rewrite(export / "_Role.json", opened)
    printed = run(deployment, "import", export / "_Role.json")
    assert '"Bare" has no ACL' in printed and '"Admin" can be written by the public' in printed


def test_a_chunk_can_be_mended_until_its_file_is_whole(deployment, export):
    right = export / "fs.chunks.json"
    wrong = deployment.folder / "fs.chunks.json"
    wrong.write_text(right.read_text())
    rewrite(wrong, lambda chunks: [chunks[0] | {"data": {"$binary": {"base64": "SGln", "subType": "00"}}}])
    assert "wait for their chunks" in run(deployment, "import", export / "fs.files.json", wrong)
    assert "1 unchanged" in run(deployment, "import", wrong)
    assert "wait for their chunks" not in run(deployment, "import", right)
    assert "1 unchanged" in run(deployment, "import", wrong)
    t = deployment.start().t
    download(t, {"url": f"{t.target.url}/files/app/{sample_app.ATTACHMENT}"}).ok(b"High water 06:12\nLow water 12:31\n")
