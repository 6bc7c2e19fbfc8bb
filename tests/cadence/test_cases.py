"""Cases rebuilt from public reports, written with the real engines' own definitions."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import audit
from rivers_dagster.cadence import examine
from rivers_dagster.engine import Engine
from tests.cadence.support import HALF_PAST, START, at, found, gate, scenario, times, times_after_fix

C = dg.AutomationCondition


def asset(name, deps=(), condition=None, **options):
    return dg.asset(name=name, deps=list(deps), automation_condition=condition, **options)(lambda: None)


def defs(*assets):
    return dg.Definitions(assets=assets)


def cascade(condition, source=None):
    stages = [("a", "source", 3), ("b", "a", 4), ("c", "b", 5)]
    return defs(
        source or asset("source"), *(asset(key, [dep], condition(at(hour))) for key, dep, hour in stages)
    )


def waiting(cron):
    return C.on_cron(cron) & C.any_deps_updated()


def gated(cron):
    return C.cron_tick_passed(cron) & C.any_deps_updated().since_last_handled() & ~C.in_progress()


def requests(result, key, engine=Engine.DAGSTER):
    return [f"{moment:%d %H:%M}" for moment in result.studies[engine].timeline.requests[key]]


@pytest.mark.parametrize("source", [asset("source"), dg.AssetSpec("source")], ids=["asset", "external"])
def test_a_stagger_below_an_hourly_source_collapses(source):
    result = examine(cascade(waiting, source), scenario({"source": HALF_PAST}))

    assert found(result.findings) == [("stagger-collapsed", "b"), ("stagger-collapsed", "c")]
    assert [requests(result, key)[0] for key in "abc"] == ["05 03:30", "06 03:30", "06 03:30"]
    assert result.findings[0].message.split("\n") == [
        "b is gated at 04:00 UTC but runs at 03:30 UTC, together with a (6 of 7 days).",
        "Its condition waits for an update after the slot, and the next one comes 23.5 hours later.",
        'Fix, checked by simulation: cron_tick_passed("0 4 * * *") & any_deps_updated().since_last_handled()'
        " & ~in_progress()",
        "Together with:",
        '  a: cron_tick_passed("0 3 * * *") & any_deps_updated().since_last_handled() & ~in_progress()',
        "b then runs at 04:00 UTC.",
    ]
    assert [times_after_fix(result, key) for key in "abc"] == [["03:00"], ["04:00"], ["05:00"]]


def test_the_same_spelling_keeps_its_slots_on_rivers():
    result = examine(cascade(waiting), scenario({"source": HALF_PAST}), "rivers")

    assert result.findings == []
    assert [times(result, key, Engine.RIVERS) for key in "abc"] == [["03:00"], ["04:00"], ["05:00"]]


def test_the_collapse_is_found_with_no_scenario():
    assert found(audit(cascade(waiting))) == [("stagger-collapsed", "b"), ("stagger-collapsed", "c")]


def test_a_stagger_below_a_nightly_source_all_runs_when_that_lands():
    result = examine(cascade(waiting), scenario({"source": at(1, 30)}))

    assert found(result.findings) == [("stagger-collapsed", key) for key in "abc"]
    assert [requests(result, key)[:2] for key in "abc"] == [["06 01:30", "07 01:30"]] * 3
    assert [times_after_fix(result, key) for key in "abc"] == [["03:00"], ["04:00"], ["05:00"]]


@pytest.mark.parametrize("given", [scenario({"source": HALF_PAST}), None], ids=["scenario", "none"])
def test_gates_that_do_not_wait_keep_their_slots(given):
    result = examine(cascade(gated), given)

    assert result.findings == []
    assert [times(result, key) for key in "abc"] == [["03:00"], ["04:00"], ["05:00"]]


def test_a_child_two_hours_after_its_parent_runs_22_hours_late():
    result = examine(defs(asset("a", [], C.on_cron(at(2))), asset("b", ["a"], C.on_cron(at(4)))), scenario())

    assert found(result.findings) == [("stagger-collapsed", "b")]
    assert "22 hours later" in result.findings[0].message
    assert requests(result, "b")[0] == "06 02:00"
    assert result.fix.remedy.conditions == {"b": gate(at(4)).tree}


@pytest.mark.parametrize("slot", [at(0), at(1), at(6)])
def test_a_daily_child_of_a_weekly_parent_runs_weekly(slot):
    parents = asset("daily", [], C.on_cron(at(1))), asset("weekly", [], C.on_cron("0 1 * * 3"))
    result = examine(defs(*parents, asset("child", ["daily", "weekly"], C.on_cron(slot))), scenario(days=14))

    assert found(result.findings) == [("slowest-parent", "child")]
    assert len(requests(result, "child")) == 2
    assert "weekly updates 2 times in 14 days" in result.findings[0].message
    assert len(result.fix.after.study.timeline.requests["child"]) >= 13


@pytest.mark.parametrize("given", [None, scenario(), scenario({"silent": {"arrives": []}})])
def test_on_cron_below_a_silent_external_never_fires(given):
    result = examine(defs(dg.AssetSpec("silent"), asset("a", ["silent"], C.on_cron(at(3)))), given)

    assert found(result.findings) == [("never-fires", "a")]
    assert requests(result, "a") == []
    assert 'on_cron("0 3 * * *").ignore(AssetSelection.assets("silent"))' in result.findings[0].message
    assert times_after_fix(result, "a") == ["03:00"]


def test_on_cron_that_ignores_a_silent_external_is_healthy():
    condition = C.on_cron(at(3)).ignore(dg.AssetSelection.assets("silent"))
    result = examine(defs(dg.AssetSpec("silent"), asset("a", ["silent"], condition)))

    assert (result.findings, len(requests(result, "a"))) == ([], 7)


@pytest.mark.parametrize("engine", Engine)
def test_asking_for_an_updated_parent_with_none_never_fires(engine):
    result = examine(defs(asset("a", [], waiting(at(3)))), engine=engine)

    assert (found(result.findings), requests(result, "a", engine)) == ([("never-fires", "a")], [])


def test_an_eager_asset_with_one_nightly_reader_is_a_storm():
    parents = asset("x", [], C.on_cron("0 * * * *")), asset("y", [], C.on_cron(HALF_PAST))
    readers = asset("busy", ["x", "y"], C.eager()), asset("nightly", ["busy"], C.on_cron(at(2)))
    result = examine(defs(*parents, *readers), scenario())

    assert found(result.findings) == [("eager-storm", "busy")]
    assert sum(each.startswith("05") for each in requests(result, "busy")) == 47
    assert [times_after_fix(result, key) for key in ("busy", "nightly")] == [["02:00"], ["02:00"]]


@pytest.mark.parametrize("condition", [C.eager(), C.on_missing()], ids=["eager", "on_missing"])
def test_a_missing_child_is_built_by_rivers_and_not_by_dagster(condition):
    target = defs(asset("parent"), asset("child", ["parent"], condition))
    given = scenario({"parent": {"arrives": []}, "child": {"history": "cold"}})
    on_dagster, on_rivers = examine(target, given), examine(target, given, "rivers")

    assert (found(on_dagster.findings), requests(on_dagster, "child")) == ([("cold-start", "child")], [])
    assert (on_rivers.findings, requests(on_rivers, "child", Engine.RIVERS)) == ([], ["05 00:00"])
    assert times_after_fix(on_dagster, "child") == ["00:00"]


def test_an_update_between_a_run_and_the_next_evaluation_is_lost():
    first = START + timedelta(hours=3, seconds=-5)
    arrivals = {"arrives": [first, first + timedelta(seconds=55)]}
    target = defs(asset("parent"), asset("child", ["parent"], C.eager()))
    result = examine(target, scenario({"parent": arrivals}, takes="40s"))

    assert found(result.findings) == [("lost-update", "child")]
    assert "between its run and the next evaluation" in result.findings[0].message
    assert requests(result, "child") == ["05 03:00"]
    assert len(result.fix.after.study.timeline.requests["child"]) == 2


def test_a_repeated_hour_fires_at_different_times_on_the_two_engines():
    target = defs(asset("a", [], C.on_cron(at(1, 30), "America/New_York")))
    given = scenario(start=datetime(2026, 11, 1, 0, 0, 10, tzinfo=UTC), days=1)

    for engine, time in ((Engine.DAGSTER, "06:30"), (Engine.RIVERS, "05:30")):
        result = examine(target, given, engine)
        assert (found(result.findings), times(result, "a", engine)) == ([("clock-change", "a")], [time])
    assert "Dagster fires at 06:30 UTC, and rivers at 05:30 UTC" in audit(target, given)[0].message


def test_on_cron_on_daily_partitions_is_a_storm_on_rivers_alone():
    days = dg.DailyPartitionsDefinition(start_date="2021-01-01")
    target = defs(asset("a", [], C.on_cron(at(2)), partitions_def=days))

    assert audit(target, scenario()) == []
    (storm,) = audit(target, scenario(), "rivers")
    assert storm.rule == "partition-storm"
    assert "1,837 partitions at once, from 2021-01-01 to 2026-01-11" in storm.message


def test_a_rivers_repository_with_that_storm_gets_a_fix():
    days = rs.PartitionsDefinition.daily(start=datetime(2021, 1, 1))

    @rs.Asset(partitions_def=days, automation_condition=rs.AutomationCondition.on_cron(at(2)))
    def a(): ...

    result = examine(rs.CodeRepository(assets=[a]), scenario())

    assert found(result.findings) == [("partition-storm", "a")]
    assert 'on_cron("0 2 * * *") & in_latest_time_window()' in result.findings[0].message
    assert {len(run.partitions) for run in result.fix.after.study.timeline.runs("a")} == {1}
