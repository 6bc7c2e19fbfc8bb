"""Ops in a job and in a graph asset: wiring, config, inputs, resources, skips and failures."""

from typing import Any

import dagster as dg
from probe import record


class Limits(dg.Config):
    rows: int = 2


class Db(dg.ConfigurableResource):
    name: str = "main"


@dg.op(out={"even": dg.Out(list), "odd": dg.Out(is_required=False)})
def fetch(context: dg.OpExecutionContext, config: Limits, db: Db):
    record("fetch", config.rows, db.name, context.op.name, context.job_name)
    yield dg.Output(list(range(0, config.rows, 2)), "even")


@dg.op
def total(context, rows: list, start: int = 10) -> int:
    record("total", context.op.name, rows, start)
    rows.append("changed")
    return start + len(rows)


@dg.op(ins={"after": dg.In(dg.Nothing), "label": dg.In(str, default_value="done")}, out=dg.Out(dg.Nothing))
def notify(label):
    record("notify", label)


@dg.op
def gather(parts: list) -> Any:
    record("gather", parts)
    return parts


@dg.op(out={"a": dg.Out(), "b": dg.Out()})
def two() -> tuple[int, str]:
    return 1, "b"


@dg.op
def wrong_type() -> int:
    return "text"


@dg.op(name="waits", required_resource_keys={"own"})
async def awaited(context):
    record("waits", context.resources.own)


@dg.graph
def summed(rows):
    return total(rows)


@dg.graph(name="both_totals")
def totals(rows):
    return gather([total(rows), summed.alias("again")(rows)])


@dg.graph_asset(key_prefix="shop")
def revenue():
    return totals(fetch().even)


@dg.graph_asset(ins={"amounts": dg.AssetIn(["shop", "revenue"])})
def doubled(amounts):
    return total(amounts)


@dg.job(
    resource_defs={"own": dg.ResourceDefinition.hardcoded_resource("mine"), "db": Db(name="own")},
    tags={"team": "a"},
    config={
        "ops": {
            "fetch": {"config": {"rows": 4}},
            "total_2": {"inputs": {"start": 1}},
            "typed": {"inputs": {"rows": [{"value": 5}], "start": {"value": 2}}},
        }
    },
)
def wired():
    even, odd = fetch()
    first = total(even)
    notify(after=[first, total(even)])
    gather([first, total.alias("never")(odd)])
    gather.alias("pair")(list(two()))
    total.alias("typed")()
    awaited()


@dg.job
def failing():
    gather([wrong_type()])
    notify()


from_graph = summed.to_job(name="from_graph", config={"inputs": {"rows": [{"value": 1}]}})
configured = dg.define_asset_job(
    "configured", [revenue], config={"ops": {"shop__revenue": {"ops": {"fetch": {"config": {"rows": 6}}}}}}
)
defs = dg.Definitions(
    assets=[revenue, doubled], jobs=[wired, failing, from_graph, configured], resources={"db": Db()}
)


def scenario(engine):
    assert engine.materialize("shop/revenue", "doubled").values == {"shop/revenue": [12, 12], "doubled": 13}
    assert engine.run_job("configured").values == {"shop/revenue": [14, 14]}
    assert ["gather", [13]] in engine.run_job("wired").records
    assert engine.run_job("failing").records == [["notify", "done"]]
    assert engine.run_job("from_graph").success
