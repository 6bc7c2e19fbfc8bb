"""The example of partitions."""

import dagster as dg
from probe import record

EXAMPLE = "Partitions"


@dg.asset(partitions_def=days)
def daily(context: dg.AssetExecutionContext) -> None:
    record(FIRST_REGION, files.name, context.partition_time_window.start)


defs = dg.Definitions(assets=[daily])
NOW = "2026-02-01T00:00"


def scenario(engine):
    assert engine.materialize("daily", partition="2026-01-02").records == [
        ["north", "files", "2026-01-02T00:00:00+01:00"]
    ]
