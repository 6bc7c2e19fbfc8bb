"""A sensor's requests for jobs, observations and policies, and in corners that `tests/parity/live` found."""

import time

import dagster as dg
import pytest
import rivers as rs

from rivers_dagster import from_dagster
from rivers_dagster.cadence.explanation import format_text
from rivers_dagster.cadence.live_explanation import explain_live
from rivers_dagster.engine import Engine
from rivers_dagster.evaluation.dagster.daemon import DagsterDaemon
from rivers_dagster.evaluation.records import Flight
from rivers_dagster.graph import Asset, Check, Graph
from rivers_dagster.in_rivers import DiffersOnRivers
from rivers_dagster.partitions.catalog import Catalog
from tests.automation import Ticker
from tests.in_rivers.support import is_idle, key, wait_for
from tests.libraries import IS_DAGSTER_1_12

SENSOR = "default_automation_condition_sensor"
C = dg.AutomationCondition
SHOPS = dg.DynamicPartitionsDefinition(name="shops")

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::dagster.PreviewWarning")


def asset(name, *deps, when=None, **options):
    return dg.asset(name=name, deps=deps, automation_condition=when, **options)(lambda: None)


def days(start, end="2024-01-04"):
    return dg.DailyPartitionsDefinition(start, end)


@pytest.fixture
def deploy(monkeypatch, tmp_path):
    """Requested runs stay queued, as no daemon runs, unless `run_queue=None`."""
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    storage = rs.Storage.memory()

    def deploy(*assets, jobs=(), **options):
        defs = dg.Definitions(assets, jobs=jobs)
        repo = from_dagster(defs, start=[SENSOR], default_executor=rs.Executor.in_process(), **options)
        repo.resolve(storage)
        return repo, Ticker(repo)

    return deploy


def test_a_backfill_that_needs_partitions_which_do_not_exist_fails(deploy):
    late = asset("late", partitions_def=days("2024-01-02"))
    _, tick = deploy(late, asset("b", "late", when=C.missing(), partitions_def=days("2024-01-01")))
    assert tick() == []
    assert (
        "has failed, as it would in Dagster: b depends on partitions of late that do not exist" in tick.said
    )


@pytest.mark.parametrize("limit", [1, 10])
def test_a_backfill_that_fails_cancels_its_runs_and_no_others(deploy, tmp_path, limit):
    """Under the lower limit, all but one of its requests wait outside rivers' queue."""
    limits = f"concurrency: {{runs: {{tag_concurrency_limits: [{{key: dagster/backfill, limit: {limit}}}]}}}}"
    (tmp_path / "dagster.yaml").write_text(limits)
    other = asset("other", when=C.missing() & ~C.in_progress())
    _, tick = deploy(asset("a", when=C.missing(), partitions_def=days("2024-01-01")), other)
    assert len(tick()) == min(limit, 3) + 1
    repo, tick = deploy(asset("a", partitions_def=SHOPS), other)
    tick()
    assert "the definition of a has changed" in tick.said
    runs = sorted((run.node_names, run.status) for run in repo.storage.get_runs(10))
    assert runs == [*[(["a"], "Canceled")] * 3, (["other"], "Queued")]
    assert (tick(), tick.host.waiting_requests()) == ([], [])


def test_a_backfill_goes_on_when_its_asset_loses_its_condition(deploy):
    def assets(when):
        before = dg.AssetDep("a", partition_mapping=dg.TimeWindowPartitionMapping(-1, -1))
        return asset("a", before, when=when, partitions_def=days("2024-01-02")), asset("b", when=C.eager())

    repo, tick = deploy(*assets(C.missing()), run_queue=None)
    assert tick() == ["a[2024-01-02]"]
    wait_for(lambda: is_idle(repo))
    assert deploy(*assets(None))[1]() == ["a[2024-01-03]"]


def test_a_backfill_holds_a_child_back_until_a_parent_has_a_result(deploy):
    options = {"when": C.missing() & ~C.in_progress(), "partitions_def": days("2024-01-02")}
    repo, tick = deploy(asset("a", **options), asset("b", "a", **options))
    repo.materialize(["a"], key("2024-01-03"))
    assert [tick(), tick()] == [["a[2024-01-02]"], []]


def test_a_check_without_a_result_counts_unless_its_asset_has_a_later_run():
    daemon = DagsterDaemon(Catalog(Engine.DAGSTER, 0, 0, {}))
    daemon.load(Graph(Engine.DAGSTER, {"a": Asset("a", checks=(Check("full"),))}))
    asset, check = daemon.records["a"], daemon.records["a:full"]
    earlier, checking, later = (
        Flight({each: 1}, created=at) for at, each in enumerate([asset, check, asset])
    )
    daemon.plan(checking)
    daemon.end(checking, 3)
    for run, has_failed in ((earlier, 1), (later, 0), (earlier, 1)):
        daemon.record_update(run, asset, 1, 4, None)
        assert (check.built, check.failed) == (has_failed, has_failed)


