"""The example of executors."""

import dagster as dg

EXAMPLE = "Executors"
ENV = {"CI": "", "WORKERS": "1"}
OWN_EXECUTOR = True


def scenario(engine):
    assert engine.materialize().materialized == ["orders"]
