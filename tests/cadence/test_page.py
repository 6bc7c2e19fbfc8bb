"""The HTML timeline, in real Chromium."""

import re
from io import BytesIO
from pathlib import Path
from unicodedata import normalize

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect
from pypdf import PdfReader

from rivers_dagster import simulate
from rivers_dagster.cadence import examine
from rivers_dagster.cli.app import app
from rivers_dagster.conditions import DagsterCondition as D
from tests.cadence.support import HALF_PAST, asset, at, cascade, graph, scenario, waiting

EVERY_SCREEN = pytest.mark.parametrize("screen", ["desktop", "phone"])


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

    assert tab.locator(".scale b").all_inner_texts() == ["Dagster", "rivers"]
    drawn = [
        hour_of(dagster, "slots"),
        hour_of(dagster, "runs"),
        hour_of(dagster, "fixed"),
        hour_of(rivers, "runs"),
    ]
    assert drawn == pytest.approx([4, 3.5, 4, 4], abs=0.06)


def test_lanes_are_filtered_by_name_by_rule_and_by_having_findings(show, collapsed):
    tab = show(collapsed)
    names = tab.locator(".lane:visible button")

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
    tab.locator("#chain button").nth(2).click()
    expect(tab.locator(".lane.chosen button")).to_have_text("b")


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
    assert tab.locator(".lane svg").count() < 60
    tab.locator(".finding > button").click()
    expect(lane(tab, "z")).to_be_in_viewport()


def test_names_stay_text(show):
    name = "</script><b id=bold>&amp;'\"{{7*7}}<!--"
    target = graph(
        "dagster", asset("a", "", D.on_cron(at(2))), asset(name, "a", D.on_cron(at(4)), group=name)
    )
    tab = show(examine(target), title=name)

    tab.locator(".finding > button").click()

    for selector in ("h1 span", ".lane.chosen button", "#detail h2", ".finding > button"):
        expect(tab.locator(selector)).to_have_text(name)
    assert tab.locator("#bold").count() == 0


def test_a_healthy_project_says_so(show):
    tab = show(examine(graph("rivers", asset("a"))))

    expect(tab.locator("#summary")).to_have_text("No findings in 1 asset.")


PIPELINE = """\
from dagster import AutomationCondition, DailyPartitionsDefinition, Definitions, asset

SETTLED = AutomationCondition.eager()


@asset(
    partitions_def=DailyPartitionsDefinition("2025-12-01", end_offset=-2),
    automation_condition=AutomationCondition.on_missing(),
)
def payments(): ...


@asset(partitions_def=DailyPartitionsDefinition("2025-12-01"), deps=[payments], automation_condition=SETTLED)
def books(): ...


defs = Definitions(assets=[payments, books])
"""


@pytest.fixture(scope="module")
def from_source(tmp_path_factory):
    """The page and the terminal's text for a real file."""
    folder = tmp_path_factory.mktemp("source")
    (folder / "pipeline.py").write_text(PIPELINE)
    result = CliRunner().invoke(
        app, ["audit", str(folder / "pipeline.py"), "--html", str(folder / "audit.html")]
    )
    return folder / "audit.html", result.stdout


def assert_pasting_fixes_it(folder, instruction, code, imports):
    line = int(re.search(r"For books, replace line (\d+) of .*pipeline.py with:", instruction)[1])
    lines = PIPELINE.split("\n")
    lines[line - 1] = code
    (pasted := Path(folder, "pasted.py")).write_text("\n".join([imports, *lines]))

    assert "--diff" in instruction and "--fix" in instruction
    assert examine(pasted).findings == [] and simulate(pasted).requests["books"]


@EVERY_SCREEN
def test_the_fix_works_when_it_is_copied_into_its_file(show, from_source, tmp_path):
    tab, copied = show(from_source[0]), []

    for button in tab.locator(".copy").all():
        button.click()
        expect(button).to_have_text("Copied")
        copied.append(tab.evaluate("navigator.clipboard.readText()"))

    assert_pasting_fixes_it(tmp_path, tab.inner_text(".finding"), *copied)


