"""The analytics pages: the explorer, funnels, actives and retention."""

import csv
import re
import time
import urllib.parse
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from harness import MARKUP, PHONE, READ_ONLY_KEY, SERVE
from playwright.sync_api import expect
from polling import wait_for


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def keep_clear_of_midnight(zone):
    """Waits for tomorrow if today is nearly over, since a report's days would shift in mid-test."""
    day = (datetime.now(ZoneInfo(zone)) + timedelta(minutes=2)).date()
    while datetime.now(ZoneInfo(zone)).date() < day:
        time.sleep(1)


def event(name, installation="one", days=0, dimensions=None):
    return {
        "name": name,
        "installationId": installation,
        "at": days_ago(days).isoformat(),
        "dimensions": dimensions or {},
    }


def track(server, events):
    server.call("POST", "/events", {"events": events})


def track_sales(server):
    """Six yearly, three monthly and one without a plan, from two installations."""
    sales = [{"plan": "yearly", "shop": "web"}] * 4 + [{"plan": "yearly", "shop": "app"}] * 2
    sales += [{"plan": "monthly", "shop": "web"}] * 3 + [{"shop": "app"}]
    track(server, [event("Sold", f"buyer-{index % 2}", index % 3, sale) for index, sale in enumerate(sales)])


def click(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def picker(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def figure(page, name):
    return page.get_by_role("group", name=name, exact=True).locator(".value")


def linked(page):
    return dict(urllib.parse.parse_qsl(page.url.partition("?")[2]))


def expect_rows(scope, rows):
    expect(scope.get_by_role("cell")).to_have_text([cell for row in rows for cell in row])


def downloaded(page, button):
    with page.expect_download() as download:
        click(page, button)
    with open(download.value.path(), newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_filtered_chart_shows_the_figures_of_the_api(tab, server):
    keep_clear_of_midnight("Europe/Lisbon")
    page = tab.visit("/analytics")
    picker(page, "Range").select_option("Last 7 days")
    picker(page, "Break down by").select_option(label="Platform")
    click(page, "iOS")
    expect(page.get_by_text("Platform is iOS")).to_be_visible()
    query = linked(page)
    assert (query["where"], query["last"], query["tz"]) == ('{"$deviceType":"ios"}', "7", "Europe/Lisbon")
    [series] = server.call("GET", "/analytics/series", **query)["series"]
    expect(figure(page, "Events")).to_have_text(f"{series['total']:,}")
    chart = page.get_by_role("group", name="App opens by day")
    chart.press("Home")
    for _, count in series["points"]:
        expect(chart).to_contain_text(re.compile(f"App opens{count:,}$"))
        chart.press("ArrowRight")
    assert [int(row[1]) for row in downloaded(page, "Download CSV")[1:]] == [count for _, count in series["points"]]
    page.go_back()
    expect(picker(page, "Break down by")).to_have_value("$deviceType")


def test_breakdown_filters_and_installations(tab, server):
    track_sales(server)
    page = tab.visit("/analytics", event="Sold", by="plan")
    report = page.get_by_role("region", name="Sold")
    expect_rows(report, [["yearly", "6", "60%"], ["monthly", "3", "30%"], ["(not set)", "1", "10%"]])
    click(page, "Add filter")
    picker(page, "Dimension").select_option("shop")
    expect(page.get_by_role("dialog").locator("datalist option")).to_have_count(2)
    picker(page, "Value").fill("app")
    page.keyboard.press("Enter")
    page.reload()
    expect_rows(report, [["yearly", "2", "66.7%"], ["(not set)", "1", "33.3%"]])
    click(page, "Remove the filter on shop")
    page.get_by_role("radio", name="Installations").check()
    expect_rows(report, [["monthly", "2", "100%"], ["yearly", "2", "100%"], ["(not set)", "1", "50%"]])
    expect(figure(page, "Installations")).to_have_text("2")
    click(page, "(not set)")
    expect(figure(page, "Installations")).to_have_text("1")
    picker(page, "Event").select_option(label="App opens")
    assert "where" not in linked(page)


def test_sums_and_averages_by_week_and_month(tab, server):
    sales = [("19.99", "02-03"), ("0.01", "02-04"), ("5", "03-10"), ("n/a", "03-11")]
    events = [{"name": "Sold", "at": f"2025-{day}T12:00:00Z", "dimensions": {"price": price}} for price, day in sales]
    track(server, events)
    page = tab.visit("/analytics", event="Sold", **{"from": "2025-01-01", "to": "2025-04-01"})
    page.get_by_role("radio", name="Sum").check()
    expect(figure(page, "Sum of price")).to_have_text("25")
    expect(page.get_by_text("1 without a number")).to_be_visible()
    picker(page, "Step").select_option("week")
    expect(page.get_by_role("group", name="Sold by week")).to_be_visible()
    assert ["2025-02-03", "20"] in downloaded(page, "Download CSV")
    picker(page, "Step").select_option("month")
    page.get_by_role("radio", name="Average").check()
    expect(figure(page, "Average of price")).to_have_text("8.33")
    assert downloaded(page, "Download CSV")[1:] == [["2025-01-01", ""], ["2025-02-01", "10"], ["2025-03-01", "5"]]


def test_a_funnel_is_built_broken_down_and_kept_in_its_link(tab, server):
    steps = ["Looked", MARKUP, "Bought"]
    # Each visitor's shop, and the minutes at which it took the steps. The last takes over an hour.
    visits = [("web", [0]), ("web", [0]), ("web", [0, 2]), ("app", [0, 2, 7]), ("app", [0, 4, 124])]
    start = days_ago(2)

    def at(minute):
        return (start + timedelta(minutes=minute)).isoformat()

    events = [
        {**event(name, f"visitor-{number}", dimensions={"shop": shop}), "at": at(minute)}
        for number, (shop, minutes) in enumerate(visits)
        for name, minute in zip(steps, minutes, strict=False)
    ]
    track(server, events)
    page = tab.visit("/analytics/funnel")
    expect(page.get_by_text("Choose two steps or more")).to_be_visible()
    click(page, "Add step")
    for number, name in enumerate(steps, 1):
        picker(page, f"Step {number}").select_option(name)
    expect(page.get_by_role("list", name="Steps reached").get_by_role("listitem")).to_have_text([
        "Looked5100%",
        f"2 dropped off (40%). Half of those who went on did so within 2 minutes.{MARKUP}360%",
        re.compile(r"1 dropped off \(33.3%\).*Bought240%"),
    ])
    picker(page, "Finish within").select_option("1 hour")
    picker(page, "Break down by").select_option("shop")
    page.reload()
    expect(page.get_by_text("20% finished within 1 hour")).to_be_visible()
    web = ["web", "3", "1 (33.3%)median 2 minutes", "0 (0%)"]
    expect_rows(page, [web, ["app", "2", "2 (100%)median 3 minutes", "1 (50%)median 5 minutes"]])
    assert ["app", "3", "Bought", "1", "300"] in downloaded(page, "Download CSV")

    click(page.get_by_role("listitem", name="Step 1"), "Add filter")
    picker(page, "Value").fill("app")
    page.keyboard.press("Enter")
    expect(page.get_by_text("50% finished")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("20% finished")).to_be_visible()
    assert page.locator("#injected").count() == 0


def test_range_step_zone_and_live_refresh(tab, server):
    late = days_ago(10).replace(hour=23, minute=30)
    day = late.date().isoformat()
    track(server, [{"name": "Late", "at": late.isoformat()}])
    page = tab.visit("/analytics", event="Late", last=7, tz="UTC")
    expect(page.get_by_text("Nothing in this range")).to_be_visible()
    picker(page, "Step").select_option("hour")
    assert linked(page)["last"] == "168"
    picker(page, "Range").select_option("Custom")
    page.get_by_label("From", exact=True).press_sequentially(late.strftime("%m%d%Y"))
    page.get_by_label("To", exact=True).fill(day)
    expect(figure(page, "Events")).to_have_text("1")
    assert (linked(page)["from"], linked(page)["to"]) == (day, (late + timedelta(days=1)).date().isoformat())
    assert downloaded(page, "Download CSV")[-1] == [f"{day} 23:00", "1"]
    picker(page, "Time zone").select_option("Asia/Tokyo")
    expect(page.get_by_text("Nothing in this range")).to_be_visible()

    picker(page, "Range").select_option("Last hour")
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    track(server, [event("Late")] * 2)
    expect(figure(page, "Events")).to_have_text("2")


def test_a_chart_stays_live_when_the_browser_is_a_minute_ahead(tab, server):
    track(server, [event("Tick")])
    tab.page.clock.install(time=datetime.now(UTC) + timedelta(minutes=1))
    page = tab.visit("/analytics", event="Tick", step="minute", last=60)
    expect(figure(page, "Events")).to_have_text("1")
    track(server, [event("Tick")])
    expect(figure(page, "Events")).to_have_text("2")


def test_removed_raw_events_are_explained(open_tab, start_server):
    server = start_server(SERVE)
    track(server, [event("Old", days=200), event("Old")])
    server.stop()
    server.start(server.port)  # Old events are swept at the start.
    query = {"event": "Old", "last": 365, "measure": "installations"}
    wait_for("old events to be removed", lambda: server.call("GET", "/analytics/series", **query).get("completeFrom"))
    tab = open_tab(server)
    tab.sign_in()
    expect(tab.visit("/analytics", **query).get_by_text("are too low")).to_be_visible()


def test_views_are_saved_opened_and_deleted(tab, server):
    track_sales(server)
    name = f"a/b? {MARKUP}"
    page = tab.visit("/analytics", event="Sold", by="plan", where={"shop": "web"}, last=7)
    click(page, "Save view")
    page.get_by_role("textbox", name="Name").fill(name)
    click(page, "Save")
    expect(page.get_by_role("link", name=name)).to_be_visible()
    assert [series["total"] for series in server.call("GET", "/analytics/series", view=name)["series"]] == [4, 3]
    tab.visit("/analytics").get_by_role("link", name=name).click()
    expect_rows(page.get_by_role("region", name="Sold"), [["yearly", "4", "57.1%"], ["monthly", "3", "42.9%"]])
    click(page, f"Delete {name}")
    click(page, "Delete")
    expect(page.get_by_role("link", name=name)).to_be_hidden()
    assert name not in [view["name"] for view in server.call("GET", "/analytics/views")["results"]]


def test_hostile_text_stays_text_on_a_phone_and_in_csv(open_tab, server):
    values = [MARKUP, "=1+1", 'a,"b"\nc;@d', "constructor", "__proto__", "x" * 256]
    events = [event(MARKUP, dimensions={"__proto__": value, MARKUP: "y" * 256}) for value in values] * 2
    rare = [event(MARKUP, dimensions={"__proto__": f"rare {number}"}) for number in range(5)]
    track(server, [*events, *rare, event(MARKUP), event("z" * 256), event("constructor")])
    page = open_tab(server, viewport=PHONE).visit("/analytics")
    picker(page, "Event").select_option(MARKUP)
    picker(page, "Break down by").select_option("__proto__")
    expect(page.get_by_role("region", name=MARKUP).get_by_role("row")).to_have_count(1 + 8)
    assert fits(page)
    safe = [MARKUP, "'=1+1", 'a,"b"\nc;\'@d', *values[3:], "(other)", "(not set)"]
    assert sorted(downloaded(page, "Download CSV")[0][1:]) == sorted(safe)
    click(page, "Raw events")
    assert [row[0] for row in downloaded(page, "Download")[1:]] == [MARKUP] * 18
    click(page, MARKUP)
    picker(page, "Break down by").select_option(MARKUP)
    click(page, "y" * 256)
    expect(page.get_by_text(f"__proto__ is {MARKUP}")).to_be_visible()
    expect(figure(page, "Events")).to_have_text("2")
    assert fits(page) and page.locator("#injected").count() == 0
    for name in ["z" * 256, "constructor"]:
        picker(page, "Event").select_option(name)
        expect(page.get_by_role("group", name=f"{name} by day")).to_be_visible()
        assert fits(page)


def test_actives_and_retention(open_tab, empty_server):
    keep_clear_of_midnight("UTC")
    visits = {"a": [20, 19, 18], "b": [20, 18], "c": [20], "d": [20], "e": [1, 0], "f": [2, 1]}
    track(empty_server, [event("AppOpened", name, day) for name, days in visits.items() for day in days])
    tab = open_tab(empty_server, viewport=PHONE)
    tab.sign_in()
    page = tab.visit("/analytics/actives")
    for name, count in [("Daily", "1"), ("Weekly", "2"), ("Monthly", "6")]:
        expect(figure(page, name)).to_have_text(count)
    actives = empty_server.call("GET", "/analytics/active")["results"]
    assert downloaded(page, "Download CSV")[1:] == [[str(value) for value in day.values()] for day in actives]

    page.get_by_role("link", name="Retention").click()
    average, oldest = (page.get_by_role("row").nth(index).get_by_role("cell") for index in (1, 2))
    expect(oldest).to_have_text(["4", "25%", "50%", *["0%"] * 18])
    expect(average.nth(1)).to_have_text("40%")  # Two of five, since today is not over for the sixth.
    assert fits(page)
    assert [days_ago(20).date().isoformat(), "4", "1", "2"] in [row[:4] for row in downloaded(page, "Download CSV")]
    picker(page, "Range").select_option("Last 7 days")
    page.reload()
    expect(page.get_by_role("row")).to_have_count(4)

    late = days_ago(3).replace(hour=23, minute=30)
    track(empty_server, [{**event("Paid", "a"), "at": late.isoformat()}])
    page.get_by_role("link", name="Actives").click()
    expect(figure(page, "Monthly")).to_have_text("6")
    picker(page, "Event").select_option("Paid")
    picker(page, "Time zone").select_option("Asia/Tokyo")
    tab.settle()
    expect(figure(page, "Monthly")).to_have_text("1")
    assert [days_ago(2).date().isoformat(), "1", "1", "1"] in downloaded(page, "Download CSV")


def test_empty_failing_and_read_only(open_tab, empty_server):
    tab = open_tab(empty_server)
    page = tab.sign_in(READ_ONLY_KEY)
    expect(tab.visit("/analytics/actives").get_by_text("No one was active")).to_be_visible()
    expect(tab.visit("/analytics/retention").get_by_text("No new installations")).to_be_visible()
    damaged = {"where": "{", "last": "x", "step": "constructor", "tz": "Nowhere"}
    expect(tab.visit("/analytics", **damaged).get_by_text("No events yet")).to_be_visible()
    tab.expect_failure(400)
    expect(tab.visit("/analytics", **{"from": "soon"}).get_by_role("alert")).to_contain_text("ISO 8601")
    picker(page, "Range").select_option("Last 7 days")
    expect(page.get_by_role("alert")).to_be_hidden()

    empty_server.call("PUT", "/analytics/views/Traffic", {"event": "$request"})
    tab.visit("/analytics").get_by_role("link", name="Traffic").click()
    expect(page.get_by_role("heading", name="API requests")).to_be_visible()
    expect(picker(page, "Time zone")).to_have_value("UTC")
    expect(page.get_by_role("button", name=re.compile("Save|Delete"))).to_have_count(0)
