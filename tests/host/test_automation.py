"""Automation sensors on a real store. What they request is compared with Dagster in `tests/parity/live`."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import dagster as dg
import pytest
import rivers as rs
from dagster._core.definitions.partitions.mapping import UpstreamPartitionsResult
from rivers._core import DevHost

from rivers_dagster import RiversDagsterError, compat, from_dagster, to_dagster
from rivers_dagster.cadence.explanation import format_text
from rivers_dagster.cadence.live_explanation import explain_live
from rivers_dagster.compat import DagsterCondition as C
from rivers_dagster.engines.read import read_graph
from rivers_dagster.engines.rivers.assembled import host_of
from rivers_dagster.engines.rivers.repository import describe
from tests.automation import Ticker, evaluated
from tests.in_rivers.support import daemon, is_idle, key, wait_for

SENSOR = "default_automation_condition_sensor"
EAGER = compat.defer(C.eager())


def asset(name, *deps, when=None, **options):
    return rs.Asset(name=name, deps=compat.deps(deps), automation_condition=when, **options)(lambda: None)


def deploy(storage, *assets, **options):
    options = {"start": [SENSOR], "default_executor": rs.Executor.in_process(), **options}
    repo = compat.repository(assets=list(assets), **options)
    repo.resolve(storage)
    return repo


@pytest.fixture
def storage(monkeypatch, tmp_path):
    monkeypatch.setenv("RIVERS_DAGSTER_STORAGE", str(tmp_path / "values"))
    return rs.Storage.memory()


def test_a_preview_changes_nothing_and_a_tick_says_what_it_requested(storage):
    repo = deploy(storage, asset("a"), asset("b", "a", when=EAGER))
    tick = Ticker(repo)
    tick()
    repo.materialize(["a"])
    assert [len(repo.evaluate_sensor(SENSOR).run_requests) for _ in range(2)] == [1, 1]
    assert (tick(), tick.said, tick()) == (["b"], "Requested 1 run: b", [])


def test_a_request_that_waits_for_a_limit_is_in_progress_across_a_restart(storage):
    def define():
        wanted = compat.defer(C.missing() & ~C.in_progress())
        sensor = compat.ConditionSensor(SENSOR, "*", run_tags={"dagster/priority": 1}, emit_backfills=False)
        shops = asset("a", when=wanted, partitions_def=compat.static_partitions("pqr"))
        return deploy(storage, shops, sensors=[sensor], run_queue=rs.RunQueueConfig(max_concurrent_runs=1))

    tick = Ticker(define())
    assert (tick(), len(tick.host.waiting_requests())) == (["a[p]"], 2)
    for tick in (tick, Ticker(define()), Ticker(define())):  # noqa: B020
        assert (tick(), len(tick.host.waiting_requests())) == ([], 2)


def test_an_update_before_an_edit_counts_for_a_dep_that_the_edit_adds(storage):
    before = deploy(storage, asset("a"), asset("new"), asset("b", "a", when=EAGER))
    before.materialize()
    Ticker(before)()
    before.materialize(["new"])
    assert Ticker(deploy(storage, asset("a"), asset("new"), asset("b", "a", "new", when=EAGER)))() == ["b"]


def test_state_of_a_later_format_is_refused_and_kept(storage):
    tick = Ticker(deploy(storage, asset("a", when=EAGER)))
    tick()
    store = tick.outbox.store("sensor", SENSOR)
    store.save(replace(store.load(), state="2:anything"))
    with pytest.raises(RiversDagsterError, match="format '2'"):
        tick()
    assert store.load().state == "2:anything"


def test_native_conditions_are_chosen_by_asset_and_mix_with_exact_ones(storage):
    assets = asset("a"), asset("b", "a", when=EAGER), asset("c", "b", when=EAGER)
    sensor = compat.ConditionSensor(SENSOR, "*", minimum_interval_seconds=1)
    repo = deploy(storage, *assets, conditions={"b": "native"}, sensors=[sensor])
    assert (evaluated(repo), repo.assets["b"].automation_condition.label) == (["c"], "eager")
    graph = read_graph(repo)
    assert (graph.engine, graph.assets["c"].condition) == ("dagster", C.eager().tree)
    with daemon(repo):
        wait_for(lambda: storage.get_ticks(SENSOR))
        repo.materialize(["a"])
        wait_for(lambda: storage.get_latest_materialization("c") and is_idle(repo))
    with pytest.raises(RiversDagsterError, match="Did you mean"):
        compat.repository(assets=[asset("orders")], conditions={"order": "native"})


def test_a_store_that_rivers_own_conditions_ran_on_is_taken_over(storage):
    """Release 0.1.0 left such a store, and evaluated a port's conditions with no sensor switched on."""

    def assets(when):
        sources = [asset(name) for name in ("quiet", "busy", "absent")]
        return *sources, asset("fresh", "quiet", when=when), asset("pending", "busy", "absent", when=when)

    old = deploy(storage, *assets(EAGER), conditions="native")
    old.materialize(["quiet", "busy", "fresh", "pending"])
    old.materialize(["quiet"]), old.materialize(["fresh"]), old.materialize(["busy"])
    with daemon(old):
        wait_for(lambda: storage.kv_get("condition_eval_state:default"))
    assert len(storage.get_runs()) == 4

    new = deploy(storage, *assets(compat.defer(C.any_deps_updated().since_last_handled())), start=())
    tick = Ticker(new)
    assert [tick(), tick()] == [["pending"], []]


