"""`GET /config` beside nginx serving the same bytes."""

from pathlib import Path

from figures import Figure, at_least, plain, progress
from load import Load, alternating_rates, cycling_script, start_nginx
from polling import wait_for
from server import APP_ID, MOUNT, Server, start_server

PARAMETERS = 20
DEVICES = 1000
SHARE_OF_NGINX = 0.6
# One round of the load must get through all of them.
EXPERIMENT_DEVICES = 100_000
SHARE_WITH_EXPERIMENTS = 0.5


def run(folder: Path, devices: int | None) -> list[Figure]:
    return with_rules(folder) + with_experiments(folder, min(devices or EXPERIMENT_DEVICES, EXPERIMENT_DEVICES))


def with_rules(folder: Path) -> list[Figure]:
    load = reads_in_turn(folder, "device", DEVICES)
    with start_server(folder / "belfry") as belfry:
        fill(belfry, DEVICES)
        with start_nginx(folder / "nginx", belfry.call("GET", "/config")) as nginx_port:
            progress("Reading the config from nginx and from Belfry, in turns.")
            nginx, without_rules = alternating_rates(load, nginx_port, belfry.port)
        figures = [
            plain("nginx", nginx, "/s"),
            plain("Belfry", without_rules, "/s"),
            at_least("Belfry / nginx", without_rules / nginx, SHARE_OF_NGINX),
        ]
        for name, rule in (("percent", {"percent": 50}), ("where", {"where": {"channels": "beta"}, "percent": 50})):
            progress(f"Reading it with rules by {name}.")
            rules = {f"parameter{number}": [{**rule, "value": "new"}] for number in range(3)}
            belfry.call("PUT", "/config", {"rules": rules}, master=True)
            [rate] = alternating_rates(load, belfry.port)
            figures += [plain(f"With 3 rules by {name}", rate, "/s"), plain("  / nginx", rate / nginx)]
    return figures


def with_experiments(folder: Path, devices: int) -> list[Figure]:
    """Every device is in a group of each experiment, so every read has to be noted."""
    figures = []
    with start_server(folder / "experiments") as belfry:
        progress(f"Registering {devices:,} devices.")
        fill(belfry, devices)
        events = {"goal": {"event": "Paid"}, "guard": {"event": "Crash"}}
        for number in range(3):
            trial = {"parameter": f"parameter{number}", "value": "new", "percent": 50, **events}
            belfry.call("POST", "/config/experiments", trial, master=True)
        with start_nginx(folder / "nginx-again", belfry.call("GET", "/config")) as nginx_port:
            for prefix, callers in (("device", "registered devices"), ("unknown", "ids that are not registered")):
                progress(f"Reading it with three experiments, from {callers}.")
                nginx, rate = alternating_rates(reads_in_turn(folder, prefix, devices), nginx_port, belfry.port)
                figures.append(plain(f"With 3 experiments, from {devices:,} {callers}", rate, "/s"))
                figures.append(at_least("  / nginx", rate / nginx, SHARE_WITH_EXPERIMENTS))
        wait_for("the reads to be stored", lambda: "belfry_config_reads_waiting 0" in belfry.metrics())
        reports = belfry.call("GET", "/config/experiments", master=True).json["results"]
        counted = min(report["control"]["devices"] + report["treatment"]["devices"] for report in reports)
        figures.append(at_least("Share of the devices that each experiment has counted", counted / devices, 1))
    return figures


def reads_in_turn(folder: Path, prefix: str, devices: int) -> Load:
    """Every request comes from the next device, so that values are worked out for many."""
    script = cycling_script(folder, [(f"{prefix}-{number}", None) for number in range(1, devices + 1)])
    return Load(f"{MOUNT}/config", {"X-Parse-Application-Id": APP_ID}, script, folder)


def fill(belfry: Server, devices: int) -> None:
    values = [True, 42, "https://example.com/help", ["de", "en", "pt"], {"colour": "teal", "rows": 3}]
    parameters = {f"parameter{number}": values[number % len(values)] for number in range(PARAMETERS)}
    belfry.call("PUT", "/config", {"params": parameters}, master=True)
    for start in range(1, devices + 1, 1000):
        bodies = [
            {"installationId": f"device-{number}", "deviceType": "ios", "channels": ["news", "beta"][: 1 + number % 2]}
            for number in range(start, min(start + 1000, devices + 1))
        ]
        items = [{"method": "POST", "path": f"{MOUNT}/installations", "body": body} for body in bodies]
        belfry.call("POST", "/batch", {"requests": items, "transaction": True})
