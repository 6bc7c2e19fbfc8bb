"""A job's tags, retry policy and config reach its steps, and the history of earlier runs can be read."""

import dagster as dg
from probe import record

regions = dg.StaticPartitionsDefinition(["north", "south"])


class Limits(dg.Config):
    rows: int = 1


@dg.asset
def flaky(context: dg.AssetExecutionContext, config: Limits) -> int:
    tags = {name: value for name, value in context.run_tags.items() if "/" not in name}
    record(
        context.job_name,
        context.retry_number,
        tags,
        context.get_tag("team"),
        context.has_tag("absent"),
    )
    if not context.retry_number and context.job_name == "patient":
        raise OSError("busy")
    return config.rows


@dg.asset(retry_policy=dg.RetryPolicy(max_retries=0))
def own_policy(context: dg.AssetExecutionContext) -> None:
    record("own_policy", context.retry_number)
    raise OSError("busy")


@dg.asset(partitions_def=regions)
def regional(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
    instance = context.instance
    last = instance.get_latest_materialization_event(context.asset_key)
    partition = last.asset_materialization.partition if last else None
    seen = last.asset_materialization.metadata["m_seen"].value if last else None
    record(
        instance.get_materialized_partitions(context.asset_key),
        [partition, seen],
    )
    return dg.MaterializeResult(metadata={"m_seen": [context.partition_key]})


@dg.asset
def registers(context: dg.AssetExecutionContext) -> None:
    instance = context.instance
    instance.add_dynamic_partitions("files", ["b", "a"])
    instance.add_dynamic_partitions("files", ["a", "c"])
    instance.delete_dynamic_partition("files", "b")
    instance.add_dynamic_partitions("files", ["b"])
    record(
        instance.get_dynamic_partitions("files"),
        instance.has_dynamic_partition("files", "c"),
        instance.get_dynamic_partitions("none"),
    )


jobs = [
    dg.define_asset_job(
        "patient",
        [flaky, own_policy],
        op_retry_policy=dg.RetryPolicy(max_retries=1),
        tags={"team": "a", "size": {"cpu": 2}},
    ),
    dg.define_asset_job(
        "split_tags",
        [flaky],
        tags={"team": "shown"},
        run_tags={"team": "run"},
        config={"ops": {"flaky": {"config": {"rows": 2}}}},
    ),
    dg.define_asset_job("by_region", [regional], partitions_def=regions),
]
defs = dg.Definitions(assets=[flaky, own_policy, regional, registers], jobs=jobs)
DIFFERS = {"failed": "A partitioned run without a key fails its step on Dagster, and its launch on rivers."}


def scenario(engine):
    assert engine.run_job("patient").values == {"flaky": 1}
    assert engine.run_job("split_tags").values == {"flaky": 2}
    assert engine.run_job(
        "split_tags", tags={"team": "typed"}, config={"ops": {"flaky": {"config": {"rows": 3}}}}
    ).values == {"flaky": 3}
    assert engine.run_job("by_region", partition="north").records == [[[], [None, None]]]
    assert engine.run_job("by_region", partition="south").records == [[["north"], ["north", ["north"]]]]
    assert not engine.run_job("by_region", partition="west").success
    assert engine.materialize("registers").records == [[["a", "c", "b"], True, []]]
