import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import RiversDagsterError, simulate
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.graph import AssetKind, DynamicKeys, Schedule, Sensor, StaticKeys
from rivers_dagster.simulation import Cause, Scenario, unknown_arrivals
from tests.parity.harness import asset, daily, graph, hourly
from tests.simulation.projects import START, cascade, clock, scenario

HALF_PAST = {"arrives": "30 * * * *"}
BOTH = pytest.mark.parametrize(("engine", "C"), [("dagster", D), ("rivers", R)])


def test_real_dagster_definitions_and_no_body_runs():
    @dg.asset
    def raw():
        raise AssertionError

    @dg.asset(deps=[raw], automation_condition=dg.AutomationCondition.on_cron("0 3 * * *"))
    def report():
        raise AssertionError

    timeline = simulate(dg.Definitions([raw, report]), scenario(2, raw=HALF_PAST))
    assert timeline.engine == "dagster"
    assert timeline.requests == {"report": [datetime(2026, 1, day, 3, 30, 10, tzinfo=UTC) for day in (5, 6)]}
    assert timeline.times("report", "Asia/Kolkata") == ["09:00"]
    assert repr(timeline).endswith("2026-01-07 00:00 UTC: 50 runs of 2 assets>")


def test_a_real_rivers_repository():
    nightly = rs.Asset(name="nightly", automation_condition=rs.AutomationCondition.on_cron("0 3 * * *"))(
        lambda: 1
    )
    timeline = simulate(rs.CodeRepository(assets=[nightly]))
    assert (timeline.engine, timeline.times("nightly"), len(timeline.runs("nightly"))) == (
        "rivers",
        ["03:00"],
        7,
    )


def test_simulating_dagster_leaves_rivers_and_its_log_handler_out():
    example = Path(__file__).parents[2] / "examples/omicidx"
    code = "import sys, rivers_dagster; rivers_dagster.simulate(sys.argv[1]); print('rivers' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code, example], capture_output=True, text=True).stdout
        == "False\n"
    )


def test_the_cascade_collapses_on_dagster():
    timeline = simulate(cascade(), scenario(raw=HALF_PAST))
    assert [timeline.times(key) for key in "abc"] == [["03:30"]] * 3
    assert [len(timeline.requests[key]) for key in "abc"] == [3, 2, 2]
    assert timeline.evaluated_ticks < 300


def test_an_arrival_before_the_slot_costs_a_day():
    timeline = simulate(cascade(), scenario(raw={"arrives": "30 1 * * *"}))
    assert clock(timeline.requests["c"]) == ["06 01:30:10", "07 01:30:10"]


def test_from_day_leaves_out_the_warm_up():
    timeline = simulate(
        cascade(), scenario(raw={"arrives": ["2026-01-05T03:10:00Z", "2026-01-06T03:20:00Z"]})
    )
    assert (timeline.times("a"), timeline.times("a", from_day=2)) == (["03:10", "03:20"], ["03:20"])


@pytest.mark.parametrize(("engine", "C", "runs"), [("dagster", D, 0), ("rivers", R, 1)])
def test_a_cold_child_of_a_warm_parent(engine, C, runs):
    pair = graph(engine, asset("a"), asset("b", "a", C.eager()))
    assert len(simulate(pair, scenario(a={"arrives": []}, b={"history": "cold"})).requests["b"]) == runs


@pytest.mark.parametrize(("engine", "C", "start"), [("dagster", D, "00:32:10"), ("rivers", R, "00:40:10")])
def test_a_step_waits_for_its_parents_or_for_their_whole_level(engine, C, start):
    children = [
        asset("quick", "a", C.eager()),
        asset("slow", "a", C.eager()),
        asset("last", "quick", C.eager()),
    ]
    said = scenario(0.04, a=HALF_PAST, quick={"takes": "2m"}, slow={"takes": "10m"})
    (run,) = simulate(graph(engine, asset("a"), *children), said).runs("last")
    assert clock([run.requested, run.started]) == ["05 00:30:10", f"05 {start}"]
    assert (run.finished - run.started, run.cause, run.failed) == (
        timedelta(minutes=1),
        Cause.CONDITION,
        False,
    )


@pytest.mark.parametrize(("engine", "C", "failed"), [("dagster", D, [0, 1, 0]), ("rivers", R, [0, 1])])
def test_a_failure_takes_the_steps_below_and_stops_rivers_for_good(engine, C, failed):
    chain = graph(engine, asset("a"), asset("b", "a", C.eager()), asset("c", "b", C.eager()))
    timeline = simulate(chain, scenario(0.125, a=HALF_PAST, b={"fails": "2026-01-05T01:00:00Z"}))
    assert [[run.failed for run in timeline.runs(key)] for key in "bc"] == [failed, failed]


@pytest.mark.parametrize(("engine", "C", "time"), [("dagster", D, "06:30"), ("rivers", R, "05:30")])
def test_the_repeated_hour(engine, C, time):
    alone = graph(engine, asset("a", "", C.on_cron("30 1 * * *", "America/New_York")))
    assert simulate(alone, {"start": "2026-11-01", "days": 1}).times("a") == [time]


