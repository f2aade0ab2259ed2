"""The rules under "Modules" in docs/architecture.md."""

import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# From the top down. Modules of one layer do not import each other.
LAYERS = [
    "Tests/",
    "Services/Executables/",
    "Services/AllServices",
    "Services/",
    "Shared/BelfryClient",
    "Shared/Objects",
    "Shared/ServiceCatalog",
    "Shared/ParseAPI",
    "Shared/AnalyticsModel",
    "Shared/PersonalData",
    "Shared/ConfigModel",
    "Shared/HTTP",
    "Shared/Storage",
    "Shared/Runtime",
    "Shared/TimeZones",
    "Shared/Cryptography",
    "Shared/RegexMatching",
    "Shared/TextMatching",
    "Shared/ParseCore",
    "Shared/System/Platform",
    "Shared/System/",
]


@pytest.fixture(scope="module")
def targets():
    manifest = subprocess.run(["swift", "package", "dump-package"], cwd=ROOT, stdout=subprocess.PIPE, check=True)
    return {target["name"]: target for target in json.loads(manifest.stdout)["targets"]}


@pytest.fixture(scope="module")
def imports(targets):
    """Each import of one of the package's modules, as the importing target, the file and the imported target."""
    found = [
        (target, str(file.relative_to(ROOT)), targets[name])
        for target in targets.values()
        for file in (ROOT / target["path"]).rglob("*.swift")
        for name in re.findall(r"^\s*(?:@?\w+ )*import (\w+)$", file.read_text(), flags=re.MULTILINE)
        if name in targets
    ]
    assert found
    return found


def depth(target):
    return next(number for number, folder in enumerate(LAYERS) if target["path"].startswith(folder))


def test_imports_run_downwards_and_no_service_imports_another(imports):
    product = [(target, file, imported) for target, file, imported in imports if depth(target) > 0]
    assert [(file, imported["name"]) for target, file, imported in product if depth(imported) <= depth(target)] == []


def reachable(targets, name):
    """The names of all the targets that this one depends on, directly or not."""
    direct = {names[0] for dependency in targets[name]["dependencies"] for names in dependency.values()}
    return direct.union(*(reachable(targets, other) for other in direct))


@pytest.mark.parametrize(
    ("name", "forbidden"),
    [
        ("Runtime", ("Services/", "Shared/ServiceCatalog", "Shared/ParseAPI", "Shared/HTTP", "Shared/Storage")),
        ("Objects", ("Services/", "Shared/ServiceCatalog")),
        ("Storage", ("Services/", "Shared/ServiceCatalog", "Shared/ParseAPI", "Shared/HTTP")),
    ],
)
def test_a_shared_module_does_not_depend_on_what_is_built_on_it(targets, name, forbidden):
    """These hold whatever the order of LAYERS, and through other modules too."""
    assert [other for other in reachable(targets, name) if targets[other]["path"].startswith(forbidden)] == []


def test_a_target_lists_every_module_that_it_imports(imports):
    """SwiftPM lets it import others too, but does not rebuild it when they change."""

    def listed(target):
        return [names[0] for dependency in target["dependencies"] for names in dependency.values()]

    assert [
        (file, imported["name"]) for target, file, imported in imports if imported["name"] not in listed(target)
    ] == []


def test_parse_core_is_portable(targets):
    """A client for iOS must be able to depend on it: it has no C library, and no unsafe flag."""
    core = targets["ParseCore"]
    imported = {
        name
        for file in (ROOT / core["path"]).rglob("*.swift")
        for name in re.findall(r"^\s*(?:@?\w+ )*import (?:\w+ )?(\w+)", file.read_text(), flags=re.MULTILINE)
    }
    assert imported <= {"Foundation", "FoundationEssentials"}
    assert core["dependencies"] == []
    assert [setting for setting in core["settings"] if "unsafeFlags" in setting["kind"]] == []


def test_the_client_stands_on_parse_core_and_sqlite_alone(targets):
    assert reachable(targets, "BelfryClient") == {"CSQLite", "ParseCore"}
    assert [setting for setting in targets["BelfryClient"]["settings"] if "unsafeFlags" in setting["kind"]] == []
    assert [name for name in targets if "BelfryClient" in reachable(targets, name) and depth(targets[name]) > 0] == []


def test_the_server_does_not_name_the_whole_of_foundation(targets):
    """On Linux it brings a large ICU of its own. ParseCore falls back to it on Apple's systems alone."""
    files = [
        file
        for target in targets.values()
        if depth(target) > 0 and target["type"] != "plugin" and target["name"] not in ("BelfryClient", "ParseCore")
        for file in (ROOT / target["path"]).rglob("*.swift")
    ]
    whole = re.compile(r"\bimport Foundation(?!Essentials)")
    assert [file for file in files if whole.search(file.read_text())] == []


def test_sql_stands_only_in_storage_and_in_the_clients_store():
    sql = re.compile(r"\b(SELECT .* FROM|INSERT INTO|UPDATE \w+ SET|DELETE FROM|CREATE TABLE|PRAGMA)\b")
    files = [file for folder in ("Services", "Shared") for file in (ROOT / folder).rglob("*.swift")]
    found = {str(file.relative_to(ROOT)) for file in files if sql.search(file.read_text())}
    assert found
    assert [file for file in found if not file.startswith(("Shared/Storage/", "Shared/BelfryClient/Store/"))] == []