def test_the_terminals_fix_works_when_it_is_pasted(from_source, tmp_path):
    text = from_source[1]

    code, imports = re.search(r"with:\n\n(.*?)\n\n.*?imports:\n\n(.*?)\n", text, re.DOTALL).groups()

    assert_pasting_fixes_it(tmp_path, text, code, imports)


@pytest.fixture(scope="module")
def zoned():
    tokyo, paris = "Asia/Tokyo", "Europe/Paris"
    target = graph(
        "dagster",
        asset("on_time", "", D.on_cron(at(2), tokyo)),
        asset("follower", "on_time", D.eager()),
        asset("late", "on_time", D.on_cron(at(4), tokyo)),
        asset("elsewhere", "", D.on_cron(at(9), paris)),
        asset("monthly", "", D.on_cron("@monthly")),
        asset("below_monthly", "monthly", waiting(at(6))),
        asset("manual"),
    )
    return examine(target, scenario())


@EVERY_SCREEN
def test_a_row_and_its_finding_give_times_in_one_zone(show, zoned):
    tab = show(zoned)

    for key, intended, real in [("on_time", "02:00", "02:00"), ("late", "04:00", "02:00")]:
        expect(lane(tab, key).locator("small")).to_have_text(f"Intended {intended} Asia/Tokyo")
        expect(lane(tab, key).locator(".track b")).to_have_text(f"{real} Asia/Tokyo")
    expect(lane(tab, "follower").locator(".track b")).to_have_text("02:00 Asia/Tokyo")
    lane(tab, "late").locator("button").click()
    expect(tab.locator(".finding")).to_contain_text("gated at 04:00 Asia/Tokyo but runs at 02:00 Asia/Tokyo")
    prose = "\n".join(tab.locator("aside, .lane, .scale small").all_inner_texts())
    assert re.findall(r"\d\d:\d\d(?![:\d]| UTC| Asia/Tokyo| Europe/Paris)", prose) == []


@EVERY_SCREEN
def test_a_row_off_its_slot_or_without_a_run_says_why(show, zoned):
    tab = show(zoned)

    reasons = {
        "late": "It runs 22 hours after its slot, as it waits for on_time to update.",
        "monthly": "Its next slot, at 00:00 UTC on 1 Feb 2026, is not in these 7 days.",
        "below_monthly": "It waits for monthly, with no update in these 7 days. "
        "In a simulation of 76 days, it first runs at 00:00 UTC on 1 Feb 2026.",
        "manual": "No condition or schedule runs it.",
    }
    for key, reason in reasons.items():
        expect(lane(tab, key).locator(".track span")).to_have_text(reason)
    expect(lane(tab, "on_time").locator(".track span")).to_have_count(0)
    expect(tab.locator(".finding", has_text="below_monthly is gated")).to_contain_text("of 76 days")


@EVERY_SCREEN
def test_an_asset_shows_its_upstream_chain_with_each_wait(show):
    target = graph(
        "dagster",
        asset("source"),
        asset("other", "", D.on_cron(at(9))),
        asset("a", "source", D.eager()),
        asset("b", "a", D.cron_tick_passed(at(4))),
        asset("c", "b", D.eager()),
    )
    tab = show(examine(target, scenario({"source": at(1), "a": {"takes": "20m"}})))

    lane(tab, "c").locator("button").click()

    expect(tab.locator("#detail")).to_be_in_viewport()
    expect(tab.locator("#chain li button")).to_have_text(["source", "a", "b", "c"])
    expect(tab.locator("#chain li p")).to_have_text(
        [
            "Arrives from outside.",
            "Starts 10 seconds after source, and takes 20 minutes.",
            "Starts 2.7 hours after a, and takes 1 minute.",
            "Starts right after b, and takes 1 minute.",
        ]
    )
    tab.check("#upstream")
    expect(tab.locator(".lane:visible button")).to_have_text(["source", "a", "b", "c"])


