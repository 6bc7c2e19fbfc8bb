"""The example of tests and scripts, run as the script that it is."""

import dagster as dg

EXAMPLE = "Tests and scripts"

defs = dg.Definitions(assets=[orders])


def scenario(engine):
    import runpy

    runpy.run_path("definitions.py", run_name="__main__")
    assert engine.materialize().values == {"orders": [1, 2]}
