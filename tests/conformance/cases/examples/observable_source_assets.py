"""The example of observable source assets, with hooks that are added to an asset."""

import dagster as dg
from probe import record

EXAMPLE = "Observable source assets"
EDITS = {
    "[feed, copy]": "[feed, copy.with_hooks({done})]",
    "@dg.asset(": "@dg.success_hook\ndef done(context):\n    record(context.op.name)\n\n\n@dg.asset(",
}


def scenario(engine):
    outcome = engine.run_job("look")
    assert (outcome.success, outcome.materialized) == (True, [])
    assert engine.materialize("copy").records == [["copy"]]
