"""Scenario events: manual runs, kept data versions, failing checks and reloads."""

from datetime import date, datetime, timedelta
from functools import partial

import pytest

from rivers_dagster import RiversDagsterError, audit, simulate
from rivers_dagster.conditions import DagsterCondition as D
from rivers_dagster.graph import Check, DynamicKeys, MappingKind, PartitionMapping
from tests.parity.harness import asset, daily, graph, hourly, play_rivers
from tests.parity.harness.trace import START


@pytest.mark.parametrize(
    ("partitions", "run", "expected"),
    [
        (
            daily("2025-12-01"),
            {"partitions": ["2025-12-24", date(2025, 12, 26)]},
            ["2025-12-24", "2025-12-26"],
        ),
        (daily("2025-12-01"), {"late_by": "3d"}, ["2026-01-02"]),
        (DynamicKeys("files"), {"partitions": "b.csv"}, ["b.csv"]),
    ],
    ids=["named", "old", "a new dynamic key"],
)
def test_a_manual_run_fills_chosen_partitions(partitions, run, expected):
    follows = D.any_deps_updated().since_last_handled() & ~D.any_deps_in_progress()
    target = graph(
        "dagster", asset("a", partitions=partitions), asset("b", "a", follows, partitions=partitions)
    )
    runs = [{"at": "2026-01-06T10:00Z", "assets": "a", **run}]

    timeline = simulate(target, {"start": "2026-01-05", "assets": {"a": {"arrives": "never"}}, "runs": runs})

    assert [key for each in timeline.runs("b") for key in each.partitions] == expected
    assert timeline.times("b") == ["10:01"]


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ({"assets": "a", "partitions": "2026-01-20"}, "no such partition. Its newest is '2026-01-05'"),
        ({"assets": "plain", "partitions": "2026-01-02"}, "partitions of plain, which has none"),
        ({"assets": "plian"}, "Did you mean 'plain'"),
        ({"assets": "a", "partition": "x"}, "Did you mean 'partitions'"),
    ],
)
def test_a_manual_run_of_what_does_not_exist_is_refused(run, message):
    target = graph("dagster", asset("a", partitions=daily()), asset("plain"))

    with pytest.raises(RiversDagsterError, match=message):
        simulate(target, {"start": "2026-01-05", "runs": [{"at": "2026-01-06T10:00Z", **run}]})


NOON = "2026-01-06T12:00Z"


def days_run(target, engine=None, **scenario):
    timeline = simulate(target, {"start": "2026-01-05", "days": 3, **scenario}, engine)
    return [f"{each:%d %H:%M}" for each in timeline.requests["b"]]


@pytest.mark.parametrize("engine", ["dagster", "rivers"])
def test_an_update_can_keep_its_data_version(engine):
    on_change = D.any_deps_match(D.data_version_changed())
    target = graph("dagster", asset("a"), asset("b", "a", on_change))

    assets = {"a": {"arrives": "0 3 * * *", "unchanged": "2026-01-06"}}

    assert days_run(target, engine, assets=assets) == ["05 03:00", "07 03:00"]


def test_a_failed_check_holds_a_child_back():
    parent = asset("a", checks=(Check("no_nulls", blocking=True),))
    target = graph("dagster", parent, asset("b", "a", D.eager() & D.all_deps_blocking_checks_passed()))

    assets = {"a": {"arrives": "0 3 * * *", "check_fails": {"no_nulls": "2026-01-06"}}}

    assert days_run(target, assets=assets) == ["05 03:00", "07 03:00"]


@pytest.mark.parametrize(("blocking", "failed"), [(True, True), (False, False)])
def test_a_failed_blocking_check_stops_the_rest_of_its_run(blocking, failed):
    parent = asset("a", "", D.on_cron("0 3 * * *"), checks=(Check("no_nulls", blocking),))
    scenario = {
        "start": "2026-01-05",
        "days": 1,
        "assets": {"a": {"check_fails": {"no_nulls": "2026-01-05"}}},
    }

    timeline = simulate(graph("dagster", parent, asset("b", "a", D.eager())), scenario)

    assert [run.failed for key in "ab" for run in timeline.runs(key)] == [False, failed]


@pytest.mark.parametrize("engine", ["dagster", "rivers"])
def test_a_reload_counts_only_if_the_code_version_changes(engine):
    target = graph("dagster", asset("b", "", D.code_version_changed() & ~D.in_progress(), code_version="1"))

    assert days_run(target, engine, reloads="0 9 * * *", assets={"b": {"code_changes": NOON}}) == ["06 12:00"]


@pytest.mark.parametrize(
    ("said", "message"),
    [
        ({"code_changes": NOON}, "which has no code_version"),
        ({"check_fails": {"no_null": NOON}}, "Did you mean 'no_nulls'"),
        ({"check_fails": NOON}, "name the check"),
    ],
)
def test_an_event_that_cannot_happen_is_refused(said, message):
    with pytest.raises(RiversDagsterError, match=message):
        simulate(graph("dagster", asset("a", checks=(Check("no_nulls"),))), {"assets": {"a": said}})


def single_run_repository(calls):
    import rivers as rs

    C = rs.AutomationCondition

    @rs.Asset(
        partitions_def=rs.PartitionsDefinition.daily(datetime(2025, 1, 1)),
        automation_condition=C.missing() & ~C.in_flight(),
        backfill_strategy=rs.BackfillStrategy.single_run(),
    )
    def readings(context: rs.AssetExecutionContext):
        with calls.open("a") as file:
            print(len(context.partition.keys), file=file)
        return rs.Materialization()

    return rs.CodeRepository(assets=[readings], default_executor=rs.Executor.in_process())


def test_a_single_run_backfill_is_one_run_as_on_rivers(tmp_path):
    repository = partial(single_run_repository, tmp_path / "calls")

    play_rivers(repository, "t*3", auto=True)
    (run,) = simulate(repository(), {"start": START, "days": 0.5, "history": "cold"}).runs("readings")

    assert (tmp_path / "calls").read_text().split() == [str(len(run.partitions))]
    assert run.finished - run.started == timedelta(minutes=1)


def test_a_dagster_backfill_runs_each_partition_after_those_that_it_reads():
    days, once = daily("2026-01-02"), D.missing() & ~D.in_progress()
    yesterday = PartitionMapping(MappingKind.TIME_WINDOW, -1, -1)
    target = graph(
        "dagster",
        asset("hours", "", once, partitions=hourly("2026-01-02T00:00")),
        asset("total", {"hours": None, "total": yesterday}, once, partitions=days),
    )
    scenario = {"start": "2026-01-05T00:00:10", "days": 0.02, "history": "cold"}

    timeline = simulate(target, scenario)

    log, (request,) = timeline.log("total"), timeline.runs("total")
    steps = [(each.started - each.requested, *log.space.keys(each.bits)) for each in log.executions()]
    assert steps == [(60, "2026-01-02"), (120, "2026-01-03"), (180, "2026-01-04")]
    assert (len(request.partitions), f"{request.finished:%H:%M}") == (3, "00:04")
    assert audit(target, scenario) == []
