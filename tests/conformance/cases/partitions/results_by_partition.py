"""Each partition of a run has its own metadata and outputs, and a check that raises holds nothing back."""

import dagster as dg
from probe import record

NEEDS_DAGSTER = "1.13"  # in 1.12 a backfill with a skipped output never ends
ONE_RUN = dg.BackfillPolicy.single_run()
shops = dg.StaticPartitionsDefinition(["a", "b", "c", "d"])


@dg.asset(partitions_def=shops, backfill_policy=ONE_RUN)
def stock(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    context.add_asset_metadata({"m_last": True}, partition_key=context.partition_keys[-1])
    first = context.partition_keys[0]
    return dg.MaterializeResult(metadata={"m_from": first}, data_version=dg.DataVersion(first))


@dg.asset(partitions_def=shops, backfill_policy=ONE_RUN, output_required=False)
def sales(context: dg.AssetExecutionContext):
    if "a" not in context.partition_keys:
        yield dg.MaterializeResult()


@dg.asset(partitions_def=shops, backfill_policy=ONE_RUN, deps=[sales])
def totals(context: dg.AssetExecutionContext) -> None:
    record("totals", context.partition_keys)


@dg.asset(partitions_def=shops, backfill_policy=ONE_RUN)
def prices() -> None: ...


@dg.asset_check(asset=prices)
def listed() -> dg.AssetCheckResult:
    raise ValueError("the price list is missing")


@dg.asset(partitions_def=shops, backfill_policy=ONE_RUN, deps=[prices])
def margins() -> None: ...


@dg.asset(partitions_def=shops, backfill_policy=ONE_RUN, deps=[margins])
def forecast() -> None: ...


@dg.asset
def history(context: dg.AssetExecutionContext) -> None:
    events = context.instance.fetch_materializations(dg.AssetKey("stock"), limit=10).records
    for event in events:
        stored = event.asset_materialization
        run = context.instance.get_run_by_id(event.run_id)
        record(stored.partition, stored.tags["dagster/data_version"], run.run_id == event.run_id)


defs = dg.Definitions(
    assets=[stock, sales, totals, prices, margins, forecast, history],
    asset_checks=[listed],
    executor=dg.in_process_executor,
)


def scenario(engine):
    run = engine.materialize("prices", "margins", "forecast", partition="a")
    assert (run.materialized, run.failed_runs) == (["forecast[a]", "margins[a]", "prices[a]"], 1)

    runs = engine.backfill("stock", "sales", "totals", partitions=["a", "c", "d"])
    assert (runs.records, runs.failed, runs.failed_runs) == ([["totals", ["c", "d"]]], [], 0)
    assert runs.metadata == {
        "stock[a]": {"m_from": "a", "m_last": True},
        "stock[c]": {"m_from": "c"},
        "stock[d]": {"m_from": "c", "m_last": True},
    }
    assert engine.materialize("history").records == [["a", "a", True], ["c", "c", True], ["d", "c", True]]
