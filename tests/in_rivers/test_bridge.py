"""A project that is part rivers and part Dagster runs as one."""

import os

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import compat
from rivers_dagster.engines.targets import load
from rivers_dagster.in_rivers import bridge
from tests.automation import evaluated
from tests.in_rivers.support import (
    EXECUTORS,
    daemon,
    is_idle,
    key,
    metadata,
    resolved,
    rivers_outcome,
    ticks,
    wait_for,
)
from tests.trees import make_tree

MIXED = """
import os
import dagster as dg
import rivers as rs
from rivers_dagster import compat
from rivers_dagster.in_rivers import DiffersOnRivers, bridge

days = compat.daily_partitions("2026-01-01", "2026-01-03")

class Factor(compat.Resource):
    by: int

class Upper(dg.IOManager):
    def handle_output(self, context, obj):
        with open(os.environ["KEPT"] + context.partition_key, "w") as file:
            file.write(obj)
    def load_input(self, context):
        return [open(os.environ["KEPT"] + day).read().upper() for day in context.asset_partition_keys]

@rs.Asset(partitions_def=days)
def ported_day(context) -> str:
    return context.partition_key[-1]

@dg.asset(partitions_def=bridge.for_dagster(days), io_manager_key="upper")
def bridged_day(ported_day, factor: dg.ResourceParam[Factor]):
    return f"x{ported_day}" * factor.by

@dg.asset(io_manager_key="files")
def bridged_all(ported_day):
    return os.getpid(), ported_day

@rs.Asset
def ported_all(bridged_day):
    return bridged_day

@dg.asset_check(asset=bridge.for_dagster(ported_all))
def filled(ported_all):
    return dg.AssetCheckResult(passed=len(ported_all) == 2)

beside = dg.asset(name="beside")(lambda: None)

repo = bridge.repository(
    dg.Definitions([beside], resources={"upper": Upper()}),
    assets=[ported_day, bridged_day, bridged_all, ported_all],
    asset_checks=[filled],
    jobs=[
        compat.asset_job("days", [ported_day, bridged_day]),
        dg.define_asset_job("rest", ["ported_all", "bridged_all", "beside"]),
    ],
    resources={"factor": Factor(by=2), "files": compat.FilesystemIOManager()},
    default_executor=EXECUTOR,
)
"""


@pytest.mark.parametrize("executor", EXECUTORS)
def test_values_resources_jobs_and_checks_cross_both_ways(executor, tmp_path, monkeypatch):
    written = "rs.Executor.in_process()" if executor == "in_process" else "rs.Executor.parallel(2)"
    make_tree(tmp_path, {f"mixed_{executor}.py": MIXED.replace("EXECUTOR", written)})
    monkeypatch.setenv("KEPT", str(tmp_path / "kept"))
    repo = resolved(load(tmp_path / f"mixed_{executor}.py").value)
    for day in ("2026-01-01", "2026-01-02"):
        repo.get_job("days").execute(key(day))
    repo.get_job("rest").execute()
    assert repo.load_node("ported_all") == ["X1X1", "X2X2"]
    pid, days = repo.load_node("bridged_all")
    assert days == {"2026-01-01": "1", "2026-01-02": "2"}
    assert (pid == os.getpid()) is (executor == "in_process")
    events = repo.storage.get_events_for_asset("ported_all")
    assert [metadata(e)["check/filled"]["passed"] for e in events if e.event_type == "Materialization"] == [
        True
    ]


def test_a_skip_or_a_blocking_check_holds_back_ported_children():
    @dg.asset(output_required=False)
    def never():
        yield from ()

    checked = dg.asset(name="checked")(lambda: None)
    check = dg.asset_check(asset=checked, name="bad", blocking=True)(
        lambda: dg.AssetCheckResult(passed=False)
    )
    children = [
        rs.Asset(name=f"{name}_child", deps=compat.deps([name]))(lambda: None)
        for name in ("never", "checked")
    ]
    repo = bridge.repository(
        assets=[never, checked, *children], asset_checks=[check], default_executor=EXECUTORS["in_process"]
    )
    assert rivers_outcome(resolved(repo)) == (False, {"checked"})


