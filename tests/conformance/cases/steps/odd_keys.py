"""Keys with the characters that Dagster allows, and assets that find their inputs by name."""

import dagster as dg
from probe import record


@dg.asset(key=["raw-data", "orders-2025.v1"])
def orders(context: dg.AssetExecutionContext) -> list:
    record(context.asset_key.path, context.op.name)
    return [1]


@dg.asset(key_prefix="eu", name="stock", group_name="shop")
def european() -> int:
    return 2


@dg.asset(key_prefix="us", name="stock", group_name="other")
def american() -> int:
    return 3


@dg.asset(key_prefix="eu", group_name="shop")
def value(stock: int) -> int:
    return stock * 10


@dg.asset(
    ins={
        "rows": dg.AssetIn(dg.AssetKey(["raw-data", "orders-2025.v1"])),
        "stock": dg.AssetIn(key_prefix="us"),
    }
)
def report(context: dg.AssetExecutionContext, rows: list, stock: int) -> list:
    record(context.asset_key_for_input("rows").path, context.asset_key_for_output().path)
    return [*rows, stock]


@dg.asset(ins={"a": dg.AssetIn(["eu", "stock"]), "b": dg.AssetIn(["us", "stock"])})
def by_keywords(**stocks) -> dict:
    return stocks


@dg.asset(name="context_free", ins={"after": dg.AssetIn("report", dagster_type=dg.Nothing)})
def ordered() -> None:
    record("ordered")


defs = dg.Definitions(assets=[orders, european, american, value, report, by_keywords, ordered])


def scenario(engine):
    values = engine.materialize().values
    assert (values["eu/value"], values["report"], values["by_keywords"]) == (20, [1, 3], {"a": 2, "b": 3})
