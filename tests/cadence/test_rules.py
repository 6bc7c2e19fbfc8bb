import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from rivers_dagster import RiversDagsterError, audit
from rivers_dagster.cadence import examine
from rivers_dagster.cadence.rules import RULES
from rivers_dagster.cadence.trials import run_trials
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.conditions import RiversCondition as R
from rivers_dagster.engine import Engine
from rivers_dagster.findings import Severity
from rivers_dagster.graph import AssetKind
from rivers_dagster.simulation import read_scenario
from tests.cadence.support import (
    HALF_PAST,
    START,
    asset,
    at,
    cascade,
    found,
    gate,
    graph,
    scenario,
    scheduled,
    times_after_fix,
    waiting,
)
from tests.parity.harness import daily


def pair(parent, child, engine="dagster"):
    return graph(engine, asset("a", "", parent), asset("b", "a", child))


@pytest.mark.parametrize(
    ("parent", "child", "slot"),
    [
        (at(22), at(2), "02:00"),
        (at(2), at(18), "18:00"),
        ("10 * * * *", "20 * * * *", "00:20"),
        ("0 2 * * 1", "0 4 * * 1", "04:00"),
        ("0 2 1 * *", "0 4 1 * *", "04:00"),
        ("0 2 * * 1-5", "0 4 * * 1-5", "04:00"),
        ("0 0,12 * * *", at(1), "01:00"),
        (at(23), "@daily", "00:00"),
    ],
)
def test_a_stagger_collapses_at_any_pace(parent, child, slot):
    result = examine(pair(D.on_cron(parent), D.on_cron(child)))

    assert found(result.findings) == [("stagger-collapsed", "b")]
    assert result.fix.after.longer.get("b", result.fix.after.study).timeline.times("b")[0] == slot


def test_a_stagger_collapses_through_an_eager_asset_and_below_a_schedule():
    plain = graph("dagster", asset("a"), asset("m", "a", D.eager()), asset("b", "m", D.on_cron(at(4))))

    assert found(audit(scheduled(plain, night=(at(2), "a")))) == [("stagger-collapsed", "b")]


def test_times_are_given_in_the_slots_own_zone():
    (finding,) = audit(pair(D.on_cron(at(5), "Asia/Kolkata"), D.on_cron(at(7), "Asia/Kolkata")))

    assert "gated at 07:00 Asia/Kolkata but runs at 05:00 Asia/Kolkata" in finding.message
    assert 'cron_tick_passed("0 7 * * *", "Asia/Kolkata")' in finding.message


def test_a_fix_keeps_the_authors_guards_and_filters():
    condition = waiting(at(4)).ignore(["other"]) & ~D.any_deps_missing()
    target = graph(
        "dagster", asset("a", "", D.on_cron(at(2))), asset("other"), asset("b", "a other", condition)
    )

    new = examine(target).fix.remedy.conditions["b"]

    assert new == (gate(at(4)).ignore(["other"]) & ~D.any_deps_missing()).tree


def test_a_fix_keeps_a_partitioned_asset_to_its_latest_window():
    days = daily("2025-01-01")
    target = graph(
        "dagster",
        asset("a", "", D.on_cron(at(2)), partitions=days),
        asset("b", "a", D.on_cron(at(4)), partitions=days),
    )

    runs = examine(target, scenario()).fix.after.study.timeline.runs("b")

    assert [(f"{run.requested:%H:%M}", *run.partitions) for run in runs[:2]] == [
        ("04:00", "2026-01-04"),
        ("04:00", "2026-01-05"),
    ]


@pytest.mark.parametrize(
    ("target", "effect"),
    [
        (pair(D.on_cron(at(6)), D.on_cron(at(5))), "It waits for a, and so runs at 06:00 UTC."),
        (pair(D.on_cron(at(6)), gate(at(5))), "runs at 05:00 UTC on data of a that is 23 hours old."),
        (pair(R.on_cron(at(6)), R.on_cron(at(5)), "rivers"), "It waits for a, and so runs at 06:00 UTC."),
        (
            scheduled(pair(None, None), x=(at(6), "a"), y=(at(5), "b")),
            "runs at 05:00 UTC on data of a that is 23 hours old.",
        ),
    ],
    ids=["waits", "gate", "rivers", "schedules"],
)
def test_a_slot_before_its_upstreams_is_moved_behind_it(target, effect):
    result = examine(target, scenario())

    assert found(result.findings) == [("slot-before-upstream", "b")]
    assert effect in result.findings[0].message
    assert times_after_fix(result, "b") == ["06:15"]


@pytest.mark.parametrize("engine", ["dagster", "rivers"])
def test_a_slot_too_close_gets_a_whole_new_timetable(engine):
    given = scenario({"source": HALF_PAST, "a": {"takes": "80m"}, "b": {"takes": "40m"}})
    result = examine(cascade(gate, engine), given)

    assert found(result.findings) == [("slot-too-close", "b")]
    assert "a is gated at 03:00 UTC and finishes at 04:20 UTC" in result.findings[0].message
    assert [times_after_fix(result, key) for key in "abc"] == [["03:00"], ["04:30"], ["05:15"]]


