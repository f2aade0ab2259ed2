"""The conformance cases for app data pass on `belfry serve`, on `belfry-data` alone, and with every service apart."""

import subprocess
import sys

import pytest
from deployment import APP_ID, MASTER_KEY, READ_ONLY_KEY, ROOT, free_port
from smtp_stand_in import SMTPStandIn

CASES = 124


@pytest.fixture
def settings():
    """Those that the cases need, for a server that is reached on `port`."""
    port = free_port()
    with SMTPStandIn() as smtp:
        yield {
            "port": port,
            "publicServerURL": f"http://127.0.0.1:{port}/parse",
            "liveQuery": {"classNames": ["Class.*"]},
            "accountLockout": {"threshold": 3, "duration": 5},
            "verifyUserEmails": True,
            "appName": "Harbour",
            "mail": smtp.setting,
        }


def assert_conforms(server, skipped=()):
    keys = ["--app-id", APP_ID, "--master-key", MASTER_KEY, "--read-only-key", READ_ONLY_KEY]
    folder = ROOT / "Tests/Conformance"
    command = [sys.executable, folder / "run.py", "--url", server.url, *keys, "--cases", folder / "data"]
    command += [f"--skip={name}" for name in skipped]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    report = "\n".join(line for line in result.stdout.splitlines() if not line.startswith("ok"))
    assert report.startswith(f"{CASES - len(skipped)} passed, 0 failed"), report + result.stderr


def test_belfry_serve_conforms(deployment, settings):
    assert_conforms(deployment.start(**settings))


def test_belfry_data_conforms_alone(deployment, settings):
    """The case that is left out also reads the config."""
    assert_conforms(deployment.start(["belfry-data"], **settings), skipped=["sessions.log_out_ends_one_session"])


def test_separate_services_conform_behind_the_front_door(deployment, settings):
    behind = {**settings, "port": 0, "trustProxy": ["127.0.0.1"]}
    names = ("data", "push", "config", "analytics")
    urls = {f"{name}Url": deployment.start([f"belfry-{name}"], **behind).origin for name in names}
    assert_conforms(deployment.start(**settings, **urls))
