"""The example of assets."""

import dagster as dg

EXAMPLE = "Assets"
defs = dg.Definitions(assets=[orders, revenue])


def scenario(engine):
    assert engine.materialize("raw/orders", "revenue").values == {"raw/orders": [{"total": 3}], "revenue": 3}
