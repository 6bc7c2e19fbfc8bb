"""The example of Dagster's errors."""

import dagster as dg
from probe import record

EXAMPLE = "Dagster's errors"
EDITS = {"        day = None": "        day = record('no day')"}


def scenario(engine):
    outcome = engine.materialize()
    assert (outcome.records, outcome.failed) == ([["no day"]], ["orders"])
