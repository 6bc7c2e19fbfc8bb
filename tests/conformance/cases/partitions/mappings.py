"""Which partitions of a dep each mapping loads, and what the context says of them."""

import dagster as dg
from probe import record

NOW = "2025-03-12T12:00"
days = dg.DailyPartitionsDefinition("2025-03-02")
late_days = dg.DailyPartitionsDefinition("2025-02-27")
oslo_days = dg.DailyPartitionsDefinition("2025-03-02", hour_offset=6)
weeks = dg.WeeklyPartitionsDefinition("2025-03-02")
hours = dg.HourlyPartitionsDefinition("2025-03-02-00:00")
regions = dg.StaticPartitionsDefinition(["south", "north", "east"])
some_regions = dg.StaticPartitionsDefinition(["north", "west"])
halves = dg.StaticPartitionsDefinition(["warm", "cold"])
both = dg.MultiPartitionsDefinition({"region": regions, "day": days})
by_week = dg.MultiPartitionsDefinition({"region": regions, "day": weeks})


def ordered(keys):
    """Dagster keeps all but time windows in a set."""
    return keys if all(key[-1].isdigit() for key in keys) else sorted(keys)


class Keys(dg.IOManager):
    """Loads the keys that it is asked for."""

    def handle_output(self, context, obj): ...

    def load_input(self, context):
        return ordered(context.asset_partition_keys) if context.has_asset_partitions else "whole"


def source(name, partitions):
    @dg.asset(name=name, partitions_def=partitions)
    def _asset() -> list:
        return []

    return _asset


def reader(name, partitions, dep, mapping=None):
    @dg.asset(
        name=name, partitions_def=partitions, ins={"loaded": dg.AssetIn(dep, partition_mapping=mapping)}
    )
    def _asset(context: dg.AssetExecutionContext, loaded) -> None:
        record(loaded)
        if loaded and loaded != "whole":
            record("context", ordered(context.asset_partition_keys_for_input("loaded")))
        if loaded and dep == "day":
            record(
                "range",
                context.asset_partition_key_range_for_input("loaded"),
                context.asset_partitions_time_window_for_input("loaded"),
            )

    return _asset


assets = [
    source("day", days),
    source("week", weeks),
    source("region", regions),
    source("cube", both),
    source("plain", None),
    reader("same_day", days, "day"),
    reader("of_week", weeks, "day"),
    reader("in_week", days, "week"),
    reader("of_hour", hours, "day"),
    reader("shifted", oslo_days, "day"),
    reader("trailing", days, "day", dg.TimeWindowPartitionMapping(start_offset=-2)),
    reader("yesterday", days, "day", dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)),
    reader("tomorrow", days, "day", dg.TimeWindowPartitionMapping(start_offset=1, end_offset=1)),
    reader("last_week", weeks, "day", dg.TimeWindowPartitionMapping(start_offset=-1)),
    reader("earlier", late_days, "day"),
    reader(
        "tolerant",
        late_days,
        "day",
        dg.TimeWindowPartitionMapping(allow_nonexistent_upstream_partitions=True),
    ),
    reader("total", None, "day"),
    reader("newest", None, "day", dg.LastPartitionMapping()),
    reader("every", days, "day", dg.AllPartitionMapping()),
    reader("of_plain", days, "plain"),
    reader("identical", some_regions, "region", dg.IdentityPartitionMapping()),
    reader("by_name", some_regions, "region"),
    reader(
        "half",
        halves,
        "region",
        dg.StaticPartitionMapping({"south": "warm", "north": ["cold"], "east": {"warm", "cold"}}),
    ),
    reader("chosen", None, "region", dg.SpecificPartitionsPartitionMapping(["north", "south"])),
    reader("last_region", halves, "region", dg.LastPartitionMapping()),
    reader("day_of_cube", days, "cube"),
    reader("region_of_cube", regions, "cube", dg.MultiToSingleDimensionPartitionMapping("region")),
    reader("cube_of_day", both, "day"),
    reader("cube_of_region", both, "region"),
    reader("same_cube", both, "cube"),
    reader("week_of_cube", weeks, "cube"),
    reader("weekly_cube_of_day", by_week, "day"),
]
defs = dg.Definitions(assets=assets, resources={"io_manager": Keys()})


def scenario(engine):
    runs = """
        same_day:2025-03-03 of_week:2025-03-02 in_week:2025-03-04 in_week:2025-03-10
        of_hour:2025-03-03-05:00 of_hour:2025-03-12-05:00 shifted:2025-03-03 trailing:2025-03-03
        trailing:2025-03-06 yesterday:2025-03-02 yesterday:2025-03-05 tomorrow:2025-03-05
        tomorrow:2025-03-11 last_week:2025-03-02 earlier:2025-02-28 earlier:2025-03-02 tolerant:2025-02-28
        total newest every:2025-03-03 of_plain:2025-03-03 identical:north identical:west by_name:north
        by_name:west half:warm half:cold chosen last_region:warm day_of_cube:2025-03-03 region_of_cube:north
        cube_of_day:2025-03-03|east cube_of_region:2025-03-03|east same_cube:2025-03-03|east
        week_of_cube:2025-03-02 weekly_cube_of_day:2025-03-02|east
    """
    seen = {}
    for run in runs.split():
        asset, _, key = run.partition(":")
        seen[run] = engine.materialize(asset, partition=key or None).ordered
    assert seen["trailing:2025-03-03"][0] == [["2025-03-02", "2025-03-03"]]
