"""The example of definitions, of which Dagster loads only a module's one."""

import dagster as dg

EXAMPLE = "Definitions"
del sales


def scenario(engine):
    assert engine.materialize().materialized == ["orders"]
