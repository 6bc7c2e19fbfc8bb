"""A check that raises fails the run, and only a blocking one holds back the assets below."""

import dagster as dg
from probe import record


@dg.asset
def orders() -> int:
    return 3


@dg.asset_check(asset=orders)
def priced(orders: int) -> dg.AssetCheckResult:
    raise ValueError("no price list")


@dg.asset
def stock() -> int:
    return 0


@dg.asset_check(asset=stock, blocking=True)
def enough(stock: int) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(passed=stock > 0, description="None left")


@dg.asset(
    partitions_def=dg.StaticPartitionsDefinition(["a", "b"]), backfill_policy=dg.BackfillPolicy.single_run()
)
def ranged(context: dg.AssetExecutionContext) -> None:
    record(context.partition_keys)


@dg.asset_check(asset=ranged)
def whole() -> dg.AssetCheckResult:
    return dg.AssetCheckResult(passed=False)


@dg.asset
def invoices(orders: int) -> None:
    record("invoices")


@dg.asset
def offers(stock: int) -> None:
    record("offers")


defs = dg.Definitions(assets=[orders, stock, ranged, invoices, offers], asset_checks=[priced, enough, whole])


def scenario(engine):
    run = engine.materialize("orders", "stock", "invoices", "offers")
    assert (run.records, run.checks, run.success) == ([["invoices"]], {"stock:enough": False}, False)
    assert engine.backfill("ranged", partitions=["a", "b"]).records == [[["a", "b"]]]
