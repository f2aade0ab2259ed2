"""The data browser. Starting a server and a tab takes longer than most steps, so each test goes a long way."""

import re
import urllib.error

import pytest
from harness import MARKUP, PHONE, READ_ONLY_KEY, png
from playwright.sync_api import expect

ANYONE = {"*": True}
PICTURE = png((20, 90, 200), (250, 200, 120))
PAGE = b"<script>alert(1)</script>"


def click(scope, name, role="button"):
    scope.get_by_role(role, name=name, exact=True).click()


def confirm(page, name):
    click(page.get_by_role("dialog"), name)
    expect(page.get_by_role("dialog")).to_have_count(0)


def group(page, name):
    return page.get_by_role("group", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def pick(page, search, action):
    page.get_by_role("dialog").get_by_label("Search").fill(search)
    confirm(page, action)


def save(page):
    """Returns the body of the write."""
    with page.expect_request(lambda request: request.method == "PUT") as sent:
        click(page, "Save")
    expect(page.get_by_role("button", name="Discard")).to_have_count(0)
    return sent.value.post_data_json


def route_of(pointer):
    return f"/data/{pointer['className']}/rows/{pointer['objectId']}"


def stored(server, pointer):
    return server.call("GET", f"/classes/{pointer['className']}/{pointer['objectId']}")


def relate(*members):
    return {"__op": "AddRelation", "objects": list(members)}


def column(page, position):
    """The grid's cells in one column, of which the first is the selection."""
    return page.locator(f".row-grid td:nth-child({position})")


def log_in(server, username, password, installation_id="a-phone"):
    headers = {"X-Parse-Master-Key": None, "X-Parse-Installation-Id": installation_id}
    return server.call("POST", "/login", {"username": username, "password": password}, headers)


def test_a_class_is_created_given_columns_emptied_and_dropped(tab, server):
    page = tab.visit()
    click(page, "Data", "link")
    expect(page.get_by_text("No classes of your own yet")).to_be_visible()
    click(page, "New class")
    page.get_by_label("Name").fill("my posts")
    expect(page.get_by_role("alert")).to_contain_text("only letters")
    page.get_by_label("Name").fill("Post")
    confirm(page, "Create")
    expect(page.get_by_role("heading", level=1)).to_have_text("PostNot public")

    for name, kind in [("views", "Number"), ("author", "Pointer"), ("replies", "Relation")]:
        click(page, "Add column")
        page.get_by_label("Name").fill(name)
        page.get_by_role("combobox", name="Type").select_option(kind)
        if kind == "Number":
            page.get_by_label("Default").fill("7")
            page.get_by_label("Required").check()
        if kind == "Relation":
            page.get_by_label("Target class").select_option("Post")
        confirm(page, "Add")
    schema = server.call("GET", "/schemas/Post")
    assert schema["fields"]["views"] == {"type": "Number", "required": True, "defaultValue": 7}
    assert schema["fields"]["author"]["targetClass"] == "_User"
    assert schema["fields"]["replies"] == {"type": "Relation", "targetClass": "Post"}
    assert not any(schema["classLevelPermissions"].values())
    click(page, "Edit views")
    page.get_by_label("Default").fill("")
    page.get_by_label("Required").uncheck()
    confirm(page, "Save")
    click(page, "Delete author")
    confirm(page, "Delete")
    fields = server.call("GET", "/schemas/Post")["fields"]
    assert "author" not in fields
    assert fields["views"] == {"type": "Number", "required": False}

    server.save_rows("Post", [{"views": number} for number in range(3)])
    tab.go("/data")
    expect(page.get_by_role("row", name="Post").get_by_role("cell").last).to_have_text("3")
    tab.go("/data/Post/columns")
    click(page, "Delete all rows")
    expect(page.get_by_role("dialog").get_by_role("button", name="Delete all rows")).to_be_disabled()
    page.get_by_label("Type Post to confirm").fill("Post")
    confirm(page, "Delete all rows")
    assert server.call("GET", "/classes/Post")["results"] == []
    server.save_rows("Post", [{"views": 1}])
    click(page, "Drop class")
    page.get_by_label("Type Post to confirm").fill("Post")
    confirm(page, "Drop class")
    expect(page.get_by_text("No classes of your own yet")).to_be_visible()
    expect(tab.go("/data/Post").get_by_text("There is no such class")).to_be_visible()


def test_the_grid_sorts_pages_filters_and_deletes_and_its_link_holds_all_of_it(tab, server):
    (city,) = server.save_rows("City", [{"name": "Lisbon"}])
    gone = {**city, "objectId": "deletedOne"}
    shops = server.save_rows("Shop", [{"name": f"Shop {n}", "rank": n, "city": gone if n else city} for n in range(60)])
    page = tab.visit("/data/Shop")
    expect(page.get_by_role("heading", name="60 rows")).to_be_visible()
    click(page, "Columns")
    click(page, "Only the id")
    page.get_by_role("checkbox", name="rank").check()
    page.get_by_role("checkbox", name="city").check()
    confirm(page, "Done")
    click(page, "rank")
    expect(column(page, 4)).to_have_text([str(n) for n in range(50)])
    expect(column(page, 3).first.get_by_role("link")).to_have_text("Lisbon")
    expect(column(page, 3).last).to_have_text("deletedOne (missing)")
    click(page, "Next", "link")
    expect(column(page, 4)).to_have_text([str(n) for n in range(50, 60)])

    click(page, "Add condition")
    page.get_by_label("Field").select_option("rank")
    page.get_by_label("Operator").select_option("below")
    page.get_by_label("Value").fill("4")
    click(page, "rank")
    expect(column(page, 4)).to_have_text(["3", "2", "1", "0"])
    for shop in shops[2:4]:
        page.get_by_label(f"Select {shop['objectId']}").check()
    page.reload()
    expect(page.get_by_role("columnheader", name="rank")).to_have_attribute("aria-sort", "descending")
    expect(page.get_by_label("Value")).to_have_value("4")
    click(page, "Delete 2 selected")
    confirm(page, "Delete")
    expect(column(page, 4)).to_have_text(["1", "0"])
    assert server.call("GET", "/classes/Shop", count=1, limit=0)["count"] == 58
    click(page, shops[0]["objectId"], "link")
    page.locator("a.back", has_text="Shop").click()
    expect(column(page, 4)).to_have_text(["1", "0"])

    tab.expect_failure(400)
    click(page, "Edit as JSON")
    page.get_by_label("Filter as JSON").fill('{"rank": {"$wrong": 1}}')
    expect(page.get_by_role("alert")).to_contain_text("$wrong")
    page.get_by_label("Filter as JSON").fill("{}")
    for search, ranks in [(shops[7]["objectId"], ["7"]), ("op 59", ["59"]), (".*", [])]:
        page.get_by_label("Search rows").fill(search)
        expect(column(page, 4)).to_have_text(ranks)
    expect(page.get_by_text("No rows match")).to_be_visible()
    expect(tab.go("/data/City", where="{").get_by_text("this link is damaged")).to_be_visible()


def test_an_index_is_added_used_and_deleted(tab, server):
    server.save_rows("Shop", [{"name": f"Shop {n}", "rank": n} for n in range(200)])
    page = tab.visit("/data/Shop", where={"rank": 3})
    page.get_by_role("link", name="Add an index").click()
    click(page, "Add index")
    page.get_by_label("Column 1", exact=True).select_option("rank")
    click(page, "Add a column")
    page.get_by_label("Column 2", exact=True).select_option("createdAt")
    page.get_by_label("Direction 2").select_option("descending")
    page.get_by_label("Name").fill("by_rank")
    confirm(page, "Add")
    expect(page.get_by_role("row", name="by_rank")).to_contain_text("rank, then createdAt descending")
    assert server.call("GET", "/schemas/Shop")["indexes"] == {"by_rank": {"rank": 1, "createdAt": -1}}
    click(page, "Rows", "link")
    page.get_by_role("link", name="by_rank").click()
    click(page, "Delete by_rank")
    confirm(page, "Delete")
    assert not server.call("GET", "/schemas/Shop").get("indexes")


def test_a_sheet_is_imported_into_a_class(tab, server):
    server.save_rows("Shop", [{"name": "Bakery", "rank": 1}])
    page = tab.visit("/data/Shop")
    click(page, "Import", "link")
    sheet = {"name": "shops.csv", "mimeType": "text/csv", "buffer": b"name,Place\nKiosk,900\n"}
    page.get_by_label("File").set_input_files(sheet)
    group(page, "Place").get_by_label("Field").select_option("rank")
    click(page, "Import 1 row")
    click(page, "Show rows", "link")
    expect(page.get_by_role("heading", name="2 rows")).to_be_visible()
    assert [row["rank"] for row in server.call("GET", "/classes/Shop", where={"name": "Kiosk"})["results"]] == [900]


def test_every_type_is_edited_and_only_what_changed_is_sent(tab, server):
    lisbon, porto = server.save_rows("City", [{"name": "Lisbon"}, {"name": "Porto"}])
    typed = {
        "name": ("two\nlines", "two\nlines"),
        "big": ("9007199254740993", 9007199254740993),
        "opened": ("2024-07-01T12:30", {"__type": "Date", "iso": "2024-07-01T11:30:00.000Z"}),
        "tags": ('["a", 9007199254740995]', ["a", 9007199254740995]),
        "constructor": ('{"a": {"b": null}}', {"a": {"b": None}}),
        "area": ("0, 0\n0, 1\n1, 1\n0, 0", {"__type": "Polygon", "coordinates": [[0, 0], [0, 1], [1, 1], [0, 0]]}),
        "blob": ("aGk=", {"__type": "Bytes", "base64": "aGk="}),
    }
    spot = {"__type": "GeoPoint", "latitude": 38.7, "longitude": -9.1}
    values = {name: value for name, (_, value) in typed.items()} | {"open": False, "spot": spot, "city": porto}
    precise = {"__type": "Date", "iso": "2024-01-01T00:00:00.123Z"}
    (old,) = server.save_rows("Shop", [{**values, "opened": precise, "name": "a\r\nb", "serves": relate(lisbon)}])

    page = tab.visit("/data/Shop")
    click(page, "New row", "link")
    for name, wrong in [("big", "many"), ("tags", "{}"), ("area", "0, 0"), ("blob", "a")]:
        page.get_by_role("textbox", name=name).fill(wrong)
        expect(group(page, name).get_by_role("alert")).to_be_visible()
    expect(page.get_by_role("button", name="Create")).to_be_disabled()
    for name, (text, _) in typed.items():
        group(page, name).locator("input, textarea").fill(text)
    page.get_by_role("combobox", name="open").select_option("false")
    page.get_by_label("Latitude of spot").fill("38.7")
    page.get_by_label("Longitude of spot").fill("-9.1")
    click(page, "Choose city")
    pick(page, "port", "Choose")
    click(page, "Create")
    expect(region(page, "Details")).to_be_visible()
    row = stored(server, {**old, "objectId": page.url.rsplit("/", 1)[1]})
    assert {name: row.get(name) for name in values} == values
    assert "ACL" not in row

    tab.go(route_of(old))
    page.get_by_role("textbox", name="big").fill("1")
    click(page, "Undo big")
    expect(page.get_by_role("textbox", name="big")).to_have_value("9007199254740993")
    click(page, "Remove city")
    page.get_by_role("textbox", name="tags").fill("[]")
    page.locator("a.back").click()
    confirm(page, "Stay")
    server.call("PUT", f"/classes/Shop/{old['objectId']}", {"big": 5})
    assert save(page) == {"city": {"__op": "Delete"}, "tags": []}
    expect(page.get_by_role("textbox", name="big")).to_have_value("5")

    serves = region(page, "serves")
    click(serves, "Add to serves")
    pick(page, porto["objectId"], "Add")
    click(serves, "Remove Lisbon")
    expect(serves.get_by_role("link")).to_have_text(["Porto"])
    tab.go("/data/Shop", where={"serves": porto})
    click(page, "Members of serves", "link")
    click(page, "Add member")
    pick(page, "lis", "Add")
    page.get_by_label(f"Select {porto['objectId']}").check()
    click(page, "Remove 1 from serves")
    expect(column(page, 3)).to_have_text(["Lisbon"])
    assert stored(server, porto)["name"] == "Porto"

    tab.go(route_of(old))
    click(page, "Delete")
    confirm(page, "Delete")
    expect(page.get_by_label("Search rows")).to_be_visible()
    tab.expect_failure(404)
    expect(tab.go(route_of(old)).get_by_text("There is no such row")).to_be_visible()


def test_a_file_is_uploaded_on_saving_previewed_and_only_ever_downloaded(tab, server):
    (photo,) = server.save_rows("Photo", [{"image": server.upload("page.html", PAGE)}])
    page = tab.visit(route_of(photo))
    with page.expect_download() as download:
        click(page, "Download page.html")
    assert download.value.suggested_filename == "page.html"
    assert download.value.path().read_bytes() == PAGE
    expect(page.locator("main :is(img, iframe, object, a[href*='/files/'])")).to_have_count(0)

    page.get_by_label("Upload image").set_input_files({"name": "(été).png", "mimeType": "image/png", "buffer": PICTURE})
    assert save(page)["image"]["name"].endswith("__ete_.png")
    expect(group(page, "image").locator("img")).to_have_js_property("naturalWidth", 96)
    expect(tab.go("/data/Photo").locator(".row-grid img")).to_have_js_property("naturalWidth", 96)


def test_permissions_read_as_sentences_and_editing_keeps_the_other_entries(tab, server):
    (ada,) = server.save_rows("_User", [{"username": "ada", "password": "secret"}])
    server.save_rows("_Role", [{"name": "Editor", "ACL": {}}])
    (note,) = server.save_rows("Note", [{"title": "Plan", "owner": ada, "cost": 3}])
    before = {
        "get": ANYONE,
        "find": {"*": True, "role:Gone": True},
        "count": {},
        "create": {"requiresAuthentication": True},
        "update": {"requiresAuthentication": True, "pointerFields": ["owner"]},
        "delete": {ada["objectId"]: True},
        "addField": {},
        "readUserFields": ["owner"],
        "protectedFields": {"*": ["cost"], "userField:owner": ["title"]},
    }
    server.call("PUT", "/schemas/Note", {"classLevelPermissions": before})
    page = tab.visit(route_of(note))
    access = region(page, "Access")
    expect(access.locator(".badge")).to_have_text("Public read")
    for right in ("Read", "Write"):
        group(page, "Anyone").get_by_label(right).uncheck()
    click(page, "Add a role or user")
    pick(page, "edit", "Add")
    click(page, "Add a role or user")
    page.get_by_role("combobox", name="Who").select_option("A user")
    pick(page, "ada", "Add")
    group(page, "The user ada").get_by_label("Write").check()
    expect(access).to_contain_text("Only the role Editor and the user ada can read it. Only the user ada can write it.")
    assert save(page) == {"ACL": {"role:Editor": {"read": True}, ada["objectId"]: {"read": True, "write": True}}}
    expect(access.locator(".badge")).to_have_text("1 user, 1 role")

    click(page, "class's permissions", "link")
    expect(page.get_by_role("heading", level=1)).to_have_text("NotePublic read")
    expect(page.locator(".statement")).to_have_text(
        [
            "Anyone can read a row by its id",
            "Anyone can search rows",
            "Only the user in a row's owner can count rows",
            "Only signed-in users can create rows",
            "Only the user in a row's owner can change rows",
            "Only the user ada can delete rows",
            "Only the master key can add columns",
            "cost is hidden from the public",
            "Nothing is hidden from the user in a row's owner",
        ]
    )
    expect(page.get_by_text("They still see title")).to_be_visible()
    page.get_by_role("combobox", name="Who can read a row").select_option("Signed-in users")
    page.get_by_role("combobox", name="Who can search rows").select_option("Only those listed")
    click(page, "List who can delete rows")
    page.get_by_role("combobox", name="Who", exact=True).select_option("userField:owner")
    confirm(page, "Add")
    click(group(page, "The public"), "Choose fields")
    page.get_by_role("checkbox", name="title").check()
    confirm(page, "Done")
    meanwhile = {**before, "addField": {"role:Editor": True}}
    server.call("PUT", "/schemas/Note", {"classLevelPermissions": meanwhile})
    save(page)
    assert server.call("GET", "/schemas/Note")["classLevelPermissions"] == {
        **meanwhile,
        "get": {"requiresAuthentication": True},
        "find": {"role:Gone": True},
        "delete": {ada["objectId"]: True, "pointerFields": ["owner"]},
        "protectedFields": {"*": ["cost", "title"], "userField:owner": ["title"]},
    }
    expect(page.get_by_role("heading", level=1)).to_have_text("NoteNot public")


def test_a_user_is_created_given_a_role_logged_out_disabled_mailed_and_erased(tab, server):
    tab.expect_failure(400)
    page = tab.visit("/data/_Role/new")
    page.get_by_role("textbox", name="name").fill("Editor")
    click(page, "Create")
    expect(region(page, "Access")).to_contain_text("Only the master key can read and write it")
    tab.go("/data/_User/new")
    page.get_by_role("textbox", name="username").fill("ada")
    page.get_by_role("textbox", name="email").fill("ada@example.com")
    click(page, "Create")
    expect(page.get_by_role("alert")).to_contain_text("password")
    page.locator("[type=password]").fill("first")
    page.keyboard.press("Enter")
    expect(region(page, "Sessions")).to_contain_text("Not logged in anywhere")
    click(page, "Add a role")
    pick(page, "edi", "Add")
    click(region(page, "Roles"), "Editor", "link")
    expect(region(page, "users").get_by_role("link")).to_have_text(["ada"])

    ada = {"__type": "Pointer", "className": "_User", "objectId": log_in(server, "ada", "first")["objectId"]}
    tablet = log_in(server, "ada", "first", "a-tablet")["sessionToken"]
    guest_id = "8d0f6f0e-guest-secret"
    server.call("PUT", f"/users/{ada['objectId']}", {"authData": {"anonymous": {"id": guest_id}}})
    server.register(1, user=ada)
    tab.go(f"/devices/{server.device('device-0')['objectId']}")
    click(page, ada["objectId"], "link")
    expect(region(page, "Devices")).to_contain_text("device-0")
    expect(region(page, "Account")).to_contain_text("Guest")
    assert guest_id not in page.content()
    sessions = region(page, "Sessions").get_by_role("listitem")
    sessions.filter(has_text="a-tablet").get_by_role("button").click()
    expect(sessions).to_have_text([re.compile("with password.*a-phone")])
    with pytest.raises(urllib.error.HTTPError, match="400"):
        server.call("GET", "/users/me", headers={"X-Parse-Master-Key": None, "X-Parse-Session-Token": tablet})

    click(page, "Set password")
    page.get_by_label("New password").fill("second")
    confirm(page, "Set password")
    expect(sessions).to_have_count(0)
    click(page, "Disable")
    confirm(page, "Disable")
    expect(region(page, "Account")).to_contain_text("Disabled")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        log_in(server, "ada", "second")
    click(page, "Enable")
    expect(region(page, "Account")).to_contain_text("Enabled")
    assert log_in(server, "ada", "second")["username"] == "ada"

    server.call("POST", "/requestPasswordReset", {"email": "ada@example.com"})
    mail = tab.go("/inbox").get_by_role("listitem", name="Mail to ada@example.com").first
    expect(mail.get_by_role("link", name="Open link")).to_have_attribute("href", re.compile("request_password_reset"))
    scripted = {
        "to": MARKUP,
        "subject": MARKUP,
        "text": MARKUP,
        "link": "javascript:alert(1)",
        "receivedAt": "2040-01-01",
    }
    page.route("**/simulator/inbox*", lambda call: call.fulfill(json={"results": [], "mail": [scripted]}))
    expect(page.locator(".inbox pre")).to_have_text([MARKUP])
    expect(page.locator(".inbox a, #injected")).to_have_count(0)

    server.save_rows("Post", [{"author": ada}, {"mentions": ada}])
    tab.go(route_of(ada))
    with page.expect_download() as download:
        click(page, "Export")
    assert "ada@example.com" in download.value.path().read_text()
    click(page, "Erase")
    page.get_by_label("Post whose author").check()
    confirm(page, "Erase")
    expect(page.get_by_text("No users yet")).to_be_visible()
    assert [row.get("mentions") for row in server.call("GET", "/classes/Post")["results"]] == [ada]


def fill_awkwardly(server):
    """Returns the views of rows whose texts are markup, or long and unbroken."""
    long = "Unbroken" * 12
    (user,) = server.save_rows("_User", [{"username": MARKUP + long, "password": "secret"}])
    (role,) = server.save_rows("_Role", [{"name": long, "ACL": {}, "users": relate(user)}])
    acl = {"*": {"read": True}, user["objectId"]: {"write": True}, f"role:{long}": {"read": True}}
    fields = {"title": MARKUP + long, long: {MARKUP: long}, "owner": user, "fans": relate(user), "seen": [user]}
    (row,) = server.save_rows(long, [{**fields, "file": server.upload(f"{long}.txt", b"hi"), "ACL": acl}])
    permissions = {"get": ANYONE, "update": {user["objectId"]: True}, "protectedFields": {f"role:{long}": [long]}}
    server.call("PUT", f"/schemas/{long}", {"classLevelPermissions": permissions, "indexes": {MARKUP: {"title": 1}}})
    tabs = [f"/data/{long}{tab}" for tab in ("", "/columns", "/permissions", "/indexes", "/new", "/import")]
    return ["/data", *tabs, "/data/_User", "/data/_Session", "/data/_Installation", *map(route_of, [row, user, role])]


def test_every_view_fits_a_phone_names_its_controls_and_keeps_text_as_text(server, open_tab):
    tab = open_tab(server, viewport=PHONE, theme="dark")
    page = tab.visit("/nowhere")
    for route in fill_awkwardly(server):
        tab.go(route)
        tab.settle()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], route
        controls = "link|button|textbox|searchbox|combobox|checkbox|radio"
        assert not re.search(rf"- ({controls})( \[.*\])?(:.*)?$", page.locator("body").aria_snapshot(), re.M), route
        expect(page.locator("#injected, [role=alert]")).to_have_count(0)
    expect(region(page, "users")).to_contain_text(MARKUP[:40])


def test_the_read_only_key_sees_everything_and_is_offered_no_edit(tab, server):
    routes = fill_awkwardly(server)
    page = tab.sign_in(READ_ONLY_KEY)
    changes = re.compile(
        "^(New|Add(?! condition)|Edit(?! as)|Delete|Drop|Erase|Remove|Import|Set|Disable|End|Choose|Create|List)"
    )
    for route in routes:
        tab.go(route)
        tab.settle()
        expect(page.get_by_role("button", name=changes).or_(page.get_by_role("link", name=changes))).to_have_count(0)
        expect(
            page.locator("main :is(input:not([type=search]), select, textarea):enabled, [role=alert]")
        ).to_have_count(0)
    expect(group(tab.go(routes[-3]), "title")).to_contain_text(MARKUP[:40])


def test_without_app_data_the_console_has_no_data_browser(empty_server, open_tab):
    tab = open_tab(empty_server)
    page = tab.sign_in()
    expect(page.get_by_role("link", name="Data", exact=True)).to_have_count(0)
    expect(tab.go("/data").get_by_text("There is no such page")).to_be_visible()
