"""Ops that are mapped over a dynamic output, and collected."""

import dagster as dg
from probe import record


@dg.op(out=dg.DynamicOut(int), config_schema={"sizes": [int]})
def split(context):
    for size in context.op_config["sizes"]:
        yield dg.DynamicOutput(size, mapping_key=f"k{size}")


@dg.op
def offset() -> int:
    return 100


@dg.op
def invert(context: dg.OpExecutionContext, size: int, more: int) -> float:
    record("invert", context.get_mapping_key(), size)
    return more + 12 / size


@dg.op(out=dg.Out(is_required=False))
def keep_large(value: float):
    if value > 103:
        yield dg.Output(value)


@dg.op
def total(values: list[float]) -> float:
    record("total", values)
    return float(sum(values))


@dg.failure_hook
def alert(context):
    record("failed", context.step_key, context.op.name)


@dg.job(hooks={alert}, executor_def=dg.in_process_executor)
def fan_out():
    more = offset()
    total(split().map(lambda size: invert(size, more)).map(keep_large).collect())


@dg.op(out={"rows": dg.DynamicOut(), "count": dg.Out()})
def listed():
    return [dg.DynamicOutput(1.5, "b", "rows"), dg.DynamicOutput(2.5, "a", "rows")], 2


@dg.op
def scale(row, count):
    return row * count


@dg.graph_asset
def summed():
    rows, count = listed()
    return total(rows.map(lambda row: scale(row, count)).collect())


defs = dg.Definitions(assets=[summed], jobs=[fan_out])


def scenario(engine):
    def run(*sizes):
        return engine.run_job("fan_out", config={"ops": {"split": {"config": {"sizes": list(sizes)}}}})

    assert ["total", [104.0, 106.0]] in run(3, 6, 2).records
    assert run(6, 12).records == [["invert", "k12", 12], ["invert", "k6", 6]]
    assert run().success
    assert run(0, 2).records == [["failed", "invert[k0]", "invert"], ["invert", "k0", 0], ["invert", "k2", 2]]
    assert engine.materialize("summed").values == {"summed": 8.0}
