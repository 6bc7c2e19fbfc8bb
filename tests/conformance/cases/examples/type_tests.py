"""The example of type tests."""

import dagster as dg

EXAMPLE = "Type tests"


def scenario(engine):
    assert engine.materialize().materialized == ["orders"]