def test_conditions_cascade_across_the_bridge():
    eager = compat.DagsterCondition.eager()
    source = rs.Asset(name="source")(lambda: None)
    middle = dg.asset(
        name="middle", deps=bridge.for_dagster([source]), automation_condition=bridge.for_dagster(eager)
    )(lambda: None)
    last = rs.Asset(name="last", deps=compat.deps([middle]), automation_condition=compat.defer(eager))(
        lambda: None
    )
    sensors = [compat.ConditionSensor("all", compat.Selection.all(), True, minimum_interval_seconds=1)]
    repo = resolved(
        bridge.repository(
            assets=[source, middle, last], sensors=sensors, default_executor=EXECUTORS["in_process"]
        )
    )
    with daemon(repo):
        wait_for(lambda: ticks(repo, "all"))
        repo.materialize(["source"])
        wait_for(lambda: repo.storage.get_latest_materialization("last") and is_idle(repo))
    assert repo.storage.get_latest_materialization("middle")


def test_for_dagster_converts_what_is_ported_and_nothing_else():
    def both():
        yield from ()

    pair = rs.Asset.from_multi(both, [rs.AssetDef("a/b"), rs.AssetDef("c")])
    own = dg.AssetKey("own")
    assert bridge.for_dagster([pair, "text", own, None]) == [
        dg.AssetKey(["a", "b"]),
        dg.AssetKey("c"),
        "text",
        own,
        None,
    ]
    hourly = {"start_date": "2026-01-01-00:00", "timezone": "Asia/Tokyo", "end_offset": 2}
    assert bridge.for_dagster(compat.hourly_partitions(**hourly)) == dg.HourlyPartitionsDefinition(**hourly)
    assert isinstance(bridge.for_dagster({"token": compat.EnvVar("TOKEN")})["token"], dg.EnvVar)
    result = bridge.for_dagster(
        rs.Materialization(metadata={"at": rs.MetadataValue.path("p")}, data_version="1")
    )
    assert (result.metadata, result.data_version) == ({"at": dg.MetadataValue.path("p")}, dg.DataVersion("1"))
    repo = bridge.repository(assets=[rs.Asset(name="ported")(lambda: None)])
    assert [spec.key for spec in bridge.for_dagster(repo).resolve_all_asset_specs()] == [
        dg.AssetKey("ported")
    ]


def test_the_default_sensor_has_the_ported_conditions_that_no_other_has():
    daily = compat.defer(compat.DagsterCondition.on_cron("@daily"))
    assets = [rs.Asset(name=name, automation_condition=daily)(lambda: None) for name in ("free", "taken")]
    sensors = [compat.ConditionSensor("stopped", ["taken"])]
    repo = bridge.repository(
        assets=assets, sensors=sensors, start=["default_automation_condition_sensor"], stop=["stopped"]
    )
    assert evaluated(repo) == ["free"]


def test_a_ported_job_of_everything_leaves_out_an_observed_source():
    feed = dg.observable_source_asset(name="feed")(lambda: dg.DataVersion("1"))
    assets = [feed, rs.Asset(name="ported")(lambda: None)]
    repo = resolved(bridge.repository(assets=assets, jobs=[compat.asset_job("everything")]))
    assert repo.get_job("everything").execute().materialized_assets == ["ported"]


@pytest.mark.parametrize("passes", [True, False])
def test_a_check_blocks_whichever_side_its_asset_is_on(passes):
    theirs = dg.asset_check(asset="ported", name="full", blocking=True)(
        lambda: dg.AssetCheckResult(passed=passes)
    )
    ours = compat.asset_check(asset="bridged", name="full", blocking=True)(
        lambda bridged: compat.CheckResult(passed=passes and bridged == 1)
    )
    assets = [
        rs.Asset(name="ported")(lambda: None),
        dg.asset(name="bridged")(lambda: 1),
        dg.asset(name="below_ported", deps=["ported"])(lambda: None),
        rs.Asset(name="below_bridged", deps=compat.deps(["bridged"]))(lambda: None),
    ]
    repo = resolved(bridge.repository(assets=assets, asset_checks=[theirs, ours]))
    below = {"below_ported", "below_bridged"} if passes else set()
    assert rivers_outcome(repo) == (passes, {"ported", "bridged", *below})
