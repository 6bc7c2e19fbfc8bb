"""Findings about which partition reads which. Each fix is played on Dagster's own evaluator."""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from rivers_dagster import audit
from rivers_dagster.cadence import examine
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.graph import MappingKind, MultiKeys, PartitionMapping, StaticKeys, TimeWindows
from tests.cadence.support import asset, at, found, graph, scenario, scheduled
from tests.parity.harness import daily, hourly, play_dagster

DAYS, HOURS = daily("2025-12-01"), hourly("2025-12-01T00:00")
WEEKS = TimeWindows(datetime(2025, 11, 3), "%Y-%m-%d", "0 0 * * 1")
MONTHS = TimeWindows(datetime(2025, 12, 1), "%Y-%m-%d", "0 0 1 * *")
RUN_LENGTHS = pytest.mark.parametrize("run", ["t; d", "t; t; d"], ids=["short runs", "long runs"])


def pair(parent, child, condition=None, mapping=None, parents=None):
    return graph(
        "dagster",
        asset("a", "", parents or D.on_missing(), partitions=parent),
        asset("b", {"a": mapping}, condition or D.eager(), partitions=child),
    )


def requests_on_dagster(target, start, before, moments, run):
    """Each request in order, with its tick. After each of `moments`, the runs are left to settle."""
    steps = [before, "t", *(f"@{moment}; {'; '.join([run] * 3)}" for moment in moments)]
    played = play_dagster(target, "; ".join(steps), start=start, every=30)
    return [(name, number) for number, tick in enumerate(played) for name in sorted(tick.requests)]


def fixed(target, given):
    result = examine(target, given)
    changed = result.fix.remedy.apply(target)
    assert result.fix.remedy and audit(changed, given) == []
    return changed


def comes_after(requests, later, earlier):
    """Whether every request for `later` follows the last for `earlier`, and there is one."""
    ticks = {name: [tick for each, tick in requests if each == name] for name in (later, earlier)}
    return bool(ticks[later]) and min(ticks[later]) > max(ticks[earlier])


def test_a_month_is_built_before_its_last_week_exists():
    (finding,) = audit(pair(WEEKS, MONTHS, D.on_missing()), scenario(start="2025-12-30", days=8))

    assert finding.rule == "partition-too-early"
    assert finding.message.split("\n")[:3] == [
        "b builds 2025-12-01 at 00:00 UTC on 1 Jan 2026, before a has 2025-12-29, "
        "which it reads (1 of 1 run).",
        "That does not exist until 00:00 UTC on 5 Jan 2026, when its window ends. "
        "`any_deps_missing()` sees only partitions that exist.",
        "It is not built again in the simulated time.",
    ]


@pytest.mark.parametrize("start", ["2026-01-05", "2027-01-04"], ids=["any week", "two months end on Sundays"])
def test_long_partitions_get_a_longer_simulation(start):
    assert found(audit(pair(WEEKS, MONTHS), {"start": start})) == [("partition-too-early", "b")]


@RUN_LENGTHS
def test_on_dagster_the_fixed_month_waits_for_its_last_week(run):
    target = pair(WEEKS, MONTHS, D.on_missing())
    weeks = "; ".join(f"m a #2025-12-{day:02}" for day in (1, 8, 15, 22))
    trace = ("2025-12-30T12:00", weeks, ["2026-01-01T00:00", "2026-01-05T00:00"], run)

    before, after = (
        requests_on_dagster(each, *trace)
        for each in (target, fixed(target, scenario(start="2025-12-30", days=8)))
    )

    assert comes_after(before, "a#2025-12-29", "b#2025-12-01")
    assert comes_after(after, "b#2025-12-01", "a#2025-12-29")


