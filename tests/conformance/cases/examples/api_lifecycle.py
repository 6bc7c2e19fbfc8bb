"""The example of warning filters, and a marker for Dagster's docs."""

import dagster as dg
from dagster._annotations import public

EXAMPLE = "Warning filters and API markers"
EDITS = {'"error", UserWarning': '"ignore", UserWarning'}


class Names:
    @public
    def first(self):
        return "a"


@dg.asset
def named():
    return Names().first()


defs = dg.Definitions(assets=[named])


def scenario(engine):
    assert engine.materialize().values == {"named": "a"}
