import dagster as dg
import pytest
import rivers as rs
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill

from rivers_dagster import from_dagster
from rivers_dagster.compat.partitions.constructors import static_partitions
from rivers_dagster.engines.rivers.seeding import tick_until
from rivers_dagster.errors import RiversDagsterError
from rivers_dagster.host.triggers.state import TriggerStore
from tests.in_rivers.carry.helpers import add_sensor_run, add_trigger, carry, node, report, repository, rules


def project(*names, seen=None, running=True, **options):
    def tick(context: rs.SensorEvaluationContext):
        seen.append(context.cursor)
        return rs.SensorResult(cursor="rivers' own", skip_reason="Nothing new.")

    status = rs.SensorStatus.Running if running else rs.SensorStatus.Stopped
    sensors = [rs.Sensor(tick, name=name, asset_selection=["a"], default_status=status) for name in names]
    return repository(
        node("a"), node("b", partitions_def=static_partitions("xy")), sensors=sensors, **options
    )


def cursor(storage, name):
    return next((tick.cursor for tick in storage.get_ticks(name, 1)), None)


def test_a_sensor_goes_on_from_its_cursor_which_is_then_left_alone(instance, storage):
    add_trigger(instance, "files", '{"etag": "é\\n"}')
    seen = []
    repo = project("files", seen=seen)
    carry(repo, instance, storage)
    assert carry(repo, instance, storage).size == 0

    repo.resolve(storage)
    tick_until(repo, storage, lambda: cursor(storage, "files") == "rivers' own")

    assert seen[0] == '{"etag": "é\\n"}'
    assert rules(carry(repo, instance, storage)) == ["carry-rivers-is-ahead"]
    assert cursor(storage, "files") == "rivers' own"


def test_a_cursor_that_moved_in_dagster_is_carried_again(instance, storage):
    for text in ("1", "2"):
        add_trigger(instance, "files", text)
        carry(project("files"), instance, storage)
        assert cursor(storage, "files") == text


def test_run_keys_belong_to_their_sensor(instance, storage):
    add_sensor_run(instance, "files", "one")
    add_sensor_run(instance, "mail", "two")
    assert carry(project("files", "mail"), instance, storage).counts["run_keys"] == 2
    assert [TriggerStore(storage, "sensor", "files").is_used(key) for key in ("one", "two")] == [True, False]


def latest_id(instance, name):
    return instance.fetch_materializations(dg.AssetKey(name), limit=1).records[0].storage_id


def watching(seen):
    """Sensors whose cursors hold ids of events."""
    shops = dg.asset(name="b", partitions_def=dg.StaticPartitionsDefinition(list("xyz")))(lambda: None)

    def on_asset(context, event):
        seen[context.sensor_name] = event.asset_materialization.partition

    @dg.sensor()
    def by_id(context):
        wanted = dg.AssetRecordsFilter(shops.key, after_storage_id=int(context.cursor))
        records = context.instance.fetch_materializations(wanted, limit=10, ascending=True).records
        seen["by_id"] = [record.partition_key for record in records], context.last_tick_completion_time

    @dg.multi_asset_sensor([shops.key])
    def several(context):
        seen["several"] = list(context.latest_materialization_records_by_partition(shops.key))

    sensors = [dg.asset_sensor(shops.key, name=name)(on_asset) for name in ("behind", "level")]
    return from_dagster(dg.Definitions([shops], sensors=[*sensors, by_id, several]))


def test_a_cursor_of_event_ids_sees_just_the_events_that_it_had_yet_to_see(instance, storage):
    for shop in "zxy":
        report(instance, "b", shop)
        if shop == "x":
            handled = latest_id(instance, "b")
    add_trigger(instance, "level", str(latest_id(instance, "b")), "ASSET")
    add_trigger(instance, "behind", str(handled), "ASSET")
    add_trigger(instance, "by_id", str(handled), at=1234.5)
    add_trigger(instance, "several", f"""{{"AssetKey(['b'])": ["x", {handled}, {{}}]}}""", "MULTI_ASSET")
    seen = {}
    repo = watching(seen)
    assert carry(repo, instance, storage).counts["sensor_cursors"] == 4
    assert carry(repo, instance, storage).size == 0
    repo.resolve(storage)

    for name in ("level", "behind", "by_id", "several"):
        repo.evaluate_sensor(name)
    assert seen == {"behind": "y", "by_id": (["y"], 1234.5), "several": ["y"]}
    repo.materialize(["b"], rs.PartitionKey.single("z"))
    repo.evaluate_sensor("by_id")
    assert seen["by_id"][0] == ["y", "z"]


def test_a_schedule_goes_on_from_its_last_tick_in_dagster(instance, storage):
    add_trigger(instance, "nightly", kind="SCHEDULE", at=1234.0)
    schedule = dg.ScheduleDefinition(name="nightly", cron_schedule="@daily", target="a")
    carry(dg.Definitions([dg.asset(name="a")(lambda: None)], [schedule]), instance, storage)
    assert TriggerStore(storage, "schedule", "nightly").load().last_tick == 1234.0


def test_an_unfinished_backfill_is_reported(instance, storage):
    for name, status in (("going", BulkActionStatus.REQUESTED), ("done", BulkActionStatus.COMPLETED_SUCCESS)):
        selection = {"asset_selection": [dg.AssetKey("b")], "serialized_asset_backfill_data": "{}"}
        instance.add_backfill(PartitionBackfill(name, status, False, {}, 1.0, **selection))
    [finding] = carry(project(), instance, storage).findings
    assert finding.rule == "carry-unfinished-backfill"
    assert "going (b)" in finding.message


def test_a_limit_that_was_set_on_a_pool_is_kept(instance, storage):
    instance.event_log_storage.set_concurrency_slots("duckdb", 2)
    repo = from_dagster(dg.Definitions([dg.asset(name="a", pool="duckdb")(lambda: None)]))
    carry(repo, instance, storage)
    repo.resolve(storage)
    tick_until(repo, storage, lambda: storage.get_ticks("rivers_dagster_monitor"))
    assert storage.get_pool_info("duckdb").slot_limit == 2


def test_one_name_in_two_locations_needs_a_choice(instance, storage):
    add_trigger(instance, "files", "old", location="staging")
    add_trigger(instance, "files", "new", location="production")
    with pytest.raises(RiversDagsterError, match=r"production, staging\. Add --location"):
        carry(project("files"), instance, storage)
    with pytest.raises(RiversDagsterError, match="Did you mean 'production'"):
        carry(project("files"), instance, storage, location="prodution")
    carry(project("files"), instance, storage, location="production")
    assert cursor(storage, "files") == "new"


@pytest.mark.parametrize(
    ("status", "running", "said"),
    [("STOPPED", True, "it will run"), ("RUNNING", False, "it will not run"), ("RUNNING", True, None)],
)
def test_a_switch_that_rivers_will_not_follow_is_reported(instance, storage, status, running, said):
    add_trigger(instance, "files", status=status)
    findings = carry(project("files", running=running), instance, storage).findings
    assert [said in finding.message for finding in findings] == ([True] if said else [])