def test_explain_reads_the_store_and_says_what_holds_an_asset_back(storage):
    repo = deploy(
        storage,
        asset("a"),
        asset("absent"),
        asset("b", "a", when=EAGER),
        asset("c", "a", "absent", when=EAGER),
    )
    tick = Ticker(repo)
    tick()
    repo.materialize(["a"])
    assert explain_live(repo, storage, "b").requested
    assert tick() == ["b"]
    assert "Its condition last requested b at" in format_text(explanation := explain_live(repo, storage, "b"))
    assert "when it was missing and a had been updated" in format_text(
        explanation
    ) and "is running" in format_text(explanation)
    held = explain_live(repo, storage, "c")
    assert (held.requested, held.blocked_by) == (False, ["absent"])


PORT = """
import rivers as rs
from rivers_dagster import compat

@rs.Asset
def a(): ...

@rs.Asset(deps=compat.deps([a]), automation_condition=compat.defer(compat.DagsterCondition.eager()))
def b(): ...

repo = compat.repository(
    assets=[a, b], start=["default_automation_condition_sensor"], default_executor=rs.Executor.in_process()
)
"""


def test_the_command_explains_a_port_on_a_server_without_importing_dagster(storage, tmp_path):
    server, port = DevHost(str(tmp_path / "store"), None), {}
    (tmp_path / "port.py").write_text(PORT)
    exec(PORT, port)
    port["repo"].resolve(rs.Storage.connect(server.endpoint))
    Ticker(port["repo"])()
    port["repo"].materialize(["a"])
    command = sys.executable, "-X", "importtime", "-m", "rivers_dagster", "explain", "port.py", "b"
    options = "--surreal-endpoint", server.endpoint, "--format", "json"
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["requested"]
    assert "rivers" in done.stderr.split() and "dagster" not in done.stderr.split()
    assert Ticker(port["repo"])() == ["b"]


def test_in_dagster_a_ports_conditions_and_sensors_are_dagsters_own(storage):
    sensor = compat.ConditionSensor("nightly", ["b"], run_tags={"team": "x"}, minimum_interval_seconds=90)
    repo = compat.repository(assets=[asset("a"), asset("b", "a", when=EAGER)], sensors=[sensor])
    defs = to_dagster(repo)
    assert read_graph(defs).assets["b"].condition == C.eager().tree
    shown = defs.resolve_sensor_def("nightly")
    assert isinstance(shown, dg.AutomationConditionSensorDefinition)
    assert (shown.run_tags, shown.minimum_interval_seconds) == ({"team": "x"}, 90)
    assert shown.default_status is dg.DefaultSensorStatus.STOPPED


def test_a_dep_in_another_code_location_is_followed(storage, tmp_path, monkeypatch):
    server = DevHost(str(tmp_path / "store"), None)
    monkeypatch.setenv("RIVERS_SURREAL_ENDPOINT", server.endpoint)

    def location(name, *assets):
        monkeypatch.setenv("RIVERS_CODE_LOCATION_ID", name)
        return deploy(rs.Storage.connect(server.endpoint), *assets)

    def shops():
        return {"partitions_def": compat.static_partitions("pq")}

    owner = location("sales", asset("shop/orders", **shops()))
    reader = location(
        "finance",
        asset("total", "shop/orders", when=EAGER),
        asset("tax", "shop/orders", when=EAGER, **shops()),
    )
    tick = Ticker(reader)
    assert tick() == [] and "No code location on this store defines shop/orders" in tick.said
    with daemon(owner):
        wait_for(lambda: owner.storage.get_ticks("rivers_dagster_monitor"))
    owner.materialize(["shop__orders"], key("p"))
    assert tick() == ["tax[p]"]
    owner.materialize(["shop__orders"], key("q"))
    assert [Ticker(reader)(), tick()] == [["tax[q]", "total"], []]
    assert os.environ["RIVERS_CODE_LOCATION_ID"] == "finance" and not reader.storage.get_events_for_asset(
        "shop__orders"
    )


