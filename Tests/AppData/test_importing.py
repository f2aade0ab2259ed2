"""JSON and CSV into any class, by `belfry import` and by `POST /import`, and a class out as CSV."""

import base64
import csv
import io
import json

import pytest
from deployment import Deployment
from harness import ANY, date, has, unique, user
from sample_app import by_id, log_in, rows

HASH_OF_HIGH_TIDE = "$2a$10$vpZoJWroVQSYCbZw/BP.HOiGq7NAVCLbJBvb2jvV/deK7UiVnBwiW"
BOATS = 'name,crew,seaworthy,launched\nGaivota,3,true,2024-05-06T07:08:09Z\n"Maré, Alta",12,false,\n'
BOAT_ROWS = [
    {"name": "Gaivota", "crew": 3, "seaworthy": True, "launched": date("2024-05-06T07:08:09.000Z")},
    {"name": "Maré, Alta", "crew": 12, "seaworthy": False},
]


class App:
    """A server that this file's tests share, and imports beside it."""

    def __init__(self, folder):
        self.deployment = Deployment(folder)
        self.t = self.deployment.start().t
        self.folder = folder

    def load(self, name, content, *options, status=0):
        """Returns all that the import has printed."""
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        result = self.deployment.run("import", name, *options)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def post(self, class_name, text, **body):
        encoded = base64.b64encode(text.encode()).decode()
        return self.t.master.post("/import", {"name": "upload", "base64": encoded, "className": class_name, **body})

    def fields(self, class_name):
        found = rows(self.t.master, class_name, order="name,createdAt", limit=10_000)
        return [{key: row[key] for key in row if key not in ("objectId", "createdAt", "updatedAt")} for row in found]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    app = App(tmp_path_factory.mktemp("importing"))
    yield app
    app.deployment.close()


@pytest.fixture
def name():
    return unique("Class")


def lines(*objects):
    return "".join(json.dumps(row) + "\n" for row in objects)


SAVED_FORMS = {
    "clean": BOATS.encode(),
    "mark and CRLF": BOATS.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": BOATS.replace(",", "\t").replace("\t Alta", ", Alta").encode("utf-16"),
    "semicolons": BOATS.replace(",", ";").replace("; Alta", ", Alta").replace("true", "TRUE").encode(),
    "title and empty rows": f"Boats of 2024, by name,,,\n,,,\n{BOATS},,,\n".encode(),
    "JSON array": json.dumps(BOAT_ROWS, indent=2).encode("utf-8-sig"),
    "REST reply": json.dumps({"results": BOAT_ROWS}).encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_gives_the_same_rows_however_it_was_saved(app, name, form):
    app.load(f"{name}.txt", SAVED_FORMS[form])
    assert app.fields(name) == BOAT_ROWS


def test_a_new_class_is_closed_and_a_second_import_adds_nothing(app, name):
    sheet = "name\nTwin\nTwin\n"
    assert f"{name} is closed to clients" in app.load("my list.csv", sheet, "--class", name)
    app.t.client.get(f"/classes/{name}").error(119)
    assert "0 new, 0 updated, 2 unchanged" in app.load("my list.csv", sheet, "--class", name)
    assert app.fields(name) == [{"name": "Twin"}, {"name": "Twin"}]


def test_rows_follow_the_schema_and_the_rest_can_be_mended(app, name):
    fields = {
        "name": {"type": "String", "required": True},
        "crew": {"type": "Number", "defaultValue": 1},
        "owner": {"type": "Pointer", "targetClass": "_User"},
    }
    app.t.master.post(f"/schemas/{name}", {"fields": fields}).ok(ANY)
    sheet = "Name,Crew,Owner,ACL\n007,,Zt71mQw0Bc,\n,2,,\nMany,lots,,\nOpen,1,,N/A\n"
    printed = app.load("fleet.csv", sheet, "--class", name, status=1)
    for cause in ["line 3: rejected: name is required", "line 4: rejected: crew must be", "line 5: rejected: ACL"]:
        assert cause in printed
    assert app.fields(name) == [{"name": "007", "crew": 1, "owner": user("Zt71mQw0Bc")}]
    rejects = (app.folder / f"{name}.rejects.csv").read_text()
    app.load(f"{name}.rejects.csv", rejects.replace("\n,2", "\nTwo,2").replace("lots", "9").replace("N/A", "{}"))
    assert [row["name"] for row in rows(app.t.client, name, order="name")] == ["007", "Many", "Two"]


def test_a_row_with_an_id_changes_only_its_fields(app, name):
    acl = {"role:Crew": {"read": True}}
    created = app.t.master.post(f"/classes/{name}", {"name": "A", "crew": 1, "ACL": acl}).expect(201)
    printed = app.load(f"{name}.csv", f"objectId,crew,name,ACL\n{created['objectId']},5,,null\n")
    assert "Fields set on existing rows: crew (1)." in printed
    assert app.fields(name) == [{"name": "A", "crew": 5, "ACL": acl}]


def test_many_rows_with_repeats_relations_and_a_schema_of_their_own(app, name):
    schema = {"className": name, "fields": {"n": {"type": "Number"}}, "indexes": {"by_n": {"n": 1}}}
    many = [{"objectId": f"row{number}", "n": number} for number in range(2100)]
    member = {"__type": "Pointer", "className": name, "objectId": "row9"}
    repeat = {"objectId": "row2099", "n": -1, "near": {"__op": "AddRelation", "objects": [member]}}
    assert "2100 new, 1 updated" in app.load(f"{name}.jsonl", lines(schema, *many, repeat))
    assert list(by_id(rows(app.t.client, name, where={"n": {"$lt": 1}}, order="n"))) == ["row2099", "row0"]
    assert list(by_id(rows(app.t.client, name, where={"near": member}))) == ["row2099"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"objectId": 7}, "objectId must be text"),
        ({"ACL": {"*": "read"}}, "An ACL maps ids"),
        ({"_rperm": []}, "part of an ACL"),
        ({"_id": "a", "_rperm": "*"}, "_rperm must be a list"),
        ({"n": {"__op": "Increment", "amount": 1}}, "without dots or an operator"),
        ({"className": "Other"}, 'className is "Other"'),
        ({"two words": 1}, "Invalid field name"),
    ],
)
def test_a_bad_row_is_rejected_with_its_cause(app, name, row, cause):
    reply = app.post(name, lines(row, {"name": "Good"})).ok(has({"read": 2, "new": 1, "rejected": 1}))
    assert reply["rejects"][0]["line"] == 1 and cause in reply["rejects"][0]["error"]
    assert app.fields(name) == [{"name": "Good"}]


