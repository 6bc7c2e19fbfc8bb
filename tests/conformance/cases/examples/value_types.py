"""The example of types, and values that fail a type."""

from decimal import Decimal

import dagster as dg

EXAMPLE = "Types of values"
Even = dg.DagsterType(lambda _, number: dg.TypeCheck(number % 2 == 0, "It is odd"), name="Even")
Money = dg.PythonObjectDagsterType(Decimal)


@dg.asset(dagster_type=Rows)
def empty():
    return []


@dg.asset(dagster_type=Even)
def odd():
    return 1


@dg.asset
def price() -> Money:
    return Decimal("1.5")


@dg.asset(dagster_type=Money)
def inexact():
    return 1.5


defs = dg.Definitions(assets=[orders, empty, odd, price, inexact])


def scenario(engine):
    run = engine.materialize()
    assert (run.values, run.failed) == ({"orders": [1, 2], "price": "1.5"}, ["empty", "inexact", "odd"])
