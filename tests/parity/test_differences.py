"""Each known difference between the engines, on the real engines and on the simulator."""

from datetime import datetime

import dagster as dg
import pytest
import rivers as rs

from tests.parity.differences import ROWS
from tests.parity.harness import clock, on_virtual_clock, play, play_simulator
from tests.parity.harness.trace import moment

R, D = rs.AutomationCondition, dg.AutomationCondition
EACH_ROW = pytest.mark.parametrize(
    ("row", "engine"),
    [
        pytest.param(row, engine, id=f"{engine}: {row.name}")
        for row in ROWS
        for engine in ("rivers", "dagster")
        if getattr(row, engine) is not None
    ],
)


@EACH_ROW
def test_the_real_engine(row, engine):
    assert str(row.play(play, engine)) == getattr(row, engine)


@EACH_ROW
def test_the_simulator(row, engine):
    assert str(row.play(play_simulator, engine)) == getattr(row, engine).replace("zz", ".")


def test_without_a_match_is_silent_in_rivers_only():
    assert R.eager().without(R.missing()).description == R.eager().description
    assert R.missing().without(R.missing()).description == "missing"
    with pytest.raises(Exception, match="not found"):
        D.eager().without(D.on_missing())
    with pytest.raises(Exception, match="fewer than 2"):
        (D.missing() & ~D.in_progress()).without(D.missing())


def test_replace_finds_an_inner_label_in_dagster_only_and_not_below_newly_true():
    ours, theirs = (C.missing().with_label("mine") for C in (R, D))
    assert (~ours).replace("mine", R.in_progress()).description == "~missing"
    assert (~theirs).replace("mine", D.in_progress()).children[0].get_label() == "in_progress"
    assert (~theirs.newly_true()).replace("mine", D.in_progress()).children[0].children[
        0
    ].get_label() == "mine"
    assert D.on_cron("0 3 * * *").get_label() == "on_cron(0 3 * * *, UTC)"


@pytest.mark.parametrize(
    "cron", ["0 0 * * * *", "0 0 0 * * * 2030", "0 0 * * 5L", "0 0 15W * *", "0 0 1 * +MON"]
)
def test_crons_that_only_rivers_takes(cron):
    R.cron_tick_passed(cron)
    with pytest.raises(Exception, match="Invalid cron"):
        D.cron_tick_passed(cron)


@pytest.mark.parametrize("cron", ["5/15 * * * *", "0 0 * * FRI-MON", "0 22-2 * * *", "@midnight"])
def test_crons_that_only_dagster_takes(cron):
    D.cron_tick_passed(cron)
    with pytest.raises(Exception, match=r"(?i)cron"):
        R.cron_tick_passed(cron)


def test_a_bad_timezone_fails_at_once_in_rivers_only():
    D.cron_tick_passed("0 0 * * *", "Mars/Olympus")
    with pytest.raises(Exception, match="Mars/Olympus"):
        R.cron_tick_passed("0 0 * * *", "Mars/Olympus")


def test_a_cron_without_a_timezone_ignores_the_hosts_in_rivers():
    def ticks():
        from tests.parity.harness.rivers_daemon import Daemon

        clock.set_time(moment("2026-01-05T00:00"))
        daemon = Daemon(_repository(automation_condition=R.cron_tick_passed("0 6 * * *")))
        return [bool(daemon.tick(f"2026-01-05T{time}").requests) for time in ("05:00", "06:01", "11:01")]

    assert on_virtual_clock(ticks, host_timezone="America/New_York") == [False, True, False]


def test_an_empty_tag_filter_is_refused_by_rivers_only():
    D.executed_with_tags()
    with pytest.raises(Exception, match="at least one"):
        R.last_executed_with_tags()


def test_dagster_misses_tags_if_the_log_was_empty_at_the_previous_tick():
    condition = D.any_new_update_has_run_tags(tag_keys={"k"})
    tagged = dg.asset(name="a", automation_condition=condition)(lambda: 1)
    requested, cursor = [], None
    with dg.DagsterInstance.ephemeral() as instance:
        for _ in range(3):
            result = dg.evaluate_automation_conditions([tagged], instance, cursor=cursor)
            requested, cursor = [*requested, result.total_requested], result.cursor
            dg.materialize([tagged], instance=instance, tags={"k": "v"})
    assert requested == [0, 0, 1]


def test_dagster_fails_on_an_unknown_selected_asset():
    lonely = dg.asset(name="a", automation_condition=D.asset_matches("nope", D.missing()))(lambda: 1)
    with dg.DagsterInstance.ephemeral() as instance, pytest.raises(Exception, match="evaluating conditions"):
        dg.evaluate_automation_conditions([lonely], instance)


@pytest.mark.parametrize("partitions", [None, rs.PartitionsDefinition.static_(["p"])])
def test_rivers_refuses_the_latest_window_without_time_partitions(partitions):
    with pytest.raises(Exception, match="not time-window partitioned"):
        _repository(partitions_def=partitions, automation_condition=R.in_latest_time_window()).validate()


def test_rivers_demands_a_mapping_for_an_unpartitioned_child():
    parent = rs.Asset(name="days", partitions_def=rs.PartitionsDefinition.daily(datetime(2026, 1, 1)))(
        lambda: 1
    )
    with pytest.raises(Exception, match="partition_mapping"):
        _repository(parent, deps=[rs.AssetDef.dep("days")]).validate()


@pytest.mark.parametrize(
    "name", ["check_passed", "freshness_passed", "newly_missing", "any_downstream_conditions"]
)
def test_conditions_that_only_dagster_has(name):
    assert (hasattr(D, name), hasattr(R, name)) == (True, False)


def _repository(*others, **arguments):
    assets = [*others, rs.Asset(name="a", **arguments)(lambda: 1)]
    return rs.CodeRepository(assets=assets, default_executor=rs.Executor.in_process())