def test_passwords_are_hashed_and_hashes_are_kept(app):
    plain, hashed = unique("plain"), unique("hashed")
    sheet = (
        "Username,Password,bcryptPassword,_perishable_token\n"
        f"{plain},low water,,\n{hashed},,{HASH_OF_HIGH_TIDE},mailed\n{plain.upper()},other,,\nbad,,md5:abc,\n"
    )
    printed = app.load("users.csv", sheet, "--class", "_User", status=1)
    assert "2 rejected: 2 new" in printed and '"_perishable_token" is left out' in printed
    assert not [secret for secret in ["low water", "$2a$10$v", "md5:abc"] if secret in printed]
    me = log_in(app.t, plain, "low water").get("/users/me").ok(ANY)
    assert me["ACL"] == {me["objectId"]: {"read": True, "write": True}}
    other = log_in(app.t, hashed, "high tide").get("/users/me").ok(ANY)
    assert set(other) == {"objectId", "createdAt", "updatedAt", "username", "ACL", "sessionToken"}
    app.t.client.post("/users", {"username": unique(), "password": "still open"}).expect(201)

    assert "keeps it" in app.load("_User.json", lines({"objectId": me["objectId"], "password": "reset"}))
    log_in(app.t, plain, "low water")
    output = app.folder / "all.jsonl"
    assert app.deployment.run("export", "--output", output).returncode == 0
    assert "low water" not in output.read_text()


def test_a_name_that_misleads_makes_no_class(app):
    assert "--class _User" in app.load("people.csv", "username,password\nana,secret\n", status=1)
    assert "lost its colons" in app.load("_Join_likes_Post.json", lines({"owningId": "a"}), status=1)
    assert "read as installations" in app.load("phones.csv", "installationId,deviceType\nphone-1,ios\n")
    assert len(rows(app.t.master, "_Installation")) == 1
    classes = {schema["className"] for schema in app.t.master.get("/schemas").ok(ANY)["results"]}
    assert not classes & {"people", "phones"}


def test_a_new_role_needs_an_acl_and_keeps_its_name(app):
    role = {"objectId": unique(), "name": unique("Crew")}
    assert "needs an ACL" in app.post("_Role", lines(role)).ok(ANY)["rejects"][0]["error"]
    app.post("_Role", lines(role | {"ACL": {}})).ok(has({"new": 1}))
    assert "cannot be changed" in app.post("_Role", lines(role | {"name": "Admin"})).ok(ANY)["rejects"][0]["error"]


