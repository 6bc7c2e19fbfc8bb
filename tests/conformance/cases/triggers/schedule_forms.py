"""Each form of schedule ticks, and launches what it asks for."""

import dagster as dg
from probe import record

NOW = "2026-01-05T00:00"
RUNNING = dg.DefaultScheduleStatus.RUNNING
AT = "0 2 * * *"


class Source(dg.Config):
    name: str = "default"


class DbContext(dg.ConfigurableResource):
    """A resource whose class is named like a context."""

    url: str = "db"


def describe(context, *more):
    tags = context.run.tags
    record(
        tags["dagster/schedule_name"],
        context.job_name.startswith("__") or context.job_name,
        tags.get("team"),
        tags.get("dagster/run_key"),
        *more,
    )


@dg.asset
def report(context: dg.AssetExecutionContext, config: Source) -> None:
    describe(context, config.name)


@dg.asset
def targeted(context: dg.AssetExecutionContext) -> None:
    record(context.run.tags["dagster/schedule_name"])


@dg.asset
def wipe_sandbox() -> None:
    record("wiped")


days = dg.DailyPartitionsDefinition("2026-01-01")
regions = dg.StaticPartitionsDefinition(["north", "south"])


@dg.asset(partitions_def=days)
def daily(context: dg.AssetExecutionContext) -> None:
    describe(context, context.partition_key)


@dg.asset(partitions_def=regions)
def regional(context: dg.AssetExecutionContext) -> None:
    describe(context, context.partition_key)


@dg.asset(partitions_def=dg.MultiPartitionsDefinition({"day": days, "region": regions}))
def cube(context: dg.AssetExecutionContext) -> None:
    describe(context, context.partition_key)


@dg.op
def tidy(context):
    describe(context)


@dg.job
def chores():
    tidy()


def named(name):
    return {"ops": {"report": {"config": {"name": name}}}}


job = dg.define_asset_job("nightly", [report], tags={"team": "job"}, config=named("job"))
sandbox = dg.define_asset_job("nightly", [wipe_sandbox])
daily_job = dg.define_asset_job("daily_job", [daily])


@dg.schedule(cron_schedule=AT, job=job, default_status=RUNNING, tags={"team": "schedule"})
def gives_config(db: DbContext):
    return named(db.url)


@dg.schedule(
    cron_schedule="0 3 * * *",
    job=job,
    default_status=RUNNING,
    execution_timezone="Europe/Oslo",
    required_resource_keys={"db"},
    tags={"team": "only a label"},
)
def several(context: dg.ScheduleEvaluationContext):
    at = context.scheduled_execution_time.isoformat()
    yield dg.RunRequest(run_key="a", run_config=named(at))
    yield dg.RunRequest(run_key="b", tags={"team": context.resources.db.url})


@dg.schedule(cron_schedule=AT, job=daily_job, default_status=RUNNING)
def by_key():
    return dg.RunRequest(partition_key="2026-01-02")


@dg.schedule(cron_schedule=AT, job=job, default_status=RUNNING)
def skips():
    return dg.SkipReason("holiday")


@dg.schedule(cron_schedule=AT, job=job, default_status=RUNNING)
def raises():
    yield dg.RunRequest()
    raise ValueError("no calendar")


hour = 2
unused = dg.ScheduleDefinition(name="unused", job=sandbox, cron_schedule=AT, default_status=RUNNING)
schedules = [
    gives_config,
    several,
    by_key,
    skips,
    raises,
    dg.ScheduleDefinition(job=job, cron_schedule=AT, default_status=RUNNING),
    dg.ScheduleDefinition(name="stopped", job=job, cron_schedule=AT),
    dg.ScheduleDefinition(name="later", job=job, cron_schedule="0 3 * * *", default_status=RUNNING),
    dg.ScheduleDefinition(
        name="ops", job=chores, cron_schedule=f"0/60 {hour} * * FRI-MON", default_status=RUNNING
    ),
    dg.ScheduleDefinition(
        name="fixed",
        job_name="nightly",
        cron_schedule=AT,
        default_status=RUNNING,
        run_config=named("fixed"),
        tags={"team": "own"},
    ),
    dg.ScheduleDefinition(
        name="computed",
        job=job,
        cron_schedule=AT,
        default_status=RUNNING,
        run_config_fn=lambda context: named(str(context.scheduled_execution_time)),
        tags_fn=lambda context: {"team": "computed"},
        should_execute=lambda context: True,
    ),
    dg.ScheduleDefinition(
        name="declined",
        job=job,
        cron_schedule=AT,
        default_status=RUNNING,
        should_execute=lambda context: False,
    ),
    dg.ScheduleDefinition(
        name="function",
        job=job,
        cron_schedule=AT,
        default_status=RUNNING,
        execution_fn=lambda context: dg.RunRequest(run_key="k"),
    ),
    dg.ScheduleDefinition(name="of_assets", target=[targeted], cron_schedule=AT, default_status=RUNNING),
    dg.build_schedule_from_partitioned_job(
        daily_job, hour_of_day=2, default_status=RUNNING, tags={"team": "days"}
    ),
    dg.build_schedule_from_partitioned_job(
        dg.define_asset_job("cube_job", [cube]), hour_of_day=2, default_status=RUNNING
    ),
    dg.build_schedule_from_partitioned_job(
        dg.define_asset_job("regional_job", [regional], partitions_def=regions),
        name="regions",
        cron_schedule=AT,
        default_status=RUNNING,
    ),
]
defs = dg.Definitions(
    assets=[report, targeted, wipe_sandbox, daily, regional, cube],
    jobs=[job],
    schedules=schedules,
    resources={"db": DbContext()},
    executor=dg.in_process_executor,
)


def scenario(engine):
    names = "gives_config several by_key nightly_schedule ops fixed computed function of_assets regions"
    launching = {*names.split(), "daily_job_schedule", "cube_job_schedule"}
    outcome = engine.tick("2026-01-05T02:00", *launching, "skips", "raises", "declined")
    assert {name for name, *_ in outcome.records} == launching
    assert ["daily_job_schedule", "daily_job", "days", "2026-01-04", "2026-01-04"] in outcome.records
    assert outcome.failed_ticks == ["raises"]
