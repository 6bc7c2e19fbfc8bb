"""The hooks of a job that stays Dagster's see a ported step's launch config, outputs and error."""

import dagster as dg
from probe import record

BRIDGED = ("nightly", "passed", "failed")


class Limit(dg.Config):
    rows: int = 10


@dg.asset
def orders(config: Limit) -> int:
    return config.rows


@dg.asset
def totals(orders: int) -> None:
    raise ValueError("no prices")


@dg.asset(deps=[totals])
def report() -> None: ...


@dg.success_hook
def passed(context: dg.HookContext) -> None:  # rivers-dagster: skip
    record(context.op.name, context.op_config, context.op_output_values)


@dg.failure_hook
def failed(context: dg.HookContext) -> None:  # rivers-dagster: skip
    record(context.op.name, context.op_config, repr(context.op_exception))


nightly = dg.define_asset_job("nightly", hooks={passed, failed})  # rivers-dagster: skip
defs = dg.Definitions(assets=[orders, totals, report], jobs=[nightly])


def scenario(engine):
    run = engine.run_job("nightly", config={"ops": {"orders": {"config": {"rows": 3}}}})
    assert run.records == [
        ["orders", {"rows": 3}, {"result": 3}],
        ["totals", None, "ValueError('no prices')"],
    ]
