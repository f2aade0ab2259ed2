import pytest
from harness import SERVE, Server, Tab, launch_chromium
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="session")
def browser(playwright):
    return launch_chromium(playwright)


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts servers, each on a new folder, and stops them after the test."""
    servers = []

    def start_one(*command):
        servers.append(Server(tmp_path_factory.mktemp("server"), *command))
        return servers[-1]

    yield start_one
    for server in servers:
        server.stop()


@pytest.fixture
def server(start_server):
    """`belfry dev`, with its five sample devices and its sample events."""
    return start_server()


@pytest.fixture
def empty_server(start_server):
    """`belfry serve`, with no gateway credentials and another mount point."""
    return start_server([*SERVE, "--mount-path", "/api/1"])


@pytest.fixture
def open_tab(browser, start_server):
    """Opens tabs, and fails the test if one of them had an error.

    It asks for `start_server` so that tabs close first: a page that polls a stopped server logs an error.
    """
    tabs = []

    def open_one(server, **options):
        tabs.append(Tab(browser, server, **options))
        return tabs[-1]

    yield open_one
    for tab in tabs:
        tab.context.close()
    assert [error for tab in tabs for error in tab.errors] == []


@pytest.fixture
def tab(server, open_tab):
    return open_tab(server)