@BOTH
def test_a_schedule_runs_its_assets_together_unless_their_arrivals_are_given(engine, C):
    project = graph(engine, asset("a"), asset("b", "a"), asset("c", "b", C.eager()))
    project = replace(
        project, schedules=(Schedule("nightly", ("0 2 * * *",), "job", ("a", "b"), "Europe/Berlin"),)
    )
    timeline = simulate(project, scenario(1))
    assert [(run.cause, *clock([run.started])) for run in timeline.runs("b")] == [
        (Cause.SCHEDULE, "05 01:01:00")
    ]
    assert timeline.times("c") == ["01:02"]
    assert "switched on: nightly." in " ".join(timeline.assumptions)
    assert simulate(project, scenario(1, b={"arrives": "15 9 * * *"})).times("c") == ["09:15"]


def test_arrivals_can_carry_tags():
    tagged = D.any_deps_match(D.any_new_update_has_run_tags(tag_values={"kind": "full"}))
    pair = graph("dagster", asset("a"), asset("b", "a", tagged))
    counts = [
        len(simulate(pair, scenario(1, a=HALF_PAST | {"tags": {"kind": kind}})).runs("b"))
        for kind in ("full", "part")
    ]
    assert counts == [24, 0]


def test_a_request_does_not_cascade_into_another_automation_sensor():
    chain = graph("dagster", asset("a"), asset("b", "a", D.eager()), asset("c", "b", D.eager()))
    sensors = tuple(Sensor(key, timedelta(minutes=2), (key,), evaluates_conditions=True) for key in "bc")
    timeline = simulate(replace(chain, sensors=sensors), scenario(0.04, a=HALF_PAST))
    assert (timeline.times("b"), timeline.times("c")) == (["00:30"], ["00:32"])


def test_on_cron_asks_for_one_day_on_dagster_and_for_all_on_rivers():
    days = graph("dagster", asset("a", "", D.on_cron("0 2 * * *"), partitions=daily("2020-01-01")))
    assert simulate(days, scenario(1)).runs("a")[0].partitions == ["2026-01-04"]
    (run,) = simulate(days, scenario(1), "rivers").runs("a")
    assert repr(run.partitions) == "['2020-01-01', ... 2,197 in all, '2026-01-05']"
    assert run.finished - run.started == timedelta(minutes=2197)


def test_what_an_arrival_fills():
    kinds = {"hours": hourly(), "keys": StaticKeys(("p", "q")), "files": DynamicKeys("files")}
    project = graph("dagster", *(asset(key, partitions=each) for key, each in kinds.items()))
    timeline = simulate(project, scenario(0.2, **{key: {"arrives": "30 0,2 * * *"} for key in kinds}))
    assert {key: [list(run.partitions) for run in timeline.runs(key)] for key in kinds} == {
        "hours": [["2026-01-04T23:00"], ["2026-01-05T00:00", "2026-01-05T01:00"]],
        "keys": [["p", "q"], ["p", "q"]],
        "files": [["2026-01-05T00:30:00Z"], ["2026-01-05T02:30:00Z"]],
    }


def test_unknown_arrivals_are_guessed_from_sensors_and_stated():
    sources = [asset("hand"), asset("polled"), asset("unread"), asset("outside", kind=AssetKind.EXTERNAL)]
    project = graph("dagster", *sources, asset("b", "hand polled outside", D.eager()))
    project = replace(project, sensors=(Sensor("poll", timedelta(hours=6), ("polled",)),))
    assert unknown_arrivals(project, Scenario()) == {"hand": "30 * * * *", "polled": "30 */6 * * *"}
    stated = "\n".join(simulate(project).assumptions)
    for part in (
        "every 30s",
        "takes 1m",
        "up to date",
        'hand arrive at "30 * * * *"',
        "No update to outside",
    ):
        assert part in stated
    reporting = replace(project, sensors=(Sensor("report", timedelta(minutes=1)),))
    assert "outside" in unknown_arrivals(reporting, Scenario())


def test_moments_outside_the_simulated_days_are_pointed_out():
    stated = simulate(cascade(), scenario(raw={"arrives": "2025-01-05T03:30:00Z"})).assumptions
    assert any("raw arrives, as the moments given are outside" in each for each in stated)


def test_what_is_given_is_not_called_an_assumption():
    given = scenario(raw=HALF_PAST) | {"tick": "1m", "takes": "2m"}
    assert simulate(cascade(), given).assumptions == (
        "Runs start without waiting for a free slot, none fails, and each changes its asset's data.",
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: simulate(cascade(), scenario(rwa={})),
            "'rwa', which the definitions lack. Did you mean 'raw'",
        ),
        (lambda: simulate(cascade(), engine="airflow"), "'airflow' is not an engine"),
        (lambda: simulate(cascade(), {"days": 300, "tick": "1s"}), "more than 3,000,000 ticks"),
        (lambda: simulate(cascade(), {"start": START}).runs("rav"), "no asset 'rav'. Did you mean 'raw'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(RiversDagsterError, match=message):
        call()
