"""The example of freshness policies."""

import dagster as dg

EXAMPLE = "Freshness policies"
defs = dg.Definitions(assets=[orders])


def scenario(engine):
    assert engine.materialize().materialized == ["orders"]