def test_an_adapted_location_sees_its_mapping_and_the_deps_of_anothers_assets(storage, tmp_path, monkeypatch):
    server = DevHost(str(tmp_path / "store"), None)
    monkeypatch.setenv("RIVERS_SURREAL_ENDPOINT", server.endpoint)
    days = dg.DailyPartitionsDefinition("2024-01-01", "2024-01-05")
    day_before = dg.TimeWindowPartitionMapping(-1, -1)

    def location(name, *rows):
        monkeypatch.setenv("RIVERS_CODE_LOCATION_ID", name)
        assets = [
            dg.asset(
                name=own,
                deps=[dg.AssetDep(dep, partition_mapping=day_before)] if dep else [],
                partitions_def=days,
                automation_condition=when,
            )(lambda: None)
            for own, dep, when in rows
        ]
        repo = from_dagster(dg.Definitions(assets), start=[SENSOR], default_executor=rs.Executor.in_process())
        repo.resolve(rs.Storage.connect(server.endpoint))
        return repo

    any_dep = dg.AutomationCondition.any_deps_match
    owner = location("sales", ("raw", None, None), ("clean", "raw", None))
    tick = Ticker(
        location("finance", ("tax", "clean", any_dep(any_dep(dg.AutomationCondition.newly_updated()))))
    )
    assert tick() == [] and "No code location on this store defines clean" in tick.said
    host = host_of(describe(owner))
    host.locations.publish(host, host.conditions.graph)
    assert tick() == []
    owner.materialize(["raw"], key("2024-01-01"))
    assert tick() == ["tax[2024-01-03]"]


def test_a_ported_asset_keeps_its_data_version_while_its_code_version_and_inputs_do(storage):
    changed = compat.defer(C.any_deps_match(C.data_version_changed()))
    chain = asset("seed"), asset("a", "seed", code_version="1"), asset("b", "a", code_version="1")
    repo = deploy(storage, *chain, asset("c", "b", when=changed))
    for name in ("seed", "a", "b"):
        repo.materialize([name])
    tick = Ticker(repo)
    tick()
    repo.materialize(["a"]), repo.materialize(["b"])
    assert tick() == []
    repo.materialize(["a", "b"])
    assert tick() == []
    repo.materialize(["seed", "a", "b"])
    assert tick() == ["c"]


def test_a_derived_data_version_is_dagsters_below_a_partitioned_dep(storage):
    shops = dg.StaticPartitionsDefinition(["p", "q"])
    theirs = [
        dg.asset(name="a", code_version="1", partitions_def=shops)(lambda: None),
        dg.asset(name="b", code_version="2", partitions_def=shops, deps=["a"])(lambda: None),
        dg.asset(name="total", code_version="3", deps=["b"])(lambda: None),
    ]
    options = {"partitions_def": compat.static_partitions("pq")}
    ours = asset("a", code_version="1", **options), asset("b", "a", code_version="2", **options)
    repo = deploy(storage, *ours, asset("total", "b", code_version="3"))
    with dg.DagsterInstance.ephemeral() as instance:
        for names, shop in ((["a", "b"], "p"), (["total"], None), (["a", "b"], "q"), (["total"], None)):
            dg.materialize(theirs, selection=names, partition_key=shop, instance=instance)
            repo.materialize(names, shop and key(shop))
            event = instance.get_latest_materialization_event(dg.AssetKey(names[-1]))
            expected = event.asset_materialization.tags["dagster/data_version"]
            assert storage.get_latest_materialization(names[-1]).data_version == expected


def test_a_check_of_a_partitioned_asset_runs_alone_when_its_condition_asks(storage):
    @compat.asset_check(asset="a", automation_condition=C.missing() & ~C.in_progress())
    def full():
        return compat.CheckResult(passed=True)

    repo = deploy(
        storage,
        asset("a", partitions_def=compat.static_partitions("pq")),
        asset_checks=[full],
        run_queue=None,
    )
    tick = Ticker(repo)
    assert tick() == ["a[q]"]
    wait_for(lambda: is_idle(repo))
    assert (tick(), storage.get_runs()[0].status, storage.get_materialized_partitions("a")) == (
        [],
        "Success",
        [],
    )


def test_a_partition_mapping_class_of_the_projects_own_is_called(storage):
    class Swapped(dg.PartitionMapping):
        description = "p reads q, and q reads p"

        def validate_partition_mapping(self, *arguments, **options): ...

        def get_upstream_mapped_partitions_result_for_partitions(self, subset, own, dep, *rest):
            found = self.get_downstream_partitions_for_partitions(subset, own, dep)
            return UpstreamPartitionsResult(
                partitions_subset=found, required_but_nonexistent_subset=dep.empty_subset()
            )

        def get_downstream_partitions_for_partitions(self, subset, source, target, *rest):
            keys = target.get_partition_keys()
            return target.subset_with_partition_keys(
                keys[-1 - keys.index(each)] for each in subset.get_partition_keys()
            )

    shops = {"partitions_def": dg.DynamicPartitionsDefinition(name="shops")}
    storage.add_dynamic_partitions("shops", ["p", "q"])
    below = {
        "deps": [dg.AssetDep("a", partition_mapping=Swapped())],
        "automation_condition": dg.AutomationCondition.eager(),
    }
    defs = dg.Definitions(
        [dg.asset(name="a", **shops)(lambda: None), dg.asset(name="b", **shops, **below)(lambda: None)]
    )
    repo = from_dagster(defs, start=[SENSOR], default_executor=rs.Executor.in_process())
    repo.resolve(storage)
    tick = Ticker(repo)
    tick()
    repo.materialize(["a"], key("p"))
    assert tick() == ["b[q]"]
