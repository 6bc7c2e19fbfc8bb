"""What a step's context says of its partition, for each kind of partitions."""

import dagster as dg
from probe import record

NOW = "2025-04-10T12:00"
days = dg.DailyPartitionsDefinition("2025-03-01", timezone="Europe/Oslo")
hours = dg.HourlyPartitionsDefinition("2025-03-01-00:00", timezone="Asia/Kolkata")
regions = dg.StaticPartitionsDefinition(["north", "a,b", "x/y"])
files = dg.DynamicPartitionsDefinition(name="files")
both = dg.MultiPartitionsDefinition(
    {"region": dg.StaticPartitionsDefinition(["north", "south"]), "day": days}
)


def describe(context):
    record(
        context.partition_key,
        context.partition_keys,
        context.partition_key_range,
        context.has_partition_key,
        context.has_partition_key_range,
    )
    record(
        "tags",
        {
            name: value
            for name, value in context.run.tags.items()
            if "partition" in name and "set" not in name
        },
    )


@dg.asset(partitions_def=days)
def daily(context: dg.AssetExecutionContext) -> str:
    describe(context)
    record(
        context.partition_time_window,
        context.asset_partition_key_for_output(),
        context.asset_partitions_time_window_for_output(),
    )
    return context.partition_key


@dg.asset(partitions_def=hours)
def hourly(context: dg.AssetExecutionContext) -> None:
    record(context.partition_key, context.partition_time_window)


@dg.asset(partitions_def=regions)
def regional(context: dg.AssetExecutionContext) -> str:
    describe(context)
    return context.partition_key


@dg.asset(partitions_def=files)
def per_file(context: dg.AssetExecutionContext) -> list:
    describe(context)
    return files.get_partition_keys(dynamic_partitions_store=context.instance)


@dg.asset(partitions_def=both)
def cube(context: dg.AssetExecutionContext) -> dict:
    describe(context)
    record(context.partition_time_window)
    return context.partition_key.keys_by_dimension


@dg.asset
def whole(context: dg.AssetExecutionContext) -> None:
    record("whole", context.has_partition_key, context.has_partition_key and context.partition_key)


mixed = dg.define_asset_job("mixed", [daily, whole])
defs = dg.Definitions(assets=[daily, hourly, regional, per_file, cube, whole], jobs=[mixed])
DIFFERS = {"failed": "A key that does not exist fails its step on rivers, and its launch on Dagster."}


def scenario(engine):
    assert engine.materialize("daily", partition="2025-03-30").values == {"daily[2025-03-30]": "2025-03-30"}
    assert not engine.materialize("daily", partition="2025-04-10").success
    assert not engine.materialize("daily", partition="2025-02-28").success
    assert engine.materialize("hourly", partition="2025-04-10-16:00").success
    for key in ("north", "a,b", "x/y"):
        assert engine.materialize("regional", partition=key).success
    engine.add_partitions("files", ["z.csv", "a|b.csv"])
    assert engine.materialize("per_file", partition="z.csv").values == {
        "per_file[z.csv]": ["z.csv", "a|b.csv"]
    }
    assert engine.materialize("cube", partition="2025-03-02|south").success
    assert engine.materialize("whole").records == [["whole", False, False]]
    assert ["whole", True, "2025-03-02"] in engine.run_job("mixed", partition="2025-03-02").records
