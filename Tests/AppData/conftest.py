import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "Conformance"))

from deployment import Deployment


@pytest.fixture
def deployment(tmp_path):
    """A new database, on which a test starts the processes that it needs."""
    deployment = Deployment(tmp_path)
    yield deployment
    deployment.close()


@pytest.fixture(scope="module")
def server(tmp_path_factory, request):
    """A `belfry serve` that one file's tests share, with that file's SETTINGS if it has any."""
    deployment = Deployment(tmp_path_factory.mktemp("server"))
    yield deployment.start(**getattr(request.module, "SETTINGS", {}))
    deployment.close()


@pytest.fixture
def t(server):
    """A context as the conformance cases get one. What it has created is removed after the test."""
    with server.t.cleanups:
        yield server.t
