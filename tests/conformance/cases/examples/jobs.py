"""The example of jobs."""

import dagster as dg

EXAMPLE = "Jobs and selections"


@dg.asset(deps=[orders])
def below() -> None: ...


defs = dg.Definitions(assets=[orders, below], jobs=[fetch, sales])


def scenario(engine):
    assert engine.run_job("fetch").materialized == ["orders"]
    assert engine.run_job("sales").materialized == ["below", "orders"]