@RUN_LENGTHS
def test_on_dagster_a_fixed_day_waits_for_a_parent_with_an_end_offset(run):
    target = pair(replace(DAYS, end_offset=-2), DAYS)
    (finding,) = audit(target, scenario())
    trace = ("2026-01-05T12:00", "m a #2026-01-02", [f"2026-01-0{day}T00:00" for day in (6, 7, 8)], run)

    before, after = (requests_on_dagster(each, *trace) for each in (target, fixed(target, scenario())))

    assert finding.rule == "partition-too-early" and "as a has end_offset=-2" in finding.message
    assert comes_after(before, "a#2026-01-05", "b#2026-01-05")
    assert comes_after(after, "b#2026-01-05", "a#2026-01-05")


@RUN_LENGTHS
def test_on_dagster_a_fixed_latch_keeps_an_update_that_comes_during_the_run(run):
    latch = D.any_deps_match(D.newly_updated()).since_last_handled()
    guards = ~D.any_deps_match(D.will_be_requested()) & ~D.any_deps_in_progress() & ~D.in_progress()
    target = graph(
        "dagster",
        asset("a", "", D.on_cron(at(2)), partitions=daily("2026-01-04")),
        asset("total", "a", D.eager()),
        asset("b", "a total", D.in_latest_time_window() & latch & guards, partitions=daily("2026-01-04")),
    )
    trace = ("2026-01-05T01:00", "m total", ["02:00"], run)

    before, after = (requests_on_dagster(each, *trace) for each in (target, fixed(target, scenario())))

    def is_up_to_date(requests):
        return dict(requests)["b#2026-01-04"] > dict(requests)["total"]

    assert found(audit(target)) == [("lost-update", "b")]
    assert (is_up_to_date(before), is_up_to_date(after)) == (False, True)


def test_a_latch_that_fails_only_for_short_runs_is_possible_and_is_never_the_fix():
    latch = D.any_deps_match(D.newly_updated()).since(D.newly_requested() | D.initial_evaluation())
    condition = D.in_latest_time_window() & latch & ~D.any_deps_in_progress() & ~D.in_progress()
    target = graph(
        "dagster",
        asset("a", "", D.on_cron(at(2)), partitions=DAYS),
        asset("total", "a", D.eager()),
        asset("b", "a total", condition, partitions=DAYS),
    )

    result = examine(target)

    assert (result.findings, result.doubts) == ([], ["If runs take only seconds: lost-update, for b."])


@RUN_LENGTHS
@pytest.mark.parametrize("condition", [D.eager(), D.on_cron(at(0))], ids=["eager", "on_cron"])
def test_on_dagster_a_fixed_partition_is_rebuilt_after_late_data(run, condition):
    target = pair(DAYS, DAYS, condition, parents=D.on_cron(at(0)))
    given = scenario(runs=[{"at": "2026-01-07T10:00Z", "assets": "a", "late_by": "3d"}])
    trace = (
        "2026-01-07T09:00",
        "m a,b #2026-01-03; t; t; m a #2026-01-03",
        ["10:00", "2026-01-08T00:00"],
        run,
    )

    before, after = (dict(requests_on_dagster(each, *trace)) for each in (target, fixed(target, given)))

    (finding,) = audit(target, given)
    assert finding.rule == "late-data-ignored"
    assert finding.message.startswith(
        "b never rebuilds 2026-01-03 after a updates 2026-01-03 at 10:01 UTC on 7"
    )
    assert ("b#2026-01-03" in before, "b#2026-01-03" in after) == (False, True)


