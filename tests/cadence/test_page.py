"""The HTML timeline, in real Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from rivers_dagster.cadence import examine
from rivers_dagster.cadence.page import page
from rivers_dagster.conditions import DagsterCondition as D
from tests.cadence.support import HALF_PAST, asset, at, cascade, graph, scenario


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Open an audit's page. The test fails on any script error, and on any request but for the file."""
    context, trouble = browser.new_context(viewport={"width": 1400, "height": 700}, offline=True), []

    def opened(audit, title="example"):
        path = tmp_path / "audit.html"
        path.write_text(page(audit, title), "utf-8")
        tab = context.new_page()
        tab.on("pageerror", trouble.append)
        tab.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        tab.on("request", lambda request: request.url != path.as_uri() and trouble.append(request.url))
        tab.goto(path.as_uri())
        return tab

    yield opened
    context.close()
    assert trouble == []


@pytest.fixture(scope="module")
def collapsed():
    return examine(cascade(), scenario({"source": HALF_PAST}), "both")


def lane(tab, key):
    return tab.locator(f'.lane[data-asset="{key}"]')


def hour_of(track, kind):
    """Where a mark is drawn, as an hour of the day."""
    mark = track.locator(f"path.{kind}").evaluate("path => path.getBoundingClientRect().left")
    box = track.locator("svg").bounding_box()
    return (mark - box["x"]) / box["width"] * 24


def test_slots_and_runs_are_drawn_at_their_times_for_both_engines(show, collapsed):
    tab = show(collapsed)
    dagster, rivers = lane(tab, "b").locator(".track").all()

    assert [each.split("\n")[0] for each in tab.locator(".scale").all_inner_texts()] == ["Dagster", "rivers"]
    drawn = [
        hour_of(dagster, "slots"),
        hour_of(dagster, "runs"),
        hour_of(dagster, "fixed"),
        hour_of(rivers, "runs"),
    ]
    assert drawn == pytest.approx([4, 3.5, 4, 4], abs=0.06)


def test_lanes_are_filtered_by_name_by_rule_and_by_having_findings(show, collapsed):
    tab = show(collapsed)
    names = tab.locator(".lane > button")

    tab.fill("#filter", "SOUR")
    expect(names).to_have_text(["source"])
    tab.fill("#filter", "stagger")
    expect(names).to_have_text(["b", "c"])
    tab.fill("#filter", "")
    tab.check("#flagged")
    expect(names).to_have_text(["a", "b", "c"])


def test_a_lane_leads_to_its_condition_and_findings(show, collapsed):
    tab = show(collapsed)

    lane(tab, "c").locator(".track").first.click()

    expect(tab.locator("#detail code")).to_have_text('on_cron("0 5 * * *") & any_deps_updated()')
    expect(tab.locator(".finding b")).to_have_text(["stagger-collapsed", "engines-differ"])
    tab.locator("#detail dd button").click()
    expect(tab.locator(".lane.chosen > button")).to_have_text("b")


def test_a_day_can_be_chosen_and_zoomed_into(show, collapsed):
    tab = show(collapsed)
    track = lane(tab, "b").locator(".track").first

    tab.select_option("#view", label="Mon 05 Jan")
    expect(track.locator("path.runs")).to_have_attribute("d", "")
    tab.select_option("#view", label="Tue 06 Jan")
    box = track.locator("svg").bounding_box()
    tab.mouse.move(box["x"] + box["width"] * 3 / 24, box["y"] + 5)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] * 5 / 24, box["y"] + 5)
    tab.mouse.up()

    assert hour_of(track, "slots") == pytest.approx(12, abs=0.5)
    tab.click("#unzoom")
    assert hour_of(track, "slots") == pytest.approx(4, abs=0.06)


def test_a_thousand_assets_stay_light_and_a_finding_leads_to_its_lane(show):
    roots = [asset(f"r{number:03}", "", D.on_cron(at(2))) for number in range(500)]
    below = [asset(f"s{number:03}", f"r{number:03}", D.eager()) for number in range(499)]
    tab = show(examine(graph("dagster", *roots, *below, asset("z", "r499", D.on_cron(at(4)))), scenario()))

    expect(tab.locator("#count")).to_have_text("1,000 of 1,000 assets")
    assert tab.locator(".lane").count() < 40
    tab.locator(".finding button").click()
    expect(lane(tab, "z")).to_be_in_viewport()


def test_names_stay_text(show):
    name = "</script><b id=bold>&amp;'\"{{7*7}}<!--"
    target = graph(
        "dagster", asset("a", "", D.on_cron(at(2))), asset(name, "a", D.on_cron(at(4)), group=name)
    )
    tab = show(examine(target), title=name)

    tab.locator(".finding button").click()

    for selector in ("h1 span", ".lane.chosen > button", "#detail h2", ".finding button"):
        expect(tab.locator(selector)).to_have_text(name)
    assert tab.locator("#bold").count() == 0


def test_a_healthy_project_says_so(show):
    tab = show(examine(graph("rivers", asset("a"))))

    expect(tab.locator("#summary")).to_have_text("No findings in 1 asset.")
