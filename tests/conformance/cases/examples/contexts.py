"""The example of contexts."""

import dagster as dg
from probe import record

EXAMPLE = "Contexts"
EDITS = {"print(": "record("}
defs = dg.Definitions(assets=[report, export])


def scenario(engine):
    assert engine.materialize().records == [["export"]]
