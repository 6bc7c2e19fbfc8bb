"""The example of asset keys."""

import dagster as dg
from probe import record

EXAMPLE = "Asset keys"
EDITS = {"print(": "record("}
defs = dg.Definitions(assets=[orders])


def scenario(engine):
    assert engine.materialize("clean/orders").records == [["from", "orders"]]
