import json

import dagster as dg
import pytest
import rivers as rs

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


def test_an_asset_sensor_sees_just_the_events_that_it_had_yet_to_see(instance, storage):
    report(instance, "a")
    add_trigger(instance, "behind", str(latest_id(instance, "a")), "ASSET")
    report(instance, "a")
    add_trigger(instance, "level", str(latest_id(instance, "a")), "ASSET")
    add_trigger(instance, "runs", '{"record_id": 7}', "RUN_STATUS")
    repo = project("behind", "level", "runs")
    carry(repo, instance, storage)
    written = storage.get_latest_materialization("a").timestamp
    assert int(cursor(storage, "behind")) < written < int(cursor(storage, "level"))
    assert cursor(storage, "runs") is None
    assert carry(repo, instance, storage).size == 0


def test_a_multi_asset_sensor_that_is_behind_on_partitions_is_reported(instance, storage):
    report(instance, "b", "x")
    seen = latest_id(instance, "b")
    report(instance, "b", "y")
    report(instance, "a")
    keys = [str(dg.AssetKey(name)) for name in "ab"]
    add_trigger(
        instance, "both", json.dumps({keys[0]: [None, None, {}], keys[1]: ["x", seen, {}]}), "MULTI_ASSET"
    )
    assert rules(carry(project("both"), instance, storage)) == ["carry-unseen-events"]
    carried = json.loads(cursor(storage, "both"))
    assert carried[keys[0]][1] is None
    assert carried[keys[1]][1] > storage.get_latest_materialization("b").timestamp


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


def test_an_automation_sensor_that_was_switched_on_is_reported_until_rivers_starts_it(instance, storage):
    name = "default_automation_condition_sensor"
    add_trigger(instance, name, "its own state", "AUTO_MATERIALIZE", "RUNNING")
    defs = dg.Definitions(
        [dg.asset(name="a", automation_condition=dg.AutomationCondition.eager())(lambda: 1)]
    )
    [finding] = carry(defs, instance, storage).findings
    assert f"give from_dagster start=[{name!r}]" in finding.message
    assert carry(from_dagster(defs, start=[name]), instance, storage).findings == []