def test_the_route_previews_and_then_imports(app, name):
    preview = app.post(name, BOATS, dryRun=True).ok(has({"new": 2}))
    assert [column["type"] for column in preview["columns"]] == ["String", "Number", "Boolean", "Date"]
    assert [example["after"] for example in preview["examples"]] == BOAT_ROWS
    app.t.master.get(f"/schemas/{name}").error(103)
    app.post(name, BOATS, columns={"launched": None}, types={"crew": "String"}).ok(has({"new": 2}))
    assert app.fields(name)[0] == {"name": "Gaivota", "crew": "3", "seaworthy": True}


def test_a_preview_of_users_shows_no_secret(app):
    sheet = f'username,password,authData\n{unique()},low water,"{{""anonymous"":{{""id"":""guest-id""}}}}"\n'
    preview = json.dumps(app.post("_User", sheet, dryRun=True).ok(has({"new": 1})))
    assert "low water" not in preview and "guest-id" not in preview


def test_the_route_refuses_what_it_cannot_do(app, name):
    for class_name in ["_Join:users:_Role", "fs.files", "two words", 7]:
        app.post(class_name, BOATS).error(103)
    app.post(name, "name,Name!\nA,B\n").error(107)
    app.post("_User", "username,password\n" + "".join(f"u{number},secret\n" for number in range(501))).error(116)
    app.post(name, lines({"className": name, "fields": {}})).ok(has({"rejected": 1}))
    body = {"name": "a", "base64": "", "className": name}
    assert app.t.read_only.post("/import", body).status >= 400
    app.t.client.post("/import", body).forbidden()


def test_an_exported_sheet_has_no_formulas_and_imports_again(app, name):
    texts = ["=1+1", "@cmd", "a;-b", "null", " spaced ", 'two\n"lines"']
    for text in texts:
        row = {"name": text, "crew": -5, "tags": ["x;=y"], "owner": user("Zt71mQw0Bc"), "ACL": {}}
        app.t.master.post(f"/classes/{name}", row).expect(201)
    output = app.folder / "sheet.csv"
    assert app.deployment.run("export", "--format", "csv", "--class", name, "--output", output).returncode == 0
    sheet = list(csv.DictReader(io.StringIO(output.read_bytes().decode("utf-8-sig"), newline="")))
    assert [row["name"] for row in sheet] == ["'=1+1", "'@cmd", "a;'-b", *texts[3:]]
    assert {row["crew"] for row in sheet} == {"-5"}
    copy = unique("Class")
    app.load("copy.csv", output.read_bytes(), "--class", copy, "--types", '{"owner":"Pointer<_User>"}')
    assert rows(app.t.master, copy, order="name") == rows(app.t.master, name, order="name")


@pytest.mark.parametrize("class_name", ["_Installation", "Note"])
def test_text_comes_back_from_a_sheet_as_it_was(deployment, class_name):
    t = deployment.start().t
    texts = ["+351123", "@bo", "'=1", "''-1", "'plain", "a;'=b", "\t=1", "'\t1", "-"]
    for number, text in enumerate(texts):
        row = {"installationId": f"-phone{number}", "deviceType": "ios", "note": text, "tags": [f"x;{text}"]}
        t.master.post(f"/classes/{class_name}", row).expect(201)
    before = rows(t.master, class_name, order="installationId")
    output = deployment.folder / "sheet.csv"
    assert deployment.run("export", "--format", "csv", "--class", class_name, "--output", output).returncode == 0
    t.master.delete(f"/purge/{class_name}").ok({})
    assert deployment.run("import", "--class", class_name, output).returncode == 0
    assert [row["note"] for row in before] == texts
    assert rows(t.master, class_name, order="installationId") == before


def test_a_row_with_a_field_called_fields_is_no_schema(app, name):
    row = {"title": "x", "fields": {"a": {"type": "String"}}}
    app.load("forms.jsonl", lines({"className": name, **row}))
    assert app.fields(name) == [row]


@pytest.mark.parametrize(
    ("class_name", "sheet"),
    [
        ("_User", "username,password,emailVerified\nx,,hunter2secret\n"),
        ("_User", "username,password,createdAt\nx,,hunter2secret\n"),
        ("_User", "username,password,className\nx,,hunter2secret\n"),
        ("_User", "username,password,ACL\nx,,hunter2secret\n"),
        ("_Session", "sessionToken,expiresAt\n,hunter2secret\n"),
    ],
)
def test_no_message_shows_a_secret_that_has_slipped_into_another_column(app, class_name, sheet):
    printed = app.load("slipped.csv", sheet, "--class", class_name, status=1)
    assert "line 2: rejected" in printed and "hunter2" not in printed
