"""The example of config."""

import dagster as dg

EXAMPLE = "Config"
defs = dg.Definitions(assets=[sample], jobs=[small])


def scenario(engine):
    assert engine.materialize().values == {"sample": 100}
    assert engine.run_job("small").values == {"sample": 5}
