"""The example of results."""

import dagster as dg

EXAMPLE = "Results"
EDITS = {'"rows"': '"m_rows"', '"columns"': '"m_columns"'}
defs = dg.Definitions(assets=[counted, listed])


def scenario(engine):
    assert engine.materialize().metadata == {"counted": {"m_rows": 3}, "listed": {"m_columns": ["a", "b"]}}
