"""A single-run backfill is one run for each unbroken range of keys, in the definition's order."""

import dagster as dg
from probe import record

ONE_RUN = dg.BackfillPolicy.single_run()
days = dg.DailyPartitionsDefinition("2025-01-01", end_date="2025-03-01")
american = dg.DailyPartitionsDefinition("12/01/2024", end_date="03/01/2025", fmt="%m/%d/%Y")
months = dg.StaticPartitionsDefinition([str(month) for month in range(1, 13)])


@dg.asset(partitions_def=days, backfill_policy=ONE_RUN)
def daily(context: dg.AssetExecutionContext) -> None:
    record(context.partition_keys, context.partition_key_range, context.partition_time_window)


@dg.asset(partitions_def=american, backfill_policy=ONE_RUN)
def month_first(context: dg.AssetExecutionContext) -> None:
    record(context.partition_keys, context.partition_key_range)


@dg.asset(partitions_def=months, backfill_policy=ONE_RUN)
def numbered(context: dg.AssetExecutionContext) -> None:
    record(context.partition_keys, context.partition_key_range)


defs = dg.Definitions(assets=[daily, month_first, numbered], executor=dg.in_process_executor)


def scenario(engine):
    keys = ["8", "9", "10", "11"]
    assert engine.backfill("numbered", partitions=keys).records == [[keys, ["8", "11"]]]
    keys = ["12/31/2024", "01/01/2025"]
    assert engine.backfill("month_first", partitions=keys).records == [[keys, keys]]
    apart = engine.backfill("daily", partitions=["2025-01-02", "2025-01-20", "2025-01-21"])
    assert [keys for keys, _, _ in apart.records] == [["2025-01-02"], ["2025-01-20", "2025-01-21"]]
