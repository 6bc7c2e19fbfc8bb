"""Each kind of sensor that `migrate` ports, run by Dagster again."""

import subprocess
import sys
from datetime import UTC, datetime

import dagster as dg
import pytest

from rivers_dagster import to_dagster
from tests.in_dagster.support import materialize

SOURCE = """
import dagster as dg

@dg.asset(key_prefix="raw")
def orders():
    return dg.MaterializeResult(metadata={"rows": 3})

@dg.asset
def broken():
    raise ValueError("no rows")

@dg.asset
def report(): ...

@dg.asset(partitions_def=(files := dg.DynamicPartitionsDefinition(name="files")))
def ingested(): ...

breaking = dg.define_asset_job("breaking", [broken])
reporting = dg.define_asset_job("reporting", [report])

@dg.asset_sensor(asset_key=dg.AssetKey(["raw", "orders"]), job=reporting)
def on_orders(context, asset_event):
    return dg.RunRequest(tags={"rows": str(asset_event.asset_materialization.metadata["rows"].value)})

@dg.run_failure_sensor(request_job=reporting)
def on_failure(context):
    return dg.RunRequest(tags={"failed": context.dagster_run.job_name, "why": context.failure_event.message})

@dg.run_status_sensor(
    run_status=dg.DagsterRunStatus.SUCCESS, monitored_jobs=[reporting], request_job=breaking
)
def on_success(context):
    return dg.RunRequest(tags={"after": context.dagster_run.run_id})

@dg.sensor(jobs=[breaking, reporting])
def either():
    return [dg.RunRequest(job_name=name) for name in ("breaking", "reporting")]

@dg.sensor(asset_selection=[ingested])
def arrivals(context):
    context.instance.add_dynamic_partitions("files", ["a"])
    return dg.SensorResult(
        [dg.RunRequest(partition_key=key) for key in "ab"],
        dynamic_partitions_requests=[files.build_add_request(["b"])],
        asset_events=[dg.AssetMaterialization("report")],
    )

@dg.schedule(cron_schedule="0 2 * * *", job=reporting)
def nightly(context):
    return dg.RunRequest(tags={"day": str(context.scheduled_execution_time.date())})

defs = dg.Definitions(
    [orders, broken, report, ingested],
    jobs=[breaking, reporting],
    schedules=[nightly],
    sensors=[on_orders, on_failure, on_success, either, arrivals],
)
"""


@pytest.fixture(scope="module")
def defs(tmp_path_factory):
    source = tmp_path_factory.mktemp("ported") / "watchers.py"
    source.write_text(SOURCE)
    command = [sys.executable, "-m", "rivers_dagster", "migrate", source, "--write"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "import dagster" not in source.read_text(), done.stdout + done.stderr
    return to_dagster(source)


def tick(defs, name, instance, cursor=None, **options):
    options = options or {"instance": instance}
    with dg.build_sensor_context(cursor=cursor, definitions=defs, **options) as context:
        return defs.resolve_sensor_def(name).evaluate_tick(context)


def test_an_asset_sensor_sees_each_materialization_once(defs, instance):
    assert not tick(defs, "on_orders", instance).run_requests
    materialize(defs, "raw/orders", instance=instance)
    first = tick(defs, "on_orders", instance)
    assert [request.tags["rows"] for request in first.run_requests] == ["3"]
    assert not tick(defs, "on_orders", instance, first.cursor).run_requests


def test_run_status_sensors_see_each_run_once(defs, instance):
    cursors = {name: tick(defs, name, instance).cursor for name in ("on_failure", "on_success")}
    defs.resolve_job_def("breaking").execute_in_process(instance=instance, raise_on_error=False)
    succeeded = defs.resolve_job_def("reporting").execute_in_process(instance=instance)
    materialize(defs, "raw/orders", instance=instance)
    ticks = {name: tick(defs, name, instance, cursor) for name, cursor in cursors.items()}
    [failure], [success] = (each.run_requests for each in ticks.values())
    assert (failure.tags["failed"], success.tags["after"]) == ("breaking", succeeded.run_id)
    assert "broken" in failure.tags["why"]
    assert not any(tick(defs, name, instance, each.cursor).run_requests for name, each in ticks.items())


def test_a_sensor_chooses_among_its_jobs(defs, instance):
    assert [each.job_name for each in tick(defs, "either", instance).run_requests] == [
        "breaking",
        "reporting",
    ]


def test_a_schedule_is_given_its_time(defs, instance):
    context = dg.build_schedule_context(instance, datetime(2026, 3, 1, 2, tzinfo=UTC))
    [request] = defs.resolve_schedule_def("nightly").evaluate_tick(context).run_requests
    assert request.tags["day"] == "2026-03-01"


def test_a_preview_stores_nothing(defs, instance):
    previewed = tick(defs, "arrivals", instance, instance_ref=instance.get_ref())
    assert [each.partition_key for each in previewed.run_requests] == ["a", "b"]
    assert [each.partition_keys for each in previewed.dynamic_partitions_requests] == [["a", "b"]]
    assert [each.asset_key for each in previewed.asset_events] == [dg.AssetKey("report")]
    assert (instance.get_dynamic_partitions("files"), instance.all_asset_keys()) == ([], [])
