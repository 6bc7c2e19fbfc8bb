"""The example of multi-assets."""

import dagster as dg

EXAMPLE = "Multi-assets and specs"
defs = dg.Definitions(assets=[feed, split])


def scenario(engine):
    assert engine.materialize("good", "bad").values == {"good": [1], "bad": []}
