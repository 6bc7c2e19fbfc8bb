"""Ported and bridged steps of one in-process run share a resource, whichever side it is on."""

import asyncio
from contextlib import asynccontextmanager

import dagster as dg
from probe import record

BRIDGED = ["left_over", "Session"]


@dg.resource
def rows():
    added = []
    yield added
    record("rows", added)


class Session(dg.ConfigurableResource):  # rivers-dagster: skip
    @asynccontextmanager
    async def yield_for_execution(self, context: dg.InitResourceContext):
        record("session")
        yield asyncio.get_running_loop()


@dg.asset(required_resource_keys={"rows", "session"})
def ported(context: dg.AssetExecutionContext) -> None:
    context.resources.rows.append("ported")


@dg.asset(deps=[ported], required_resource_keys={"rows", "session"})
async def left_over(context: dg.AssetExecutionContext) -> None:  # rivers-dagster: skip
    context.resources.rows.append(context.resources.session is asyncio.get_running_loop())


defs = dg.Definitions(assets=[ported, left_over], resources={"rows": rows, "session": Session()})


def scenario(engine):
    assert engine.materialize().records == [["rows", ["ported", True]], ["session"]]
