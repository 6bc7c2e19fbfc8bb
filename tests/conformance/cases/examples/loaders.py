"""The example of loaders."""

import dagster as dg

EXAMPLE = "Loaders"
EDITS = {"from . import": "import"}
FILES = {
    "marketing.py": """
    import dagster as dg


    @dg.asset
    def leads() -> int:
        return 2


    @dg.asset
    def calls(leads: int) -> int:
        return leads * 3
"""
}


def scenario(engine):
    assert engine.materialize().values == {"marketing/leads": 2, "marketing/calls": 6}