def test_two_jobs_in_one_slot_race():
    result = examine(scheduled(pair(None, None), x=(at(2), "a"), y=(at(2), "b")), scenario(takes="20m"))

    assert found(result.findings) == [("slot-too-close", "b")]
    assert result.fix.remedy.schedules == {"y": at(2, 30)}


def test_a_run_that_outlasts_its_period_overlaps_the_next():
    result = examine(graph("dagster", asset("a", "", D.on_cron("@hourly"))), scenario(takes="90m"))

    assert [(each.rule, each.severity) for each in result.findings] == [("run-overlap", Severity.WARNING)]
    assert 'on_cron("@hourly") & ~in_progress()' in result.findings[0].message


def test_rivers_skips_a_slot_instead():
    (finding,) = audit(graph("rivers", asset("a", "", R.on_cron("@hourly"))), scenario(takes="90m"))

    assert (finding.rule, finding.severity) == ("run-overlap", Severity.INFO)
    assert "skips" in finding.message


def test_a_schedule_can_overlap_too():
    target = scheduled(graph("dagster", asset("a")), often=("*/10 * * * *", "a"))

    assert found(audit(target, scenario(takes="15m"))) == [("run-overlap", "a")]


def test_a_monthly_parent_is_slow_and_not_dead():
    target = graph(
        "dagster",
        asset("daily", "", D.on_cron(at(1))),
        asset("monthly", "", D.on_cron("0 6 1 * *")),
        asset("b", "daily monthly", waiting(at(5))),
    )

    assert found(audit(target)) == found(audit(target, scenario(days=7))) == [("slowest-parent", "b")]


def test_a_lone_slow_parent_is_only_a_remark():
    (finding,) = audit(pair(D.on_cron("0 2 * * 1"), D.on_cron(at(2))))

    assert (finding.rule, finding.severity) == ("slowest-parent", Severity.INFO)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (graph("dagster", asset("b", "", D.eager())), "it has no parents"),
        (graph("rivers", asset("b", "", R.on_cron("0 0 31 4 *"))), "No date matches"),
        (
            pair(D.on_cron(at(1)), D.cron_tick_passed(at(4)) & D.any_deps_updated()),
            "never true on the same tick",
        ),
        (pair(D.on_missing(), D.on_cron(at(4))), "nothing makes a run again"),
    ],
)
def test_other_ways_never_to_fire(target, cause):
    (finding,) = audit(target)

    assert (finding.rule, finding.asset) == ("never-fires", "b")
    assert cause in finding.message


def test_only_the_first_of_a_dead_chain_is_reported():
    target = graph(
        "dagster",
        asset("x", kind=AssetKind.EXTERNAL),
        asset("a", "x", D.on_cron(at(3))),
        asset("b", "a", D.on_cron(at(3))),
    )

    assert found(audit(target)) == [("never-fires", "a")]


def test_a_storm_read_by_a_schedule_is_gated_just_before_it():
    plain = graph(
        "dagster", asset("a"), asset("b", "a", D.eager()), asset("c", "b", D.eager()), asset("d", "c")
    )
    result = examine(scheduled(plain, night=(at(2), "d")), scenario({"a": HALF_PAST}))

    assert found(result.findings) == [("eager-storm", "b")]
    assert [times_after_fix(result, key) for key in "bc"] == [["01:45"], ["01:45"]]


@pytest.mark.parametrize("engine", ["dagster", "rivers"])
def test_an_update_during_a_run_is_lost(engine):
    target = pair(None, (D if engine == "dagster" else R).eager(), engine)
    (finding,) = audit(target, scenario({"a": "0,10 3 * * *", "b": {"takes": "20m"}}))

    assert finding.rule == "lost-update"
    assert "a updates at 03:10:00" in finding.message and "while it is running" in finding.message


def test_rivers_eager_stays_off_after_a_failure():
    given = scenario({"a": at(3), "b": {"fails": [START + timedelta(days=1)]}})

    assert audit(pair(None, D.eager()), given) == []
    (finding,) = audit(pair(None, R.eager(), "rivers"), given)
    assert finding.rule == "lost-update" and "had failed" in finding.message


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        (at(1, 30), None, "the clocks repeat 01:30"),
        (
            at(2, 30),
            None,
            "the clocks skip 02:30 America/New_York: Dagster fires at 07:00 UTC, and rivers does too",
        ),
        (at(1, 30), START, None),
        (at(3, 30), datetime(2026, 10, 29, tzinfo=UTC), None),
    ],
)
def test_a_clock_change_counts_in_the_scenarios_dates_or_else_the_coming_year(cron, start, expected):
    findings = audit(
        graph("dagster", asset("a", "", D.on_cron(cron, "America/New_York"))), start and {"start": start}
    )

    assert [expected in finding.message for finding in findings] == [True] * bool(expected)


def test_a_bare_cron_on_partitions_is_a_storm_on_dagster_too():
    target = graph("dagster", asset("a", "", D.cron_tick_passed(at(2)), partitions=daily("2025-01-01")))

    assert found(audit(target)) == [("partition-storm", "a")]