@pytest.mark.parametrize(("deleted", "left"), [("q", ["b[p]", "b[r]"]), ("r", [])])
def test_a_latch_is_dropped_with_the_last_key_of_one_of_its_ranges(deploy, deleted, left):
    waits = C.any_deps_updated().since(C.newly_requested()) & ~C.any_deps_missing()
    repo, tick = deploy(asset("a"), asset("gate"), asset("b", "a", "gate", when=waits, partitions_def=SHOPS))
    repo.storage.add_dynamic_partitions("shops", ["p", "q", "r"])
    tick()
    repo.materialize(["a"])
    assert tick() == []
    repo.storage.delete_dynamic_partition("shops", deleted)
    _, tick = deploy(asset("a"), asset("b", "a", when=waits, partitions_def=SHOPS))
    assert tick() == left


def test_initial_evaluation_stays_true_on_the_dep_of_a_dynamic_asset(deploy):
    repo, tick = deploy(
        asset("a"), asset("b", "a", when=C.any_deps_match(C.initial_evaluation()), partitions_def=SHOPS)
    )
    repo.storage.add_dynamic_partitions("shops", ["p"])
    assert [tick(), tick()] == [["b[p]"], ["b[p]"]]


def test_a_step_with_a_check_also_requests_the_partition_that_it_depends_on(deploy):
    before = dg.AssetDep("a", partition_mapping=dg.TimeWindowPartitionMapping(-1, -1))
    own = {"check_specs": [dg.AssetCheckSpec("full", asset="a")], "partitions_def": days("2024-01-01")}
    _, tick = deploy(asset("a", before, when=C.in_latest_time_window(), **own))
    assert tick() == ["a[2024-01-02]"]


def test_a_policy_waits_for_an_outdated_ancestor_and_explain_says_so(deploy):
    below = asset("c", "b", "other", auto_materialize_policy=dg.AutoMaterializePolicy.eager())
    repo, tick = deploy(asset("a"), asset("b", "a"), asset("other"), below)
    assert repo.assets["c"].metadata["automation_condition"] == "AutoMaterializePolicy.eager()"
    repo.materialize()
    assert tick() == []
    repo.materialize(["a", "other"])
    assert tick() == []
    assert "skip_on_parent_outdated is true." in format_text(explain_live(repo, repo.storage, "c"))
    repo.materialize(["b"])
    assert [tick(), tick()] == [["c"], []]


def test_a_policy_that_serves_a_legacy_freshness_policy_is_reported(deploy):
    lag = dg.LegacyFreshnessPolicy(maximum_lag_minutes=10)
    lazy = asset("a", auto_materialize_policy=dg.AutoMaterializePolicy.lazy())
    with pytest.warns(DiffersOnRivers, match="of a will not start runs to meet"):
        deploy(lazy, asset("b", "a", legacy_freshness_policy=lag))


@pytest.mark.parametrize("operator", ["any_job_root_assets_match", "all_job_root_assets_match"])
@pytest.mark.skipif(IS_DAGSTER_1_12, reason="it has no conditions on jobs")
def test_a_jobs_condition_runs_the_job_when_dagster_would(deploy, operator):
    shops = {"partitions_def": dg.StaticPartitionsDefinition(["p", "q"])}
    assets = [asset(name, *deps, **shops) for name, *deps in ("u", "v", "au", "bv", "cab")]
    job = dg.define_asset_job(
        "load", [*"abc"], automation_condition=getattr(C, operator)(C.any_deps_updated())
    )
    repo, tick = deploy(*assets, jobs=[job])
    defs, cursor, requested = dg.Definitions(assets, jobs=[job]), None, 0
    with dg.DagsterInstance.ephemeral() as instance:
        for updated in ("", "u", "", "uv"):
            for name in updated:
                instance.report_runless_asset_event(dg.AssetMaterialization(name, partition="q"))
                repo.materialize([name], key("q"))
            result = dg.evaluate_automation_conditions(defs, instance, cursor=cursor)
            cursor, requested = result.cursor, requested + result.total_requested
            assert tick() == ["a[q]", "b[q]", "c[q]"] * result.total_requested
    assert requested and sum(run.job_name == "load" for run in repo.storage.get_runs()) == requested


def test_an_asset_is_observed_at_its_interval_across_a_restart(deploy, monkeypatch):
    feed = dg.SourceAsset("feed", observe_fn=lambda: dg.DataVersion("1"), auto_observe_interval_minutes=5)
    repo, tick = deploy(feed)
    assert [tick(), deploy(feed)[1]()] == [["feed"], []]
    assert tick.host.run(repo.storage.get_runs()[0].run_id).tags["dagster/auto_observe"] == "true"
    later = time.time() + 301
    monkeypatch.setattr(time, "time", lambda: later)
    repo, tick = deploy(feed, run_queue=None)
    assert tick() == ["feed"]
    wait_for(lambda: repo.storage.get_events_for_asset("feed"))
