"""The default IO manager gives one partition's value, or several by key, and an asset can read its own."""

from typing import Any

import dagster as dg
from probe import record

NOW = "2025-03-05T12:00"
days = dg.DailyPartitionsDefinition("2025-03-02")
before = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)
both = dg.MultiPartitionsDefinition({"region": dg.StaticPartitionsDefinition(["n", "s"]), "day": days})


@dg.asset(partitions_def=days)
def takings(context: dg.AssetExecutionContext) -> int:
    return int(context.partition_key[-1])


@dg.asset(partitions_def=days, ins={"balance": dg.AssetIn(partition_mapping=before)})
def balance(takings: int, balance: int | None) -> int:
    return takings + (balance or 0)


@dg.asset
def total(takings: dict[str, int]) -> Any:
    return takings


@dg.asset(ins={"takings": dg.AssetIn(metadata={"allow_missing_partitions": True})})
def so_far(takings) -> Any:
    return takings


@dg.asset(partitions_def=both)
def cube(context: dg.AssetExecutionContext) -> str:
    return str(context.partition_key)


@dg.asset(partitions_def=days)
def by_day(cube: dict) -> list:
    return [[key.keys_by_dimension, value] for key, value in sorted(cube.items())]


@dg.asset(partitions_def=days, deps=[dg.AssetDep(takings, partition_mapping=before)])
def after(context: dg.AssetExecutionContext) -> None:
    record(context.asset_partition_key_for_input("takings"))


defs = dg.Definitions(assets=[takings, balance, total, so_far, cube, by_day, after])


def scenario(engine):
    for day in ("2025-03-02", "2025-03-03"):
        run = engine.materialize("takings", "balance", partition=day)
    assert run.values["balance[2025-03-03]"] == 5
    assert engine.materialize("total").failed == ["total"]
    assert engine.materialize("so_far").values == {"so_far": {"2025-03-02": 2, "2025-03-03": 3}}
    engine.materialize("takings", partition="2025-03-04")
    assert engine.materialize("total").success
    for region in "ns":
        engine.materialize("cube", partition=f"2025-03-02|{region}")
    assert engine.materialize("by_day", partition="2025-03-02").success
    assert engine.materialize("after", partition="2025-03-04").records == [["2025-03-03"]]
