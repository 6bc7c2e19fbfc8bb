"""Ported assets on an IO manager and on resources from packages that have no port."""

import dagster as dg
import duckdb
import pandas as pd
from dagster_aws.ssm import SSMResource
from dagster_duckdb import build_duckdb_io_manager
from dagster_duckdb_pandas import DuckDBPandasTypeHandler
from probe import record

NEEDS = ("dagster_duckdb_pandas", "dagster_aws")
BRIDGED = ("Mailer", "SSMResource", "kept", "tables")
ENV = {"REGION": "eu-west-1"}

DAYS = dg.DailyPartitionsDefinition("2026-01-01", end_date="2026-01-03")


class Mailer(dg.ConfigurableResource):  # rivers-dagster: skip
    sender: str = "nobody"

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        record("set up", self.sender)

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        record("torn down")


COLUMNS = {
    "dagster/column_schema": dg.TableSchema(
        [dg.TableColumn("day", "date", constraints=dg.TableColumnConstraints(nullable=False))],
        dg.TableConstraints(["one row a day"]),
    ),
    "dagster/column_lineage": dg.TableColumnLineage({"day": [dg.TableColumnDep(dg.AssetKey("days"), "day")]}),
}


@dg.asset(key_prefix="shop", partitions_def=DAYS, metadata={"partition_expr": "day", **COLUMNS})
def orders(context: dg.AssetExecutionContext) -> pd.DataFrame:
    context.add_output_metadata({"m_day": context.partition_key})
    return pd.DataFrame(
        {"day": [pd.Timestamp(context.partition_key)], "total": [int(context.partition_key[-1])]}
    )


@dg.asset(
    partitions_def=DAYS, ins={"orders": dg.AssetIn(["shop", "orders"], metadata={"columns": ["total"]})}
)
def daily(orders: pd.DataFrame) -> None:
    record(orders.to_dict("list"))


@dg.asset(ins={"orders": dg.AssetIn(["shop", "orders"])})
def kept(orders: pd.DataFrame) -> pd.DataFrame:  # rivers-dagster: skip
    return orders[["total"]].sum().to_frame("total")


@dg.asset
def report(kept: pd.DataFrame, ssm: SSMResource, mailer: Mailer) -> None:
    with duckdb.connect("lake.duckdb") as connection:
        tables = connection.execute("select schema, name from (show all tables)").fetchall()
    record(kept.total.tolist(), sorted(tables), ssm.region_name, mailer.sender)


@dg.asset
def refused() -> list:
    return ["no data frame"]


@dg.op(out=dg.Out(pd.DataFrame, metadata={"schema": "staging", "table": "draft"}))
def draft():
    return pd.DataFrame({"total": [5]})


@dg.op
def publish(frame: pd.DataFrame) -> None:
    with duckdb.connect("lake.duckdb") as connection:
        record(frame.total.tolist(), connection.execute("from staging.draft").fetchall())


@dg.job
def steps():
    publish(draft())


tables = build_duckdb_io_manager([DuckDBPandasTypeHandler()]).configured({"database": "lake.duckdb"})
defs = dg.Definitions(
    assets=[orders, daily, kept, report, refused],
    jobs=[steps],
    resources={
        "io_manager": tables,
        "ssm": SSMResource(region_name=dg.EnvVar("REGION")),
        "mailer": Mailer(),
    },
    executor=dg.in_process_executor,
)


def scenario(engine):
    for day in ("2026-01-01", "2026-01-02", "2026-01-02"):
        assert engine.materialize("shop/orders", "daily", partition=day).records == [
            [{"total": [int(day[-1])]}]
        ]
    run = engine.materialize(
        "kept", "report", config={"resources": {"mailer": {"config": {"sender": "data"}}}}
    )
    tables = [["public", "kept"], ["shop", "orders"]]
    assert run.records == [["set up", "data"], ["torn down"], [[3], tables, "eu-west-1", "data"]]
    assert engine.materialize("refused").failed == ["refused"]
    assert engine.run_job("steps").records == [[[5], [[5]]]]
