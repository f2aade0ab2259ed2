"""The example app in docs/examples/timeline, built on a tagged release and used against `belfry dev`."""

import os
import re
import select
import subprocess
from contextlib import ExitStack

import outside_package
import pytest
from data_harness import download
from deployment import APP_ID, Deployment
from outside_package import OWN_MODULES, ROOT, run
from polling import eventually

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
PROMPT = b"\n> "
OFFLINE = "The server could not be reached: You are offline. This is what the device has:"


class Terminal:
    """One run of the app."""

    def __init__(self, process):
        self.process = process
        self.read()

    def read(self):
        output = b""
        while not output.endswith(PROMPT):
            assert select.select([self.process.stdout], [], [], 120)[0], f"The app hangs after {output}."
            chunk = self.process.stdout.read(4096)
            assert chunk, f"The app has ended after {output}."
            output += chunk
        return output.removesuffix(PROMPT).decode().split("\n")

    def type(self, line):
        self.process.stdin.write(f"{line}\n".encode())
        return self.read()

    def wait_until_shown(self, line, expected):
        def check():
            assert self.type(line) == expected

        eventually(check, timeout=60)

    def wait_until_sent(self):
        self.wait_until_shown("waiting", ["Nothing is waiting."])


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return outside_package.build(tmp_path_factory.mktemp("outside"))


@pytest.fixture
def server(tmp_path):
    deployment = Deployment(tmp_path)
    yield deployment.start_dev()
    deployment.close()


@pytest.fixture
def launch(build, server, tmp_path):
    """Starts the app on the device with that name."""
    (tmp_path / "gull.png").write_bytes(PICTURE)
    with ExitStack() as stack:

        def launch(device, *options):
            command = [build.executable, "--server", server.url, "--app-id", APP_ID, "--folder", device, *options]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            process = subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            return Terminal(process)

        yield launch


def rows(server, class_name, **parameters):
    return server.t.master.get(f"/classes/{class_name}", order="createdAt", **parameters).expect(200)["results"]


def test_nothing_of_the_server_is_built(build):
    built = {file.relative_to(build.products).parts[0] for file in build.products.glob("*.build/**/*.o")}
    assert built == {f"{name}.build" for name in ["BelfryClient", "ParseCore", "timeline", *OWN_MODULES]}
    for name in OWN_MODULES:
        assert [file.name for file in build.products.glob(f"{name}.build/*.swift.o")] == ["Own.swift.o"]


def test_sqlite_is_the_only_library_beyond_those_of_swift_and_the_system(build):
    """Foundation's own networking loads the system's curl, but the app does not name it."""
    needed = re.findall(r"NEEDED.*\[(.+?)\.so", run("readelf", "--dynamic", build.executable, cwd=ROOT))
    toolchain = re.compile(r"lib(swift\w+|_?Foundation\w*|dispatch|BlocksRuntime|c|m|gcc_s|stdc\+\+)|ld-linux.*")
    assert [name for name in needed if not toolchain.fullmatch(name)] == ["libsqlite3"]


def test_the_build_warns_of_nothing(build):
    assert re.findall(r".*(?:warning|pkg-config|apt-get).*", build.log) == []


def test_only_belfrys_own_build_treats_warnings_as_errors(build):
    """Xcode cannot build a dependency that does. `swift build` drops the setting, so building would not show it."""
    assert "treatAllWarnings" not in run("swift", "package", "dump-package", cwd=build.dependency)
    assert "treatAllWarnings" in run("swift", "package", "dump-package", cwd=ROOT)


def test_the_readme_shows_what_the_app_does(launch):
    readme = (ROOT / "docs/examples/timeline/README.md").read_text()
    steps = re.search(r"```text\n> (.*?)\n```", readme, re.DOTALL)[1].split("\n> ")
    app = launch("phone")
    for line, *expected in map(str.splitlines, steps):
        if line == "waiting":
            app.wait_until_shown(line, expected)
        else:
            assert app.type(line) == expected


