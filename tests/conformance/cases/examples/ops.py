"""The example of ops and graphs."""

import dagster as dg
from probe import record

EXAMPLE = "Ops and graphs"
EDITS = {"    return sum(rows)": "    record(rows)\n    return sum(rows)"}
config = {"ops": {"revenue": {"ops": {"fetch": {"config": {"rows": 6}}}}}}
defs = dg.Definitions(
    assets=[revenue], jobs=[dry_run, dg.define_asset_job("small", [revenue], config=config)]
)


def scenario(engine):
    assert engine.run_job("dry_run").records == [[[0, 2, 4, 6, 8]]]
    assert engine.run_job("small").values == {"revenue": 6}
