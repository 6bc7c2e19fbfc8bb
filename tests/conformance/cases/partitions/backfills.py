"""What the steps of a single-run backfill, and their IO managers, are given."""

import dagster as dg
from probe import record

NOW = "2025-02-01T12:00"
days = dg.DailyPartitionsDefinition("2025-01-01")
ONE_RUN = dg.BackfillPolicy.single_run()


class Table(dg.IOManager):
    def handle_output(self, context, obj):
        record(
            "store",
            context.asset_key.path,
            context.asset_partition_keys,
            context.asset_partitions_time_window,
            context.has_partition_key,
        )

    def load_input(self, context):
        return [context.asset_partition_key_range, context.asset_partitions_time_window]


@dg.asset(partitions_def=days, backfill_policy=ONE_RUN, io_manager_key="table")
def whole(context: dg.AssetExecutionContext) -> dg.Output[int]:
    record(
        "whole",
        context.has_partition_key,
        context.has_partition_key_range,
        context.run.tags.get("dagster/asset_partition_range_start"),
    )
    return dg.Output(1, metadata={"m_rows": len(context.partition_keys)})


@dg.asset(
    partitions_def=days,
    backfill_policy=ONE_RUN,
    ins={"whole": dg.AssetIn(partition_mapping=dg.TimeWindowPartitionMapping(start_offset=-1))},
)
def trailing(whole) -> None:
    record("trailing", whole)


@dg.asset(
    partitions_def=days, backfill_policy=ONE_RUN, check_specs=[dg.AssetCheckSpec("is_whole", asset="checked")]
)
def checked(context: dg.AssetExecutionContext):
    record("checked", context.partition_keys)
    return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=True)])


defs = dg.Definitions(
    assets=[whole, trailing, checked],
    resources={"table": Table()},
    executor=dg.in_process_executor,
)


def scenario(engine):
    keys = ["2025-01-09", "2025-01-10", "2025-01-11"]
    assert engine.backfill("whole", partitions=keys).metadata["whole[2025-01-10]"] == {"m_rows": 3}
    assert engine.backfill("trailing", partitions=keys).records[0][1][0] == ["2025-01-08", "2025-01-11"]
    assert engine.backfill("checked", partitions=keys).records == [["checked", keys]]
