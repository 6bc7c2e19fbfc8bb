from datetime import datetime, timedelta

import dagster as dg
import pytest

from rivers_dagster.engines.dagster.partitions import read_mapping
from rivers_dagster.engines.read import read_graph
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.graph import AssetKind, Dep, MappingKind, PartitionMapping, TimeWindows

DAYS = dg.DailyPartitionsDefinition("2026-01-01", timezone="Asia/Tokyo", end_offset=1)
EAGER = dg.AutomationCondition.eager()


@dg.asset(key_prefix="raw", partitions_def=DAYS, deps=["undefined"], automation_condition=EAGER)
def events(): ...


@dg.asset(ins={"rows": dg.AssetIn(events.key)}, automation_condition=EAGER, code_version="2")
def total(rows): ...


@dg.multi_asset(
    specs=[dg.AssetSpec("left", deps=[events]), dg.AssetSpec("right")],
    partitions_def=dg.MultiPartitionsDefinition({"day": DAYS, "shop": dg.StaticPartitionsDefinition(["a"])}),
)
def pair(): ...


@dg.sensor(target=total, minimum_interval_seconds=90)
def watch(): ...


@pytest.fixture(scope="module")
def graph():
    scoped = dg.AutomationConditionSensorDefinition(
        "scoped", target=[total], default_status=dg.DefaultSensorStatus.RUNNING
    )
    schedules = [
        dg.build_schedule_from_partitioned_job(dg.define_asset_job("daily", [events]), name="latest"),
        dg.ScheduleDefinition("plain", cron_schedule=["0 1 * * *", "0 2 * * *"], target=total),
        dg.ScheduleDefinition(
            "gated", cron_schedule="0 1 * * *", target=total, should_execute=lambda _: True
        ),
    ]
    return read_graph(dg.Definitions([events, total, pair], schedules, [watch, scoped]))


def test_assets(graph):
    assets = graph.assets
    assert assets["undefined"].kind is AssetKind.EXTERNAL
    assert assets["raw/events"].partitions == TimeWindows(
        datetime(2026, 1, 1), "%Y-%m-%d", "0 0 * * *", timezone="Asia/Tokyo", end_offset=1
    )
    assert assets["total"].deps == (Dep("raw/events", PartitionMapping(MappingKind.ALL), loads=True),)
    assert assets["total"].location == (__file__, total.op.compute_fn.decorated_fn.__code__.co_firstlineno)
    assert assets["left"].deps == (
        Dep("raw/events", PartitionMapping(MappingKind.MULTI_TO_SINGLE, dimension="day")),
    )
    assert (assets["right"].deps, assets["right"].siblings) == ((), {"left", "right"})


def test_only_a_running_sensor_evaluates_a_condition(graph):
    assert graph.assets["total"].evaluated
    assert not graph.assets["raw/events"].evaluated


def test_triggers(graph):
    schedules = {
        each.name: (each.crons, each.timezone, each.assets, each.has_function, each.from_partitions)
        for each in graph.schedules
    }
    assert schedules == {
        "latest": (("0 0 * * *",), "Asia/Tokyo", ("raw/events",), False, True),
        "plain": (("0 1 * * *", "0 2 * * *"), "UTC", ("total",), False, False),
        "gated": (("0 1 * * *",), "UTC", ("total",), True, False),
    }
    (sensor,) = (each for each in graph.sensors if not each.evaluates_conditions)
    assert (sensor.interval, sensor.assets, sensor.location.file) == (
        timedelta(seconds=90),
        ("total",),
        __file__,
    )
    assert [job.name for job in graph.jobs] == ["daily"]


def test_a_static_mapping_is_read_from_the_child():
    assert read_mapping(dg.StaticPartitionMapping({"up": ["x", "y"]})).pairs == (("x", "up"), ("y", "up"))


def test_a_cycle_is_refused():
    a, b = (dg.asset(name=name, deps=[dep])(lambda: None) for name, dep in ("ab", "ba"))
    with pytest.raises(RiversDagsterError, match=r"(?i)cycle|circular"):
        read_graph(dg.Definitions([a, b]))


def test_a_condition_past_the_limit_is_refused_with_its_asset_and_place():
    condition = dg.AutomationCondition.missing()
    for _ in range(101):
        condition = condition.newly_true()
    deep = dg.asset(name="deep", automation_condition=condition)(lambda: None)
    with pytest.raises(RiversDagsterError, match=r"of deep \(.*test_dagster_graph.py:\d+\).*100"):
        read_graph(dg.Definitions([deep]))
