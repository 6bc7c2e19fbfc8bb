"""Each form of sensor ticks and launches, and its context has what Dagster's has."""

import time

import dagster as dg
from probe import record

RUNNING = dg.DefaultSensorStatus.RUNNING
SECONDS = 1
files = dg.DynamicPartitionsDefinition(name="files")
numbers = dg.StaticPartitionsDefinition(["8", "9", "10", "11"])
both = dg.MultiPartitionsDefinition({"b": numbers, "a": dg.StaticPartitionsDefinition(["x"])})


class DbContext(dg.ConfigurableResource):
    """A resource whose class is named like a context."""

    url: str = "db"


def describe(context, *more):
    record(context.run.tags["dagster/sensor_name"], context.asset_key.path, context.run.tags.get("n"), *more)


@dg.asset(group_name="pair")
def left(context: dg.AssetExecutionContext) -> None:
    describe(context)


@dg.asset(group_name="pair")
def right(context: dg.AssetExecutionContext) -> None:
    describe(context)


@dg.asset(partitions_def=files)
def parsed(context: dg.AssetExecutionContext) -> None:
    describe(context, context.partition_key, context.instance.get_dynamic_partitions("files"))


@dg.asset(partitions_def=numbers, backfill_policy=dg.BackfillPolicy.single_run())
def ranged(context: dg.AssetExecutionContext) -> None:
    describe(context, context.partition_keys)


@dg.asset(partitions_def=both)
def cube(context: dg.AssetExecutionContext) -> None:
    describe(context, context.partition_key.keys_by_dimension)


@dg.op
def tidy(context):
    record(context.run.tags["dagster/sensor_name"], context.job_name)


@dg.job
def chores():
    tidy()


pair = dg.define_asset_job("pair", [left, right])


@dg.sensor(jobs=[pair, chores], minimum_interval_seconds=600, default_status=RUNNING)
def chooses(db: DbContext):
    return [
        dg.RunRequest(job_name="chores"),
        dg.RunRequest(job_name="pair", asset_selection=[dg.AssetKey("left")], tags={"n": db.url}),
    ]


@dg.sensor(
    job_name="pair", minimum_interval_seconds=600, default_status=RUNNING, required_resource_keys={"db"}
)
def by_name(context):
    return dg.RunRequest(tags={"n": [context.resources.db.url, 1]})


@dg.sensor(
    asset_selection=dg.AssetSelection.groups("pair"), minimum_interval_seconds=600, default_status=RUNNING
)
def selects():
    yield dg.RunRequest(asset_selection=[dg.AssetKey("right")], tags={"n": 1})


@dg.sensor(target=parsed, minimum_interval_seconds=600, default_status=RUNNING)
def new_files():
    changes = [
        files.build_add_request(["b.csv", "a.csv"]),
        dg.DeleteDynamicPartitionsRequest("files", ["old.csv"]),
    ]
    return dg.SensorResult([dg.RunRequest(partition_key="a.csv")], dynamic_partitions_requests=changes)


@dg.sensor(target=[ranged], minimum_interval_seconds=600, default_status=RUNNING)
def in_range():
    return dg.RunRequest(
        tags={"dagster/asset_partition_range_start": "9", "dagster/asset_partition_range_end": "11"}
    )


@dg.sensor(asset_selection=[cube], minimum_interval_seconds=600, default_status=RUNNING)
def two_dimensions():
    return dg.RunRequest(partition_key=dg.MultiPartitionKey({"a": "x", "b": "9"}))


@dg.sensor(job=chores, minimum_interval_seconds=SECONDS, default_status=RUNNING)
def counts(context: dg.SensorEvaluationContext):
    """The time of the last tick is in seconds, and each tick advances it, also one that skips."""
    count, _, before = (context.cursor or "0").partition(" ")
    last = context.last_tick_completion_time
    if int(count) < 4:
        is_right = last and 0 <= time.time() - last < 300 and last > float(before)
        record("tick", context.sensor_name, int(count), is_right)
        context.update_cursor(f"{int(count) + 1} {last or 0}")
    return dg.RunRequest() if count == "1" else dg.SkipReason("nothing")


@dg.sensor(job=pair)
def stopped():
    return dg.RunRequest()


sensors = [chooses, by_name, selects, new_files, in_range, two_dimensions, counts, stopped]
defs = dg.Definitions(
    assets=[left, right, parsed, ranged, cube],
    jobs=[pair],
    sensors=sensors,
    resources={"db": DbContext()},
    executor=dg.in_process_executor,
)


def scenario(engine):
    engine.add_partitions("files", ["old.csv"])
    engine.start()
    outcome = engine.settle(until=lambda records: ["tick", "counts", 3] in [each[:3] for each in records])
    assert {each[0] for each in outcome.records} == {
        "chooses",
        "by_name",
        "selects",
        "new_files",
        "in_range",
        "two_dimensions",
        "counts",
        "tick",
    }
    assert [each[3] for each in outcome.records if each[0] == "tick"] == [None, True, True, True]
    assert ["in_range", ["ranged"], None, ["9", "10", "11"]] in outcome.records
