"""Delta, Iceberg and Parquet: the paths, partition columns, write modes and rows are Dagster's."""

import datetime as dt
from pathlib import Path

import dagster as dg
import dagster_delta
import pandas as pd
import polars as pl
import pyarrow as pa
from dagster_deltalake import LocalConfig, WriteMode
from dagster_deltalake_pandas import DeltaLakePandasIOManager
from dagster_iceberg.config import IcebergCatalogConfig
from dagster_iceberg.io_manager.arrow import PyArrowIcebergIOManager
from dagster_polars import DataFramePartitions, PolarsDeltaIOManager, PolarsParquetIOManager
from deltalake import DeltaTable
from probe import record
from pyiceberg.catalog import load_catalog

NEEDS = ("dagster_deltalake_pandas", "dagster_delta", "dagster_polars", "dagster_iceberg")

DAYS = dg.DailyPartitionsDefinition("2026-01-01", end_date="2026-01-03")
CATALOG = {"uri": "sqlite:///catalog.db", "warehouse": Path("iceberg").resolve().as_uri()}


def rows(context):
    """Each write has a total of its own."""
    with Path(f"{context.asset_key.path[-1]}.count").open("a") as count:
        count.write(".")
        return {"day": [dt.date.fromisoformat(context.partition_key)], "total": [count.tell()]}


@dg.asset(key_prefix="shop", partitions_def=DAYS, metadata={"partition_expr": "day"}, io_manager_key="delta")
def orders(context: dg.AssetExecutionContext) -> pd.DataFrame:
    return pd.DataFrame(rows(context))


@dg.asset(io_manager_key="appended", metadata={"schema": "audit"})
def log() -> pd.DataFrame:
    return pd.DataFrame({"total": [1]})


@dg.asset(io_manager_key="merged", metadata={"root_name": "people"})
def customers() -> pl.DataFrame:
    if Path("lake/public/people").exists():
        return pl.DataFrame({"id": [2, 3], "total": [21, 30]})
    return pl.DataFrame({"id": [1, 2], "total": [10, 20]})


@dg.asset(key_prefix="shop", partitions_def=DAYS, io_manager_key="parquet")
def files(context: dg.AssetExecutionContext) -> pl.DataFrame:
    return pl.DataFrame(rows(context))


@dg.asset(partitions_def=DAYS, metadata={"partition_by": "day"}, io_manager_key="polars_delta")
def visits(context: dg.AssetExecutionContext) -> pl.DataFrame:
    return pl.DataFrame(rows(context))


@dg.asset(partitions_def=DAYS, metadata={"partition_expr": "day"}, io_manager_key="iceberg")
def stock(context: dg.AssetExecutionContext) -> pa.Table:
    load_catalog("main", **CATALOG).create_namespace_if_not_exists("shop")
    return pa.table(rows(context))


@dg.asset(
    partitions_def=DAYS,
    ins={"orders": dg.AssetIn(["shop", "orders"], metadata={"columns": ["total"]})},
)
def daily(orders: pd.DataFrame, files: pl.LazyFrame, visits: pl.DataFrame, stock: pa.Table) -> None:
    totals = orders.total.tolist(), files.collect()["total"].to_list(), visits["total"].to_list()
    record(list(orders), *totals, stock["total"].to_pylist())


@dg.asset
def whole(
    log: pd.DataFrame, customers: pl.LazyFrame, files: DataFramePartitions, visits: pl.DataFrame
) -> None:
    record(len(log), sorted(customers.collect().rows()), sorted(files), sorted(visits["total"]))
    for path in sorted(Path("lake").rglob("_delta_log")):
        table = DeltaTable(path.parent)
        totals = sorted(table.to_pyarrow_table()["total"].to_pylist())
        record(path.parent.as_posix(), table.metadata().partition_columns, totals)
    record(sorted(path.as_posix() for path in Path("files").rglob("*.parquet")))
    stored = load_catalog("main", **CATALOG).load_table("shop.stock")
    transforms = [str(one.transform) for one in stored.spec().fields]
    record(transforms, sorted(stored.scan().to_arrow()["total"].to_pylist()))


@dg.op(
    out={
        "delta": dg.Out(io_manager_key="delta"),
        "file": dg.Out(io_manager_key="parquet"),
        "iceberg": dg.Out(io_manager_key="iceberg"),
    }
)
def drafts() -> tuple[pd.DataFrame, pl.DataFrame, pa.Table]:
    return pd.DataFrame({"total": [1]}), pl.DataFrame({"total": [2]}), pa.table({"total": [3]})


@dg.op
def read_drafts(first: pd.DataFrame, second: pl.DataFrame, third: pa.Table) -> None:
    record(first.total.tolist(), second["total"].to_list(), third["total"].to_pylist())
    record(Path("lake/public/delta").exists(), load_catalog("main", **CATALOG).table_exists("shop.iceberg"))


@dg.job
def steps():
    read_drafts(*drafts())


defs = dg.Definitions(
    jobs=[steps],
    assets=[orders, log, customers, files, visits, stock, daily, whole],
    resources={
        "delta": DeltaLakePandasIOManager(root_uri="lake", storage_options=LocalConfig()),
        "appended": DeltaLakePandasIOManager(
            root_uri="lake", storage_options=LocalConfig(), mode=WriteMode.append
        ),
        "merged": dagster_delta.DeltaLakePolarsIOManager(
            root_uri="lake",
            storage_options=dagster_delta.LocalConfig(),
            mode=dagster_delta.WriteMode.merge,
            merge_config=dagster_delta.MergeConfig(
                merge_type=dagster_delta.MergeType.upsert,
                predicate="s.id = t.id",
                source_alias="s",
                target_alias="t",
            ),
        ),
        "parquet": PolarsParquetIOManager(base_dir="files"),
        "polars_delta": PolarsDeltaIOManager(base_dir="lake"),
        "iceberg": PyArrowIcebergIOManager(
            name="main", namespace="shop", config=IcebergCatalogConfig(properties=CATALOG)
        ),
    },
    executor=dg.in_process_executor,
)


def scenario(engine):
    for total, day in enumerate(("2026-01-01", "2026-01-02", "2026-01-01"), start=1):
        run = engine.materialize("shop/orders", "shop/files", "visits", "stock", "daily", partition=day)
        assert run.records == [[["total"], [total], [total], [total], [total]]]
    engine.materialize("log", "customers")
    engine.materialize("log", "customers")
    records = engine.materialize("whole").records
    assert [2, [[1, 10], [2, 21], [3, 30]], ["2026-01-01", "2026-01-02"], [2, 3]] in records
    assert ["lake/shop/orders", ["day"], [2, 3]] in records
    assert engine.run_job("steps").records == [[[1], [2], [3]], [True, True]]
