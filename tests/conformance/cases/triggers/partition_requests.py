"""A job makes the request for one of its partitions, in definitions that get their resources afterwards."""

import dagster as dg
from probe import record

shops = dg.StaticPartitionsDefinition(["north", "south"])


@dg.asset(partitions_def=shops)
def stock(context: dg.AssetExecutionContext, region: dg.ResourceParam[str]) -> None:
    record(context.partition_key, context.run.tags["team"], region)


@dg.static_partitioned_config(partition_keys=["east", "west"])
def by_depot(partition_key: str):
    return {"ops": {"sweep": {"config": {"depot": partition_key}}}}


@dg.op(config_schema={"depot": str})
def sweep(context: dg.OpExecutionContext) -> None:
    record(context.op_config["depot"])


@dg.job(config=by_depot)
def chores():
    sweep()


count = dg.define_asset_job("count", [stock], partitions_def=shops)


@dg.sensor(jobs=[count, chores], minimum_interval_seconds=1, default_status=dg.DefaultSensorStatus.RUNNING)
def requests():
    yield count.run_request_for_partition("south", run_key="a", tags={"team": "sales"})
    yield chores.run_request_for_partition(partition_key="west", run_key="b")


defs = dg.Definitions(assets=[stock], sensors=[requests], executor=dg.in_process_executor).with_resources(
    {"region": "eu"}
)


def scenario(engine):
    engine.start()
    runs = engine.settle(until=lambda records: len(records) == 2)
    assert runs.records == [["south", "sales", "eu"], ["west"]]
