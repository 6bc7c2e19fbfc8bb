"""Jobs with a config for each partition, graphs with several outputs, and assets that are called."""

import dagster as dg
from probe import record


@dg.usable_as_dagster_type
class Day(str):
    pass


@dg.op(config_schema={"day": str}, pool="warehouse")
def load(context):
    record("load", context.op.name, context.op_config["day"], context.has_partition_key)
    yield dg.AssetMaterialization("landing", metadata={"m_rows": 2})
    yield dg.Output(Day(context.op_config["day"]))


@dg.daily_partitioned_config(start_date="2026-01-01", timezone="Europe/Oslo")
def by_day(start, end):
    return {"ops": {"load": {"config": {"day": f"{start.isoformat()} {end:%d}"}}}}


@dg.job(config=by_day)
def daily():
    load()
    load.configured({"day": "always"}, name="fixed")()


@dg.asset(config_schema={"name": str}, partitions_def=(regions := dg.StaticPartitionsDefinition(["north"])))
def regional(context):
    return context.op_config["name"]


@dg.partitioned_config(regions)
def by_region(key):
    return {"ops": {"regional": {"config": {"name": key.upper()}}}}


@dg.op(out={"low": dg.Out(), "high": dg.Out()})
def split(context, number: int):
    record("split", number, context.run.tags.get("team"))
    return number - 1, number + 1


@dg.graph(
    ins={"number": dg.GraphIn(description="Any")},
    out={"a": dg.GraphOut(), "b": dg.GraphOut()},
    tags={"team": "g"},
)
def around(number):
    low, high = split(number)
    return {"b": high, "a": low}


@dg.op
def refuse(number):
    raise ValueError(number)


@dg.asset(key_prefix="raw")
def seed():
    return 5


@dg.graph_multi_asset(
    ins={"number": dg.AssetIn(["raw", "seed"])}, outs={"below": dg.AssetOut(), "above": dg.AssetOut()}
)
def both(number):
    low, high = around(number)
    return low, refuse(high)


@dg.asset(deps=[seed])
def doubled():
    record("doubled")
    return dg.Output(seed() * 2)


@dg.asset
def strict(context: dg.AssetExecutionContext):
    record("strict")


@dg.job
def calls():
    split(doubled(seed()))
    strict()


defs = dg.Definitions(
    assets=[regional, seed, both, doubled, dg.AssetSpec("landing")],
    jobs=[
        daily,
        calls,
        around.to_job("given", input_values={"number": 1}),
        dg.define_asset_job("regions", [regional], config=by_region),
    ],
    executor=dg.in_process_executor,
)


def scenario(engine):
    outcome = engine.run_job("daily", "2026-01-02")
    assert ["load", "load", "2026-01-02T00:00:00+01:00 03", True] in outcome.records
    assert ["load", "fixed", "always", True] in outcome.records
    assert outcome.materialized == ["landing", "landing"]
    assert engine.run_job("regions", "north").values == {"regional[north]": "NORTH"}
    assert engine.run_job("given").records == [["split", 1, "g"]]
    outcome = engine.run_job("calls")
    assert (outcome.records, outcome.materialized) == ([["doubled"], ["split", 10, None]], [])
    assert not outcome.success
    outcome = engine.materialize("raw/seed", "doubled", "below", "above")
    assert (outcome.values, outcome.success) == ({"raw/seed": 5, "doubled": 10, "below": 4}, False)
