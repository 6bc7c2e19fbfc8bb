"""The example of IO managers."""

import dagster as dg
from probe import record, recorded

EXAMPLE = "IO managers"


def save(table, rows):
    record("saved", table, rows)


def load(table):
    return next(rows for _, name, rows in recorded() if name == table)


@dg.asset
def total(orders) -> int:
    return sum(orders)


defs = dg.Definitions(assets=[orders, total], resources={"tables": Tables()})


def scenario(engine):
    assert engine.materialize().values == {"total": 3}
