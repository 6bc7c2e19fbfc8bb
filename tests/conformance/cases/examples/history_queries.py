"""The example of history queries, after a run that failed."""

import dagster as dg

EXAMPLE = "History queries"


@dg.asset
def broken() -> None:
    raise ValueError("no")


defs = dg.Definitions(assets=[failures, broken])


def scenario(engine):
    engine.materialize("broken")
    assert engine.materialize("failures").values == {"failures": 1}
