"""What the host relies on in rivers, and rivers does not document."""

import threading

import rivers as rs

from rivers_dagster import compat
from rivers_dagster.compat.definitions.repository import parts_of
from rivers_dagster.host.storage.reported_events import report
from rivers_dagster.rivers_internals import runs
from rivers_dagster.rivers_internals.ticks import TickOrigin
from tests.in_rivers.support import daemon, key, resolved, wait_for


def repository(**options):
    shops = rs.PartitionsDefinition.static_(["north"])
    assets = [
        rs.Asset(name=name, partitions_def=shops, pool="db")(lambda: rs.Materialization()) for name in "ab"
    ]
    return resolved(rs.CodeRepository(assets, jobs=[rs.Job("both", assets)], **options))


def test_a_submitted_run_keeps_its_job_selection_key_and_document():
    repo, document = repository(run_queue=rs.RunQueueConfig()), {"assets": {"b": {"metadata": {"id": "1"}}}}
    run_id = runs.submit_run(repo, ["a"], key("north"), "both", document)
    assert repo.storage.get_run(run_id).status == "Queued"
    with daemon(repo):
        wait_for(lambda: repo.storage.get_run(run_id).status == "Success")
    run = repo.storage.get_run(run_id)
    assert (run.job_name, run.node_names, run.partition_key, run.config) == (
        "both",
        ["a"],
        key("north"),
        document,
    )
    assert sorted(repo.storage.get_run(runs.submit_run(repo, None, key("north"), "both", {})).node_names) == [
        "a",
        "b",
    ]


def test_a_failed_run_can_be_recorded():
    storage = repository().storage
    runs.record_unstarted_run(storage, "id", "Failure", None, ["a"], {"why": "no"}, {"assets": {}})
    run = storage.get_run("id")
    assert (run.status, run.job_name, run.tags) == ("Failure", None, [("why", "no")])


def test_a_step_can_give_up_its_slots_and_get_them_back():
    storage = repository(pool_limits={"db": 1}).storage
    storage._claim_concurrency_slots([("db", 1)], "run", "a")
    with runs.pool_slots_released(storage, "run", ["a"]):
        assert storage.get_pool_info("db").claimed_count == 0
    assert [(each.run_id, each.step_key) for each in storage.get_pool_slot_holders("db")] == [("run", "a")]
    runs.free_pool_slots(storage, "run")
    assert storage.get_pool_info("db").claimed_count == 0


def test_a_tick_of_the_daemon_is_told_from_a_preview_on_any_thread():
    starts = []

    def tick(context: rs.SensorEvaluationContext[TickOrigin]):
        starts.append(context.config.daemon_start)
        return rs.SkipReason("seen")

    repo = repository(
        sensors=[rs.Sensor(tick, name="s", job_name="both", default_status=rs.SensorStatus.Running)]
    )
    with daemon(repo):
        wait_for(lambda: starts)
        repo.evaluate_sensor("s")
        (thread := threading.Thread(target=repo.evaluate_sensor, args=["s"])).start()
        thread.join()
    assert starts[0] is not None
    assert starts[1:3] == [None, None]


def test_a_reported_event_leaves_the_catalog_and_the_pools_alone():
    """It is recorded by a repository of stubs, which rivers must not register."""
    feed = rs.Asset.external(name="feed", io_handler=rs.InMemoryIOHandler())
    busy = rs.Asset(name="busy", pool="db", group="sales", deps=[rs.AssetDef.dep("feed")])(lambda: None)
    repo = compat.repository(assets=[feed, busy], pool_limits={"db": 1})
    repo.resolve(storage := rs.Storage.memory())
    assert storage._claim_concurrency_slots([("db", 1)], "run", "busy").is_claimed
    host, _ = parts_of(repo)
    for name in ("busy", "feed"):
        report(host, name, compat.AssetMaterialization(name))
        assert storage.get_latest_materialization(name)
    assert [each.asset_key for each in storage.get_assets_by_group("sales")] == ["busy"]
    assert storage.get_pool_info("db").slot_limit == 1
    assert not repo.assets["busy"].actions