@EVERY_SCREEN
def test_the_view_survives_a_reload_and_back(show, collapsed):
    tab = show(collapsed)
    chosen = tab.locator(".lane.chosen button")

    tab.locator("#filter").press_sequentially("stagger")
    tab.select_option("#view", label="Tue 06 Jan")
    for key in "bc":
        lane(tab, key).locator("button").click()
    tab.reload()

    expect(chosen).to_have_text("c")
    expect(tab.locator(".lane:visible button")).to_have_text(["b", "c"])
    expect(tab.locator("#view option:checked")).to_have_text("Tue 06 Jan")
    tab.go_back()
    expect(tab.locator("#detail h2")).to_have_text("b")
    for _ in range(3):
        tab.go_back()
    expect(tab.locator("#count")).to_have_text("4 of 4 assets")
    expect(tab.locator("#filter")).to_have_value("")


def test_a_url_that_names_nothing_here_shows_the_whole_page(show, collapsed):
    tab = show(collapsed)

    tab.goto(f"{tab.url}#asset=gone&view=yesterday&zoom=9,x")
    tab.reload()

    expect(tab.locator("#count")).to_have_text("4 of 4 assets")
    assert hour_of(lane(tab, "b").locator(".track").first, "slots") == pytest.approx(4, abs=0.06)


NAMES = [
    f"warehouse/analytics_production/finance_and_billing/daily_revenue_by_region_{n:03}" for n in range(300)
]


@pytest.fixture(scope="module")
def large():
    """A root, and then by turns a healthy follower and four assets with a finding."""
    conditions = [D.on_cron(at(4)) if number % 5 else D.eager() for number in range(1, 300)]
    below = (asset(name, NAMES[0], each) for name, each in zip(NAMES[1:], conditions, strict=True))
    return examine(graph("dagster", asset(NAMES[0], "", D.on_cron(at(2))), *below), scenario())


@EVERY_SCREEN
def test_long_names_keep_their_ends(show, large, screen):
    tab = show(large)
    is_whole = """button => {
        const range = document.createRange(), box = button.closest(".name").getBoundingClientRect();
        range.selectNodeContents(button);
        const lines = [...range.getClientRects()];
        return lines.every(each => each.right <= box.right && each.bottom <= box.bottom);
    }"""

    assert lane(tab, NAMES[1]).locator("button").evaluate(is_whole)
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert "`" not in tab.inner_text("body") and tab.locator(".finding p code", has_text="--diff").count()


@EVERY_SCREEN
def test_the_findings_are_two_keys_away_and_arrows_move_between_rows(show, large):
    tab = show(large)

    for key in ("Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#findings")).to_be_focused()
    expect(tab.locator("#findings h2")).to_be_in_viewport()
    for key in ("/", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp"):
        tab.keyboard.press(key)
    expect(lane(tab, NAMES[1]).locator("button")).to_be_focused()
    expect(tab.locator("#detail h2")).to_have_text(NAMES[1])
    tab.keyboard.press("End")
    expect(lane(tab, NAMES[-1])).to_be_in_viewport()
    tab.keyboard.press("f")
    expect(tab.locator("#findings")).to_be_focused()
    expect(tab.locator("#findings h2")).to_have_text("Findings (240)")


def test_print_has_every_row_and_finding(show, large):
    tab = show(large)
    lane(tab, NAMES[0]).locator("button").click()

    sheets = [
        re.sub(r"\s", "", normalize("NFKC", each.extract_text()))
        for each in PdfReader(BytesIO(tab.pdf())).pages
    ]

    text = "".join(sheets)
    assert sorted(re.findall(r"(warehouse/[a-z_/]+\d{3})(?:Intended|02:00UTC(?!Takes))", text)) == NAMES
    assert text.count("stagger-collapsed") == text.count("cron_tick_passed(") == 240
    assert "AxisinUTC" in sheets[1] and "Copy" not in text and "`" not in text
    assert tab.locator(".lane svg").count() == 300
