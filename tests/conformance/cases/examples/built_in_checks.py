"""The example of built-in checks."""

import dagster as dg

EXAMPLE = "Built-in checks"


def scenario(engine):
    assert engine.materialize().checks == {"orders:rows_bounds_check": True}