def test_both_engines_are_compared_and_each_finding_names_its_own():
    findings = audit(cascade(), scenario({"source": HALF_PAST}), "both")

    assert found(findings) == [("engines-differ", key) for key in "abc"] + [
        ("stagger-collapsed", key) for key in "bc"
    ]
    messages = {(finding.rule, finding.asset): finding.message for finding in findings}
    assert messages["stagger-collapsed", "b"].startswith("On Dagster, b is gated")
    assert (
        "6 times on Dagster, at 03:30 UTC, and runs 7 times on rivers, at 04:00"
        in messages["engines-differ", "b"]
    )


def test_a_condition_that_cannot_be_simulated_is_named_with_its_dependants():
    target = graph(
        "dagster", asset("a", "", D.asset_matches("gone", D.missing())), asset("b", "a", D.on_cron(at(3)))
    )

    (finding,) = audit(target)

    assert (finding.rule, finding.asset) == ("not-simulated", "a")
    assert "gone" in finding.message and "depends on it: b" in finding.message


def test_what_depends_on_a_guess_is_a_doubt_and_no_finding():
    result = examine(pair(None, D.on_cron(at(3))))

    assert result.findings == []
    assert "If unknown sources update once a day at 01:17 UTC: stagger-collapsed, for b." in result.doubts
    assert any("were tried every hour" in line for line in result.assumptions)


def test_a_fix_that_would_cause_a_new_problem_is_not_offered():
    # Moving b behind a would push it past the weekly slot below, which cannot follow it over midnight.
    plain = graph("dagster", asset("a"), asset("b", "a"))
    target = scheduled(plain, x=("30 23 * * 1", "a"), y=("40 23 * * 1", "b"))

    (finding,) = audit(target, scenario({"a": {"takes": "45m"}}))

    assert finding.rule == "slot-too-close" and "Fix" not in finding.message


@pytest.mark.parametrize(
    ("ignore", "left"),
    [(["stagger-collapsed"], ""), (["stagger-collapsed:b"], "c"), (["*:[bx]"], "c"), (["eager-storm"], "bc")],
)
def test_findings_are_suppressed_by_rule_and_asset(ignore, left):
    result = examine(cascade(), ignore=ignore)

    assert ("".join(finding.asset for finding in result.findings), result.suppressed) == (left, 2 - len(left))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["stagger-colapsed"]}, "Did you mean 'stagger-collapsed'"),
        ({"ignore": ["stagger-collapsed:sorce"]}, "Did you mean 'source'"),
        ({"engine": "airflow"}, "'dagster', 'rivers' or 'both'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(RiversDagsterError, match=message):
        audit(cascade(), **options)


def test_an_empty_project_is_healthy():
    assert audit(graph("dagster")) == []


def test_a_fix_below_a_monthly_parent_is_checked_over_months():
    (finding,) = audit(pair(D.on_cron("@monthly"), waiting(at(6))), scenario())

    assert finding.rule == "stagger-collapsed"
    assert "from a longer simulation, of 76 days" in finding.message
    assert finding.message.endswith("b then runs at 06:00 UTC.")


def test_the_manual_lists_each_rule_with_its_severity():
    manual = (Path(__file__).parents[2] / "docs" / "audit.md").read_text()

    listed = dict(re.findall(r"^\| `([a-z-]+)` \| (error|warning|info) \|", manual, re.MULTILINE))
    assert listed == {name: rule.severity for name, rule in RULES.items()}


def test_one_update_in_a_short_scenario_does_not_make_a_condition_dead():
    given = scenario({"a": {"arrives": [START + timedelta(hours=3)]}}, days=3)

    assert "never-fires" not in {each.rule for each in audit(pair(None, D.on_cron(at(22))), given)}


def test_rivers_eager_never_follows_an_external_that_is_observed_from_outside():
    target = graph("rivers", asset("a", kind=AssetKind.OBSERVABLE), asset("b", "a", R.eager()))
    result = examine(target, scenario({"a": at(3)}))

    assert found(result.findings) == [("never-fires", "b")]
    assert "as missing even once observed" in result.findings[0].message
    assert times_after_fix(result, "b") == ["03:00"]


def test_an_error_that_only_a_port_by_hand_has_fails_only_an_audit_of_that_engine():
    target = graph("dagster", asset("a", "", D.on_cron(at(2)), partitions=daily("2025-12-01")))

    both, alone = (
        {each.rule: each for each in audit(target, scenario(), name)} for name in ("both", "rivers")
    )

    assert {each.severity for each in both.values()} == {Severity.WARNING}
    assert both["partition-storm"].message.startswith("On rivers, a is requested")
    assert alone["partition-storm"].severity is Severity.ERROR


def test_a_fix_must_hold_under_every_guessed_arrival():
    before, after = (
        run_trials(pair(None, each), read_scenario(None), Engine.DAGSTER)
        for each in (gate(at(3)), D.on_cron(at(3)))
    )

    assert after.problems == []
    assert [each.key for each in after.remaining_from(before)] == [("stagger-collapsed", "b")]
