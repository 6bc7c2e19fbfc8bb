"""Asset and run status sensors fire once for each event. An observation is no materialization."""

from pathlib import Path

import dagster as dg
from probe import record

RUNNING = dg.DefaultSensorStatus.RUNNING
feed = dg.AssetSpec(["raw", "feed"])


@dg.asset(partitions_def=dg.StaticPartitionsDefinition(["north"]))
def orders() -> dg.MaterializeResult:
    return dg.MaterializeResult(metadata={"m_rows": 3})


@dg.asset
def broken() -> None:
    raise ValueError("no connection")


@dg.asset
def mail(context: dg.AssetExecutionContext) -> None:
    record("mail", context.run.tags["dagster/sensor_name"], context.run.tags.get("about"))


orders_job = dg.define_asset_job("orders_job", [orders], tags={"team": "sales"})
broken_job = dg.define_asset_job("broken_job", [broken])
mail_job = dg.define_asset_job("mail_job", [mail])


@dg.sensor(minimum_interval_seconds=1, default_status=RUNNING)
def reports(context):
    wanted = Path("wanted").read_text() if Path("wanted").exists() else None
    if wanted and wanted != context.cursor:
        observation = dg.AssetObservation(feed.key, tags={"dagster/data_version": "1"})
        materialization = dg.AssetMaterialization(feed.key, metadata={"m_size": 1})
        record("reports", wanted)
        return dg.SensorResult(
            cursor=wanted, asset_events=[observation if wanted == "observation" else materialization]
        )
    return None


@dg.asset_sensor(feed.key, minimum_interval_seconds=1, default_status=RUNNING)
def on_feed():
    record("on_feed")


@dg.asset_sensor(asset_key=orders.key, job=mail_job, minimum_interval_seconds=1, default_status=RUNNING)
def on_orders(context: dg.SensorEvaluationContext, event: dg.EventLogEntry):
    made = event.asset_materialization
    record("on_orders", made.asset_key.path, made.partition, made.metadata["m_rows"].value)
    return dg.RunRequest(run_key=event.run_id)


@dg.run_status_sensor(
    run_status=dg.DagsterRunStatus.SUCCESS,
    monitored_jobs=[orders_job],
    request_job=mail_job,
    minimum_interval_seconds=1,
    default_status=RUNNING,
)
def on_success(context: dg.RunStatusSensorContext):
    run = context.dagster_run
    return dg.RunRequest(tags={"about": f"{run.job_name} {run.tags['team']} {run.tags['dagster/partition']}"})


@dg.run_status_sensor(
    run_status=dg.DagsterRunStatus.STARTED,
    monitored_jobs=[broken_job],
    minimum_interval_seconds=1,
    default_status=RUNNING,
)
def on_start(context: dg.RunStatusSensorContext):
    record("on_start", context.dagster_run.job_name)


@dg.run_failure_sensor(
    request_jobs=[mail_job, orders_job], minimum_interval_seconds=1, default_status=RUNNING
)
def on_failure(context: dg.RunFailureSensorContext):
    return dg.RunRequest(job_name="mail_job", tags={"about": context.failure_event.message})


sensors = [reports, on_feed, on_orders, on_success, on_start, on_failure]
defs = dg.Definitions(
    assets=[feed, orders, broken, mail],
    jobs=[orders_job, broken_job, mail_job],
    sensors=sensors,
    executor=dg.in_process_executor,
)


def scenario(engine):
    from pathlib import Path

    Path("wanted").write_text("observation")
    engine.start()
    assert engine.settle(until=len).records == [["reports", "observation"]]
    Path("next").write_text("materialization")
    Path("next").replace("wanted")
    assert engine.settle(until=lambda records: ["on_feed"] in records).materialized == ["raw/feed"]
    assert engine.run_job("orders_job", partition="north").records == [
        ["mail", "on_orders", None],
        ["mail", "on_success", "orders_job sales north"],
        ["on_orders", ["orders"], "north", 3],
    ]
    assert [each[:2] for each in engine.run_job("broken_job").records] == [
        ["mail", "on_failure"],
        ["on_start", "broken_job"],
    ]
