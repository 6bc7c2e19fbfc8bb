"""The example of repositories."""

import dagster as dg

EXAMPLE = "Repositories"


def scenario(engine):
    assert engine.materialize().materialized == ["orders"]
