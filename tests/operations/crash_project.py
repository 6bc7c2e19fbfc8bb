"""The Dagster project of the crash run. The file `wanted` says how much work there has been so far."""

import time
from pathlib import Path

import dagster as dg

RUNNING = dg.DefaultSensorStatus.RUNNING
files = dg.DynamicPartitionsDefinition(name="files")
days = dg.StaticPartitionsDefinition([f"d{number}" for number in range(3000)])


def note(file: str, text: str) -> None:
    with Path(file).open("a") as notes:
        notes.write(f"{text}\n")


def wanted() -> int:
    return int(Path("wanted").read_text())


def work(context: dg.AssetExecutionContext) -> None:
    note("executed", context.run_id)
    time.sleep(0.1)


@dg.asset
def item(context: dg.AssetExecutionContext) -> None:
    work(context)


@dg.asset(partitions_def=files)
def parsed(context: dg.AssetExecutionContext) -> None:
    work(context)


@dg.asset(partitions_def=files, deps=[parsed], automation_condition=dg.AutomationCondition.eager())
def derived(context: dg.AssetExecutionContext) -> None:
    work(context)


@dg.asset(partitions_def=days)
def history(context: dg.AssetExecutionContext) -> None:
    work(context)


item_job = dg.define_asset_job("item_job", [item])
parse_job = dg.define_asset_job("parse_job", [parsed])


@dg.sensor(job=item_job, minimum_interval_seconds=1, default_status=RUNNING)
def by_cursor(context: dg.SensorEvaluationContext):
    done, end = int(context.cursor or 0), wanted()
    for number in range(done, end):
        yield dg.RunRequest(tags={"number": str(number), "dagster/priority": str(number % 2)})
    context.update_cursor(str(end))
    if end > done:
        print("REQUESTING", flush=True)


@dg.sensor(job=item_job, minimum_interval_seconds=1, default_status=RUNNING)
def by_run_key():
    return [dg.RunRequest(str(number), tags={"number": str(number)}) for number in range(wanted())]


@dg.sensor(job=parse_job, minimum_interval_seconds=1, default_status=RUNNING)
def by_partition(context: dg.SensorEvaluationContext):
    known = context.instance.get_dynamic_partitions("files")
    new = [str(number) for number in range(wanted()) if str(number) not in known]
    return dg.SensorResult(
        [dg.RunRequest(tags={"number": key}, partition_key=key) for key in new],
        dynamic_partitions_requests=[files.build_add_request(new)],
    )


@dg.run_failure_sensor(minimum_interval_seconds=1, default_status=RUNNING)
def alert(context: dg.RunFailureSensorContext):
    note("alerted", context.dagster_run.run_id)


minutely = dg.ScheduleDefinition(
    name="minutely", job=item_job, cron_schedule="* * * * *", default_status=dg.DefaultScheduleStatus.RUNNING
)
automation = dg.AutomationConditionSensorDefinition(
    "automation", target=[derived], minimum_interval_seconds=1, default_status=RUNNING
)
defs = dg.Definitions(
    assets=[item, parsed, derived, history],
    jobs=[item_job, parse_job],
    schedules=[minutely],
    sensors=[by_cursor, by_run_key, by_partition, alert, automation],
    executor=dg.in_process_executor,
)