SITES = StaticKeys(("north", "south"))
NEXT_DAY = PartitionMapping(MappingKind.TIME_WINDOW, end_offset=1)
BY_DAY = PartitionMapping(MappingKind.MULTI_TO_SINGLE, dimension="day")
NEW_YORK = replace(DAYS, timezone="America/New_York")
CRON = D.in_latest_time_window() & D.cron_tick_passed(at(1))


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (pair(replace(HOURS, end_offset=-2), DAYS), "as a has end_offset=-2"),
        (pair(DAYS, DAYS, mapping=NEXT_DAY), "when its window ends"),
        (pair(NEW_YORK, DAYS), "until 05:00 UTC"),
        (pair(replace(NEW_YORK, end_offset=-1), NEW_YORK), "until 00:00 America/New_York"),
        (
            pair(replace(DAYS, end_offset=-1), MultiKeys((("day", DAYS), ("site", SITES))), mapping=BY_DAY),
            "end_offset=-1",
        ),
        (pair(replace(WEEKS, end_offset=1), MONTHS), "holds only part of its data"),
        (pair(HOURS, replace(DAYS, end_offset=1)), "before a has 2026-01-06T00:00"),
        (pair(DAYS, DAYS, CRON, parents=D.on_cron(at(3))), "its condition does not wait for it"),
        (
            scheduled(
                graph("dagster", asset("a", partitions=DAYS), asset("b", "a", partitions=DAYS)),
                first=(at(3), "a"),
                second=(at(1), "b"),
            ),
            "a schedule does not wait for it",
        ),
    ],
    ids=[
        "hours",
        "looks ahead",
        "zones",
        "local days",
        "two dimensions",
        "open",
        "today",
        "cron",
        "schedules",
    ],
)
def test_other_ways_to_read_too_early_are_fixed(target, cause):
    (finding,) = audit(target, scenario())

    assert (finding.rule, finding.asset) == ("partition-too-early", "b")
    assert cause in finding.message
    fixed(target, scenario())


@pytest.mark.parametrize(
    ("partitions", "cron", "never"),
    [(HOURS, at(2), "partitions from 2026-01-05T00:00"), (DAYS, "0 2 * * 1-5", "2026-01-09 and 2026-01-10")],
    ids=["hours", "weekends"],
)
def test_a_cron_that_is_slower_than_its_partitions_skips_some_for_good(partitions, cron, never):
    target = graph("dagster", asset("a", "", D.on_cron(cron), partitions=partitions))

    (finding,) = audit(target, scenario())

    assert finding.rule == "left-stale" and never in finding.message
    runs = examine(fixed(target, scenario()), scenario()).studies["dagster"].timeline.runs("a")
    built = [key for run in runs for key in run.partitions]
    assert len(built) == len(set(built))


@pytest.mark.parametrize(
    "target",
    [
        pair(DAYS, WEEKS),
        pair(DAYS, MONTHS, D.on_missing()),
        pair(HOURS, DAYS),
        pair(replace(DAYS, exclusions=("0 0 * * 0", "0 0 * * 6")), WEEKS),
        pair(DAYS, replace(DAYS, end_offset=-2), D.on_missing()),
        pair(replace(DAYS, end_offset=-2), replace(DAYS, end_offset=-2)),
        pair(DAYS, DAYS, mapping=PartitionMapping(MappingKind.TIME_WINDOW, start_offset=-6)),
        pair(HOURS, replace(DAYS, end_offset=1), D.any_deps_match(D.newly_updated())),
        pair(None, DAYS, parents=D.on_cron(at(3))),
        pair(DAYS, DAYS, D.eager().replace(D.in_latest_time_window(), D.in_latest_time_window(timedelta(3)))),
    ],
    ids=[
        "weeks",
        "months",
        "days",
        "weekdays",
        "lags",
        "both lag",
        "rolling",
        "today so far",
        "lookup",
        "lookback",
    ],
)
def test_partitions_that_fit_are_healthy(target):
    assert audit(target, scenario()) == []


def test_on_cron_never_sees_an_update_of_a_partition_that_was_built_before_its_slot():
    target = pair(HOURS, DAYS, D.on_cron(at(1)), parents=D.on_cron("10 * * * *"))

    (finding,) = audit(target, scenario())

    assert finding.rule == "never-fires" and "Later updates are of newer partitions" in finding.message
    fixed(target, scenario())


def test_asking_for_missing_partitions_during_their_backfill_is_an_overlap():
    target = graph("dagster", asset("a", "", D.missing(), partitions=HOURS))

    assert found(audit(target, scenario(days=0.1, history="cold", takes="5m"))) == [("run-overlap", "a")]
