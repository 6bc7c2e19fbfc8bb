"""A step that declares no config is given whatever the run config holds for it."""

import dagster as dg
from probe import record


@dg.asset
def load(context) -> None:
    record(context.op_config)


@dg.op
def step(context):
    record(context.op_config)


@dg.job(config={"ops": {"step": {"config": "text"}}})
def ops():
    step()
    step.alias("bare")()


job = dg.define_asset_job("written", config={"ops": {"load": {"config": {"rows": 3}}}})
defs = dg.Definitions(assets=[load], jobs=[job, ops])


def scenario(engine):
    assert engine.materialize("load").records == [[None]]
    assert engine.run_job("written").records == [[{"rows": 3}]]
    assert engine.run_job("ops").records == [["text"], [None]]
