"""A request that Dagster refuses fails its tick and launches nothing. Text in its config stays text."""

import dagster as dg
from probe import record

ENV = {"SECRET": "hunter2"}
RUNNING = dg.DefaultSensorStatus.RUNNING


class Cleanup(dg.Config):
    table: str
    dry_run: bool = False


class Db(dg.ConfigurableResource):
    port: int = 1


@dg.asset
def purge(config: Cleanup, db: Db) -> None:
    record(config.table, config.dry_run, db.port)


@dg.asset
def other() -> None:
    record("other")


@dg.asset(partitions_def=dg.StaticPartitionsDefinition(["north"]))
def regional() -> None:
    record("regional")


@dg.op(config_schema={"rows": int})
def fetch(context):
    record(context.op_config)


@dg.job
def chores():
    fetch()


job = dg.define_asset_job("cleanup", [purge, other])
regional_job = dg.define_asset_job("regional_job", [regional])


def config(**values):
    return {"ops": {"purge": {"config": values}}}


def asks(name, job, *requests):
    @dg.sensor(name=name, job=job, minimum_interval_seconds=600, default_status=RUNNING)
    def _sensor():
        yield from requests

    return _sensor


only_purge = [dg.AssetKey("purge")]
sensors = [
    asks(
        "copies_text",
        job,
        dg.RunRequest(run_config=config(table="${env:SECRET}"), asset_selection=only_purge),
    ),
    asks(
        "names_variable",
        job,
        dg.RunRequest(
            run_config=dg.RunConfig({"purge": Cleanup(table=dg.EnvVar("SECRET"))}, {"db": Db(port=2)}),
            asset_selection=only_purge,
        ),
    ),
    asks(
        "leaves_out", job, dg.RunRequest(run_config=config(table="a"), asset_selection=[dg.AssetKey("other")])
    ),
    asks("bad_key", job, dg.RunRequest(run_config=config(table="a", dryrun=True))),
    asks("bad_type", job, dg.RunRequest(run_config=config(table="a", dry_run="true"))),
    asks("bad_missing", job, dg.RunRequest()),
    asks("bad_step", job, dg.RunRequest(run_config={"ops": {**config(table="a")["ops"], "purg": {}}})),
    asks("bad_section", job, dg.RunRequest(run_config={**config(table="a"), "resource": {}})),
    asks(
        "bad_resource",
        job,
        dg.RunRequest(run_config={**config(table="a"), "resources": {"db": {"config": {"prot": 2}}}}),
    ),
    asks("bad_op", chores, dg.RunRequest(run_config={"ops": {"fetch": {"config": {"rows": "3"}}}})),
    asks("bad_partition", regional_job, dg.RunRequest(partition_key="south")),
    asks("bad_job", regional_job, dg.RunRequest(job_name="cleanup", run_config=config(table="a"))),
    asks("bad_skip", regional_job, dg.RunRequest(partition_key="north"), dg.SkipReason("both")),
    asks("bad_result", regional_job, "text"),
]
defs = dg.Definitions(
    assets=[purge, other, regional],
    jobs=[job, regional_job, chores],
    sensors=sensors,
    resources={"db": Db()},
    executor=dg.in_process_executor,
)


def scenario(engine):
    engine.start()
    outcome = engine.settle()
    assert outcome.records == [["${env:SECRET}", False, 1], ["hunter2", False, 2], ["other"]]
    assert len(outcome.failed_ticks) == 11
