"""A Dagster project to switch over to rivers. CUTOVER_START names its first day."""

import os

import dagster as dg

DAYS = dg.DailyPartitionsDefinition(start_date=os.environ["CUTOVER_START"])
EAGER = dg.AutomationCondition.eager()
NIGHTLY = dg.AutomationCondition.on_cron("0 3 * * *")


@dg.asset
def source() -> None:
    pass


@dg.asset(deps=[source], automation_condition=EAGER)
def clean() -> None:
    pass


@dg.asset(deps=[clean], automation_condition=EAGER)
def summary() -> None:
    pass


@dg.asset(deps=[source], automation_condition=NIGHTLY & dg.AutomationCondition.any_deps_updated())
def gated() -> None:
    pass


@dg.asset
def other() -> None:
    pass


@dg.asset(deps=[other], automation_condition=EAGER)
def stale() -> None:
    pass


@dg.asset(deps=[other], automation_condition=EAGER)
def never_built() -> None:
    pass


@dg.asset(partitions_def=DAYS, automation_condition=NIGHTLY)
def daily() -> None:
    pass


@dg.asset(deps=[daily], partitions_def=DAYS, automation_condition=EAGER)
def daily_clean() -> None:
    pass


@dg.asset
def ingest() -> None:
    pass


ingest_job = dg.define_asset_job("ingest_job", selection=["ingest"])


@dg.sensor(job=ingest_job, default_status=dg.DefaultSensorStatus.RUNNING)
def files(context: dg.SensorEvaluationContext):
    yield dg.RunRequest(run_key="seen-before")
    if context.cursor != "etag-1":
        yield dg.RunRequest(run_key="the-cursor-was-lost")


@dg.asset_sensor(
    asset_key=dg.AssetKey("other"), job=ingest_job, default_status=dg.DefaultSensorStatus.RUNNING
)
def after_other(context: dg.SensorEvaluationContext, event):
    yield dg.RunRequest()


defs = dg.Definitions(
    assets=[source, clean, summary, gated, other, stale, never_built, daily, daily_clean, ingest],
    jobs=[ingest_job],
    sensors=[
        files,
        after_other,
        dg.AutomationConditionSensorDefinition(
            "conditions", target=dg.AssetSelection.all(), default_status=dg.DefaultSensorStatus.RUNNING
        ),
    ],
)