def test_posts_made_offline_outlive_the_app_and_arrive_once(launch, server):
    ana = launch("ana")
    ana.type("signup ana sesame")
    ana.type("picture gull.png A gull")
    ana.wait_until_sent()
    stranger = launch("stranger")
    stranger.type("signup cy sesame")
    stranger.type("post Not followed")
    stranger.wait_until_sent()
    gull = f"ana: A gull [{rows(server, 'Post')[0]['picture']['url']}]"

    ben = launch("ben")
    ben.type("signup ben sesame")
    assert ben.type("timeline") == ["No posts yet."]
    assert ben.type("follow ana") == ben.type("follow ana") == ["You follow ana."]
    assert ben.type("timeline") == [gull]
    ben.type("offline")
    ben.type("picture gull.png In the tunnel")
    ben.type("post Still in it")
    ben.process.kill()
    ben.process.wait()

    ben = launch("ben", "--offline")
    waiting = ["ben: Still in it (waiting)", "ben: In the tunnel [picture] (waiting)"]
    assert ben.type("timeline") == [OFFLINE, *waiting, gull]
    assert ben.type("waiting") == ["upload file: waiting", "create Post: waiting", "create Post: waiting"]
    assert len(rows(server, "Post")) == 2
    ben.type("online")
    ben.wait_until_sent()

    posts = rows(server, "Post", include="author")
    assert [(post["author"]["username"], post["text"]) for post in posts] == [
        ("ana", "A gull"),
        ("cy", "Not followed"),
        ("ben", "In the tunnel"),
        ("ben", "Still in it"),
    ]
    assert [download(server.t, post["picture"]).body for post in posts if "picture" in post] == [PICTURE, PICTURE]
    follows = rows(server, "Follow", include="follower,followed")
    assert [(row["follower"]["username"], row["followed"]["username"]) for row in follows] == [("ben", "ana")]

    timeline = ["ben: Still in it", f"ben: In the tunnel [{posts[2]['picture']['url']}]", gull]
    assert ben.type("timeline") == timeline
    tablet = launch("tablet")
    assert tablet.type("login ben sesame") == ["Welcome back, ben."]
    assert tablet.type("timeline") == timeline


def test_a_post_waits_for_a_server_that_is_down(launch, server):
    app = launch("phone")
    app.type("signup ana sesame")
    server.stop()
    assert app.type("post Anyone there?") == ["Posted."]
    assert app.type("timeline")[1:] == ["ana: Anyone there? (waiting)"]
    server.restart()
    app.wait_until_sent()
    assert [post["text"] for post in rows(server, "Post")] == ["Anyone there?"]


def test_a_refused_picture_is_set_aside_with_its_post(launch, server, tmp_path):
    (tmp_path / "huge.png").write_bytes(bytes(21 << 20))
    app = launch("phone")
    app.type("signup ana sesame")
    app.type("picture huge.png Past the limit on uploads")
    app.type("post \x1b[2J")

    def check():
        assert [line.split(": ")[:2] for line in app.type("waiting")] == [
            ["upload file", "set aside"],
            ["create Post", "set aside"],
        ]

    eventually(check)
    assert app.type("discard") == ["Nothing is waiting."]
    assert app.type("timeline") == ["ana:  [2J"]
    assert [post["text"] for post in rows(server, "Post")] == ["\x1b[2J"]


def test_bad_input_gets_a_plain_error(launch, tmp_path):
    app = launch("phone")
    assert app.type("post Hello") == ["Error: Sign up or log in first."]
    app.type("signup ana sesame")
    errors = {
        "dance": "There is no command dance. Try help.",
        "post": "Usage: post TEXT",
        "signup ana": "Usage: signup NAME PASSWORD",
        "timeline now": "Usage: timeline",
        "follow nobody": "There is no user nobody.",
        "picture notes.txt Hello": "notes.txt is not a GIF, HEIC, JPEG, PNG or WebP file.",
        "picture missing.png Hello": f"{tmp_path}/missing.png cannot be read.",
    }
    assert {line: app.type(line) for line in errors} == {line: [f"Error: {text}"] for line, text in errors.items()}
    assert app.type("signup ana other")[0].endswith("(code 202)")
    assert app.type("login ana wrong")[0].endswith("(code 101)")
    app.process.stdin.write(b"\nquit\n")
    assert app.process.wait(60) == 0


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["--colour"], "There is no option --colour."),
        (["--server"], "--server needs a value."),
        (["--server", "belfry"], "serverURL must start with http:// or https://"),
    ],
)
def test_a_bad_option_ends_the_app(build, tmp_path, options, error):
    command = [build.executable, *options]
    result = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith(error)
