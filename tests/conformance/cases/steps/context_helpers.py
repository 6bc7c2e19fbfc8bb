"""A context that reaches helpers through fields, tables of functions, `*args` and `**kwargs`."""

from dataclasses import dataclass

import dagster as dg
from probe import record


@dataclass
class Loader:
    table: str
    context: dg.AssetExecutionContext

    def load(self):
        record(self.table, self.context.asset_key.path)


class Base:
    def __init__(self, context):
        self.ctx = context


class Cleaner(Base): ...


def announce(context):
    record("announce", context.run.tags["team"], context.assets_def.get_asset_spec().description)


def by_name(**given):
    record("by name", given["context"].op.name)


STAGES = {"first": announce}


@dg.asset(key_prefix="shop")
def orders(context):
    """All orders."""
    Loader("orders", context).load()
    record(Cleaner(context).ctx.job_name)
    for stage in STAGES.values():
        stage(context)
    by_name(context=context)
    context.log_event(dg.ExpectationResult(True, "ran"))
    return 1


@dg.asset(deps=orders.dependency_keys | {orders.key})
def described():
    record(orders.op.name, [spec.key.path for spec in orders.specs], orders.to_source_asset().key.path)


defs = dg.Definitions(assets=[orders, described])


def scenario(engine):
    assert ["announce", "sales", "All orders."] in engine.materialize(tags={"team": "sales"}).records
